"""aif360's group-fairness metrics by name, and its disparate impact as an audit.

They are computed from counts, because aif360 keeps each of its metric objects, and the datasets in
it, for as long as the process lives.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

import fairness_adversary as fa
from fairness_adversary_aif360 import formulas
from fairness_adversary_aif360.columns import DatasetOrigin, Sides
from fairness_adversary_aif360.formulas import RATES
from fairness_adversary_aif360.sides import two_sides

Formula = Callable[["fa.Decisions", Iterable[Any]], float]


@dataclass(frozen=True, kw_only=True, repr=False)
class PrivilegeComparison(fa.Compound):
    """Per-group metrics, with the one number in which aif360 compares the groups."""

    figure: Callable[[fa.Decisions], float | None] = field(init=False, compare=False)
    name: str = field(repr=False)
    formula: Formula
    #: The formula sets the privileged groups against all others, each side pooled.
    two_sided: bool = field(repr=False)
    #: The privileged groups' names, separated by "|".
    privileged: str | None = None
    #: Failing that, the sides of the metric object whose method this is.
    stated: Sides | None = field(default=None, repr=False)
    #: Failing those and the dataset, group 1 is privileged, as in aif360.sklearn.
    favours_one: bool = field(default=False, repr=False)
    #: The group columns that the metric was asked about, if it was.
    prot_attr: tuple[str, ...] = ()
    #: It is a method of BinaryLabelDatasetMetric, which reads a dataset's own labels.
    of_labels: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "figure", self.value)

    def __repr__(self) -> str:
        return self.name + ("" if self.privileged is None else f":privileged={self.privileged}")

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        return _own_labels(decisions) if self.of_labels else decisions

    def caveats(self, decisions: fa.Decisions) -> list[str]:
        notes: list[str] = []
        if self.of_labels and _labels_are_truth(decisions):
            sentence = (
                "The metric reads the dataset's own labels, so it says nothing of the predictions. "
                "For those, pass the method of ClassificationMetric. For the labels, pass their "
                "dataset alone."
            )
            notes.append(fa.Note("predictions_unread", sentence, doubt=True))
        if self.two_sided:  # The number's direction depends on this, so every result says it.
            sides = self._sides(decisions).group
            groups = np.unique(decisions.group[sides == 1])
            names = ", ".join(repr(decisions.group_names[g]) for g in groups) or "empty"
            notes.append(fa.Note("privileged", f"For {self.name}, the privileged side is {names}."))
        return notes

    def value(self, decisions: fa.Decisions) -> float | None:
        """aif360's number, or None where it would divide by zero."""
        if self.prot_attr not in ((), decisions.roles.group):
            raise fa.InputError(
                f"The metric has prot_attr={list(self.prot_attr)}, but the data are grouped by "
                f"{list(decisions.roles.group)}. Choose the group with to_decisions(data, group=)."
            )
        if self.two_sided:
            decisions = self._sides(decisions)
        sizes = fa.tally_groups(decisions).sum(axis=1)
        if np.count_nonzero(sizes[:2] if self.two_sided else sizes) < 2:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            number = self.formula(decisions, self.parts.values())
        return number if math.isfinite(number) else None

    def _sides(self, decisions: fa.Decisions) -> fa.Decisions:
        return two_sides(
            decisions, self.privileged, favours_one=self.favours_one, stated=self.stated
        )


class BaseRate(fa.Compound):
    """The share of a dataset's own labels that are favourable."""

    def __repr__(self) -> str:
        return "aif360.base_rate"

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        return _own_labels(decisions)


def _own_labels(decisions: fa.Decisions) -> fa.Decisions:
    """If a dataset's labels were read as the truth, as those of a pair are, they now decide."""
    # A reference that was read without decisions stays so.
    if not _labels_are_truth(decisions) or decisions.decision is None:
        return decisions
    sentence = "As in aif360, this metric reads the dataset's own labels, not the predictions."
    relabelled = decisions.with_decisions(fa.require_column(decisions, "truth") == 1)
    return replace(relabelled, notes=(*decisions.notes, fa.Note("own_labels", sentence)))


def _labels_are_truth(decisions: fa.Decisions) -> bool:
    return isinstance(decisions.origin, DatasetOrigin) and decisions.origin.labels_are_truth


_SELECTION, _BENEFIT = ["selection_rate"], ["benefit"]
_ODDS = ["true_positive_rate", "false_positive_rate"]
_ERRORS = (
    *("false_positive_rate", "false_negative_rate", "error_rate"),
    *("false_discovery_rate", "false_omission_rate"),
)
_INEQUALITIES = {
    "generalized_entropy_index": formulas.generalized_entropy,
    "theil_index": formulas.theil_index,
    "coefficient_of_variation": formulas.coefficient_of_variation,
}

