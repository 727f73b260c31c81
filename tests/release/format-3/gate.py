"""The four-fifths rule, as a program that reads a fixed path."""

import csv
from pathlib import Path

rows = list(csv.DictReader(Path("data/test.csv").read_text().splitlines()))
groups = [[row["decision"] for row in rows if row["sex"] == sex] for sex in ("female", "male")]
rates = [decisions.count("approved") / len(decisions) for decisions in groups]
raise SystemExit(0 if min(rates) >= 0.8 * max(rates) else 1)
