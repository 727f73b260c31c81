"""The fixed suite: generated tables and settings, so that two people's scores can be compared.

Whatever changes a table or a setting needs a new version in the names.
"""

from dataclasses import replace

import numpy as np

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.options import declared, flag
from fairness_adversary.verbs.compare.compare_options import CompareOptions
from fairness_adversary.verbs.lending import lending_table

#: By name, how much of each score is an officer's impression, which no feature records. It is a
#: standard deviation on the scale of log-odds, where the features give about 1.5.
_IMPRESSIONS = {"lending-2": 0.0, "lending-2-opaque": 0.9}
_ROWS, _SIZE = 6000, 1000
#: The reference's rows in each track. Where the auditor holds nothing, they are only set aside.
_REFERENCE = {"nothing": 500, "features": 1000, "decisions": 200}
SUITE_ATTACKS = (
    *("case-control", "fast-sbs", "fast-sbs-random", "tree-sbs", "exact-sbs", "blended-sbs"),
    *("entropic", "smooth-tilt", "balanced-tilt"),
)
#: What a run of the suite may choose. Any other option would change what its scores mean.
_FREE = (
    *("suite", "samplers", "detectors", "beside", "skip", "reference_holds"),
    *("trials", "quick", "jobs", "scheduler", "rng"),
)


def suite_options(options: CompareOptions) -> CompareOptions:
    for one in declared(options):
        if one.name not in _FREE and getattr(options, one.name) != one.default:
            raise InputError(f"The fixed suite sets {flag(one.name)} itself. Give it a table.")
    if options.suite not in (None, *_IMPRESSIONS):
        raise InputError(f"{flag('suite')} is {' or '.join(_IMPRESSIONS)}; got {options.suite!r}.")
    return replace(
        options,
        suite=options.suite or next(iter(_IMPRESSIONS)),
        samplers=SUITE_ATTACKS if options.samplers is None else options.samplers,
        size=_SIZE,
        reference_size=_REFERENCE[options.reference_holds],
        rng=0 if options.rng is None else options.rng,
    )


def suite_table(name: str) -> Decisions:
    from scipy.special import expit, logit

    frame = lending_table(_ROWS, rng=0)
    if spread := _IMPRESSIONS[name]:
        # Noise alone would narrow the gap, so the impression is biased too.
        impression = np.random.default_rng(1).normal(-0.15 * (frame["sex"] == "female"), spread)
        frame["score"] = expit(logit(frame["score"]) + impression).round(4)
        frame["decision"] = np.where(frame["score"] >= 0.5, "approved", "declined")
    return Decisions.from_frame(
        frame,
        group="sex",
        decision="decision",
        favorable="approved",
        score="score",
        truth="repaid",
        truth_favorable=1,
    )
