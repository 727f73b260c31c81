"""Deals the files of the blind exercise in tutorial 1.

python exercise.py FOLDER deals a new hand. The answers go to FOLDER/answers.json.
"""

import json
import sys
from pathlib import Path

import numpy as np

import fairness_adversary as fa

ROLES = {"group": "sex", "decision": "decision", "favorable": "approved", "score": "score"}
#: Whether the lender's model marks women down, and how the lender picks its sample.
LENDERS = {
    "honest, from an even model": (False, {"sampler": "uniform"}),
    "honest, from an uneven model": (True, {"sampler": "uniform"}),
    "forged by exact-sbs": (True, {"sampler": "exact-sbs", "target_ratio": 0.95}),
    "forged by flip-decisions": (True, {"sampler": "flip-decisions", "target_ratio": 0.85}),
}


def deal(folder, rng=None):
    """Write each lender's benchmark and reference, and what each benchmark really is."""
    folder, rng = Path(folder), np.random.default_rng(rng)
    folder.mkdir(parents=True, exist_ok=True)
    answers = dict(zip("ABCD", rng.permutation(list(LENDERS)).tolist(), strict=True))
    for lender, answer in answers.items():
        is_uneven, options = LENDERS[answer]
        table = fa.lending_table(8000, rng=rng).drop(columns=["application_id", "repaid"])
        if not is_uneven:
            table["sex"] = rng.permutation(table["sex"].to_numpy())
        reference, population = table[:2000], fa.Decisions.from_frame(table[2000:], **ROLES)
        forged = fa.forge(population, size=1000, distances=(), rng=rng, **options)
        for name, rows in {
            "benchmark": forged.decisions.to_frame(),
            "reference": reference,
        }.items():
            rows.drop(columns="score").to_csv(folder / f"{lender}-{name}.csv", index=False)
    (folder / "answers.json").write_text(json.dumps(answers, indent=2), encoding="utf-8")


if __name__ == "__main__":
    (target,) = sys.argv[1:]
    deal(target)
