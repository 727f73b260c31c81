"""A table that later releases would stress with other features, and at another default size."""

import pandas as pd
import pinned

import fairness_adversary as fa


def stress(**options):
    frame = pd.read_csv(pinned.HERE / "loans.csv").assign(person=lambda t: t.index // 4)
    frame.loc[frame.index[frame.decision == "declined"][:8], "sex"] = "other"
    frame.loc[frame.index[frame.decision == "approved"][:1], "sex"] = "other"
    table = fa.Decisions.from_frame(frame, **pinned.ROLES)
    settings = {"audit": "four-fifths:ratio=0.05", "samplers": ["case-control"], "quick": True}
    return fa.stress(table, trials=2, rng=0, **settings | options)
