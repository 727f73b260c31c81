"""A function of scikit-learn or fairlearn, which gives what it gives on the table's own labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

import fairness_adversary as fa
from fairness_adversary_fairlearn.equivalents import equivalent, on_probes
from fairness_adversary_fairlearn.labels import CODES, OnLabels, labels_by_side, own_labels
from fairness_adversary_fairlearn.metrics import FUNCTIONS
from fairness_adversary_fairlearn.predictions import as_needed_by, noting, reads_scores


@dataclass(frozen=True, repr=False)
class ToolkitFunction:
    """A function of one group's y_true and y_pred, as scikit-learn or fairlearn computes it."""

    function: Callable[..., float]
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        # Without the prefix, a rate of label 1 would pass for the rate of favourable decisions.
        prefix = "fairlearn." if self.function.__module__.startswith("fairlearn.") else ""
        options = ", ".join(f"{name}={value!r}" for name, value in self.keywords.items())
        return prefix + self.function.__name__ + (f"({options})" if options else "")

    @property
    def inputs(self) -> tuple[str, ...]:
        return fa.traits_of(fa.FunctionMetric(self.function)).inputs

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        decisions = as_needed_by([self], decisions)
        if decisions.kind != "yes_no":
            return decisions
        own = self._on_own_labels(decisions)
        if own is None:
            sentence = f"{self} cannot read this table's labels, so it gets 1 for favourable."
            return noting(decisions, fa.Note("labels_recoded", sentence))
        if {own.truth, own.prediction} <= {CODES, None}:
            return decisions
        favourable = (own.prediction or own.truth)[1]
        sentence = f"{self} reads the table's own labels, of which {favourable!r} is favourable."
        return noting(decisions, fa.Note("labels_kept", sentence))

    def for_table(self, decisions: fa.Decisions) -> Any:
        """The quick metric that gives the same number on this table, or else the function."""
        if decisions.kind != "yes_no":
            return self._for_amounts_or_classes(decisions)
        function = self._on_own_labels(decisions) or self._on_codes(decisions)
        description = f"{self}, as its toolkit computes it."
        quick = equivalent(function, self._usual, description)
        return quick or fa.FunctionMetric(function, description).for_table(decisions)

    def estimates(self, decisions: fa.Decisions) -> list[fa.Estimate]:
        return list(self.for_table(decisions).estimates(decisions))

    @property
    def _usual(self) -> Any:
        """The built-in metric that the function is with its usual labels and keywords."""
        name = FUNCTIONS.get(self.function.__name__)
        if name == "fairlearn.f1_score" and self.keywords.get("average") == "macro":
            name = "fairlearn.macro_f1_score"
        return name and fa.find_component("metric", name)

    def _on_own_labels(self, decisions: fa.Decisions) -> OnLabels | None:
        """None if the user's own call would fail, or would mean nothing."""
        truth, decision = own_labels(decisions)
        has_scores = decisions.roles.score is not None or decisions.roles.threshold is not None
        on_scores = has_scores and reads_scores(self)
        if truth is None or (decision is None and not on_scores):
            return None
        function = partial(self.function, **self.keywords)
        own = OnLabels(function, truth, None if on_scores else decision)
        values = on_probes(own)
        # Columns that are labelled unlike each other suit only a function that ignores the truth.
        is_unlike = own.prediction is not None and {*truth} != {*own.prediction}
        if is_unlike and not np.array_equal(values, on_probes(replace(own, truth=truth[::-1]))):
            return None
        # A positive label that never occurs makes a function constant, and every group alike.
        return own if len(np.unique(values[~np.isnan(values)])) > 1 else None

    def _on_codes(self, decisions: fa.Decisions) -> OnLabels:
        """With 1 for favourable. A `pos_label` is recoded as the labels are."""
        keywords = dict(self.keywords)
        if (label := keywords.get("pos_label")) is not None:
            columns = (labels_by_side(decisions, role) for role in ("decision", "truth"))
            codes = {code for sides in columns for code in CODES if sides[code] == {label}}
            if len(codes) != 1:
                raise fa.InputError(
                    f"In {self}, pos_label must be the table's one favourable label, or its one "
                    "unfavourable label. The data's favorable= says which is which."
                )
            (keywords["pos_label"],) = codes
        prediction = None if reads_scores(self) else CODES
        return OnLabels(partial(self.function, **keywords), CODES, prediction)

    def _for_amounts_or_classes(self, decisions: fa.Decisions) -> Any:
        """These keep their labels, so only a keyword can set the function apart from the usual."""
        metric, parameters = self._usual, fa.signature_of(self.function).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        changed = {k for k, v in self.keywords.items() if repr(v) != repr(defaults.get(k))}
        if metric == fa.find_component("metric", "fairlearn.macro_f1_score"):
            changed -= {"average", "zero_division"}
        if "pos_label" in parameters and "average" not in parameters and not reads_scores(self):
            self._require_label(decisions, self.keywords.get("pos_label", defaults["pos_label"]))
            metric = None
        if metric is None or changed or reads_scores(self):
            metric = fa.FunctionMetric(partial(self.function, **self.keywords))
        special = fa.traits_of(metric).for_table
        return special(decisions) if special else metric

    def _require_label(self, decisions: fa.Decisions, label: Any) -> None:
        """fairlearn finds no gap in the rate of a label that never occurs, or in scores."""
        cells = decisions.frame[decisions.roles.decision or decisions.roles.truth]
        has_fractions = (fa.require_column(decisions, "value") % 1 > 0).any()
        if has_fractions or not cells.isin([label, str(label)]).any():
            raise fa.InputError(
                f"{self} needs yes/no decisions, or a pos_label that is one of the classes. "
                "Make them yes or no with favorable= or threshold= on the data."
            )