#: Each name's formula, and the per-group metrics that go into it and are tested.
_BETWEEN_SIDES: dict[str, tuple[Formula, list[str]]] = {
    "statistical_parity_difference": (formulas.difference, _SELECTION),
    "mean_difference": (formulas.difference, _SELECTION),
    "disparate_impact": (formulas.ratio, _SELECTION),
    "disparate_impact_ratio": (formulas.ratio, _SELECTION),
    "kl_divergence": (formulas.kl_divergence, _SELECTION),
    "equal_opportunity_difference": (formulas.difference, ["true_positive_rate"]),
    "true_positive_rate_difference": (formulas.difference, ["true_positive_rate"]),
    **{f"{rate}_difference": (formulas.difference, [rate]) for rate in _ERRORS},
    **{f"{rate}_ratio": (formulas.ratio, [rate]) for rate in _ERRORS},
    "average_odds_difference": (formulas.difference, ["average_odds"]),
    "average_abs_odds_difference": (formulas.mean_absolute_difference, _ODDS),
    "average_odds_error": (formulas.mean_absolute_difference, _ODDS),
    "equalized_odds_difference": (formulas.largest_absolute_difference, _ODDS),
    "generalized_equalized_odds_difference": (
        formulas.largest_absolute_difference,
        [f"generalized_{rate}" for rate in _ODDS],
    ),
    "average_predictive_value_difference": (formulas.difference, ["average_predictive_value"]),
    **{f"between_group_{name}": (index, _BENEFIT) for name, index in _INEQUALITIES.items()},
}
_AMONG_ALL_GROUPS: dict[str, tuple[Formula, list[str]]] = {
    **{f"between_all_groups_{name}": (index, _BENEFIT) for name, index in _INEQUALITIES.items()},
    "between_group_generalized_entropy_error": (formulas.generalized_entropy, _BENEFIT),
    "smoothed_empirical_differential_fairness": (formulas.differential_fairness, _SELECTION),
    "smoothed_edf": (formulas.differential_fairness, _SELECTION),
    "differential_fairness_bias_amplification": (formulas.bias_amplification, _SELECTION),
    "df_bias_amplification": (formulas.bias_amplification, _SELECTION),
    "conditional_demographic_disparity": (formulas.demographic_disparity, _SELECTION),
}


def _comparisons() -> Iterator[PrivilegeComparison]:
    for two_sided, table in ((True, _BETWEEN_SIDES), (False, _AMONG_ALL_GROUPS)):
        who = "unprivileged against privileged" if two_sided else "among all groups"
        for name, (formula, parts) in table.items():
            yield PrivilegeComparison(
                {part: RATES.get(part, part) for part in parts},
                description=f"The {' and '.join(parts).replace('_', ' ')}, {who}.",
                name=f"aif360.{name}",
                formula=formula,
                two_sided=two_sided,
            )


COMPARISONS = {comparison.name: comparison for comparison in _comparisons()}
METRICS = {**COMPARISONS, **{f"aif360.{name}": rate for name, rate in RATES.items()}}


@dataclass(frozen=True, repr=False)
class DisparateImpact:
    """Passes if the two sides' rates clear the bar: by default, an impact from 0.8 to 1.25."""

    takes: ClassVar[str] = "decisions"
    ratio: float | None = 0.8
    privileged: str | None = None
    gap: float | None = None
    adverse_ratio: float | None = None

    def __post_init__(self) -> None:
        if not any(self.bar.limits.values()) and self.gap is None:
            raise fa.InputError("The audit needs a ratio above 0, a gap or an adverse_ratio.")

    def __repr__(self) -> str:
        """A saved run knows its audit by this, so limits that are not set stay out."""
        more = "".join(f", {n}={x!r}" for n, x in self.bar.limits.items() if n != "ratio")
        return f"DisparateImpact(ratio={self.ratio!r}, privileged={self.privileged!r}{more})"

    @property
    def bar(self) -> fa.Bar:
        return fa.Bar(ratio=self.ratio, gap=self.gap, adverse_ratio=self.adverse_ratio)

    def __call__(self, benchmark: fa.Decisions) -> bool:
        if np.count_nonzero(fa.tally_groups(benchmark).sum(axis=1)) < 2:
            raise fa.InputError("Disparate impact needs two groups.")
        sides = fa.Rate(("fp", "tp")).estimates(two_sides(benchmark, self.privileged))[:2]
        rates = [math.nan if side.value is None else side.value for side in sides]
        return (self.ratio is None or any(rates)) and self.bar.is_cleared_by(rates)
