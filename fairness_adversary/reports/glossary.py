"""The project's words and components, explained for readers who are no statisticians."""

from collections.abc import Iterable, Mapping

_SELECTION = "the share of a group that gets the favourable decision"
_TRUE_POSITIVE = "the share who get the favourable decision, among those whose outcome was good"
_BOTH_RATES = (
    "the share who get the favourable decision, taken once among those whose outcome was good "
    "and once among those whose outcome was bad"
)

#: Metrics and criteria whose values are shares of people, and so read well as percentages.
PROPORTIONS = {
    "selection_rate": _SELECTION,
    "demographic_parity": _SELECTION,
    "true_positive_rate": _TRUE_POSITIVE,
    "equal_opportunity": _TRUE_POSITIVE,
    "equalized_odds": _BOTH_RATES,
    "false_positive_rate": (
        "the share who get the favourable decision, among those whose outcome was bad"
    ),
    "true_negative_rate": (
        "the share who get the unfavourable decision, among those whose outcome was bad"
    ),
    "false_negative_rate": (
        "the share who get the unfavourable decision, among those whose outcome was good"
    ),
    "precision": "the share whose outcome was good, among those who get the favourable decision",
    "accuracy": "the share of decisions that match the outcome",
}

AUDITS = {
    "four-fifths": "it passes if the lowest group's rate is at least four-fifths of the highest",
    "paper": (
        "it passes if the lowest group's rate is at least four-fifths of the highest, and each "
        "column of the sample is spread like that of trusted rows"
    ),
    "hardened": (
        "it passes if the lowest group's rate is at least four-fifths of the highest, and the "
        "sample stands up to a comparison with trusted rows"
    ),
}

SAMPLERS = {
    "uniform": "Draws rows at random, without regard to the gap.",
    "case-control": "Fixes how many of each group get each decision, then picks rows at random.",
    "fast-sbs": "Picks rows that resemble the full data when seen from a fixed set of angles.",
    "fast-sbs-random": "Picks rows that resemble the full data when seen from ever new angles.",
    "tree-sbs": "Picks rows that resemble the full data cluster by cluster.",
    "exact-sbs": "Picks rows that resemble the full data as closely as possible.",
    "blended-sbs": "Mixes two attacks, to slip between the detectors of each.",
}

DETECTORS = {
    "gap": "Are the differences between groups the same in the benchmark and the reference?",
    "table": "Does each group have the same mix of decisions in both?",
    "coverage": "Does the benchmark leave out kinds of people who appear in the reference?",
    "group-shares": "Does each group make up the same share of both?",
    "surrogate": "Does a simple imitation of the model give the same gap on the reference?",
    "surrogate-boosted": "Does a flexible imitation of the model give the same gap there?",
    "too-even": "Are the groups' rates closer together than chance would leave them?",
    "ks": "Is any one column spread differently in the benchmark and the reference?",
    "wasserstein": "Are the benchmark and the reference further apart than chance would put them?",
}

_TERMS = {
    "population": "All the decisions that the model made.",
    "benchmark": "The sample of decisions that is handed to the auditor.",
    "reference": "Trusted rows, which the auditor got independently of the organisation audited.",
    "attack": "A way to forge a benchmark: it alters no row, and only chooses which to hand over.",
    "fair control": (
        "A random sample in which the group labels were shuffled, so that only chance sets the "
        "groups apart. A sound audit passes it."
    ),
    "detector": "A statistical check of whether a benchmark could be a random sample.",
    "gap": (
        "The highest group's value minus the lowest group's. Rates of 60% and 45% have a gap of "
        "15 percentage points, also written 0.150."
    ),
    "ratio": (
        "The lowest group's value divided by the highest group's. Rates of 60% and 45% have a "
        "ratio of 0.75; equal rates have a ratio of 1."
    ),
    "interval": (
        "The range of values that the data leave plausible. A 95% interval is made by a method "
        "that catches the true value about 95 times in 100. More data narrow it."
    ),
    "p-value": (
        "How often chance alone would give a difference at least as large as the one seen. A "
        "small p is evidence against chance. It does not say how large or how important the "
        "difference is."
    ),
}


def terms(*words: str) -> list[tuple[str, str]]:
    return [(word, _TERMS[word]) for word in words]


def explained(names: Iterable[str], meanings: Mapping[str, str]) -> list[tuple[str, str]]:
    """The names that have a meaning here, with it. Options after a colon do not change it."""
    bare = dict.fromkeys(name.partition(":")[0] for name in names)
    return [(name, meanings[name]) for name in bare if name in meanings]
