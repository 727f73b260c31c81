"""What the labels of each class of aif360 dataset mean, on the way in and on the way back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_aif360.columns import is_instance

#: Each class with its module. The base class comes last.
CLASSES = {
    "BinaryLabelDataset": "aif360.datasets",
    "MulticlassLabelDataset": "aif360.datasets.multiclass_label_dataset",
    "RegressionDataset": "aif360.datasets",
    "StructuredDataset": "aif360.datasets",
}


@dataclass(frozen=True)
class Labelling:
    class_name: str = "BinaryLabelDataset"
    #: Both are empty if the class does not say what is favourable.
    favorable: tuple[float, ...] = (1.0,)
    unfavorable: tuple[float, ...] = (0.0,)
    #: The amounts that the labels 0 and 1 stand for, if the user gave them.
    label_range: tuple[float, float] | None = None

    @classmethod
    def of(cls, dataset: Any, label_range: Any = None) -> Self:
        name = next(n for n, module in CLASSES.items() if is_instance(dataset, module, n))
        good, bad = (
            tuple(map(float, np.ravel(getattr(dataset, side, ()))))
            for side in ("favorable_label", "unfavorable_label")
        )
        # aif360 checks the labels that a dataset is built with, but not those assigned later.
        if good and not np.isin(dataset.labels, good + bad).all():
            raise fa.InputError(
                "The dataset has labels other than its favorable_label and unfavorable_label, "
                f"{_listed(good)} and {_listed(bad)}."
            )
        if label_range is None:
            return cls(name, good, bad)
        ends = pd.to_numeric(np.ravel(label_range), errors="coerce")
        if (
            name != "RegressionDataset"
            or len(ends) != 2
            or not -np.inf < ends[0] < ends[1] < np.inf
        ):
            raise fa.InputError(
                "label_range is the lowest and the highest label that a RegressionDataset was "
                f"built from; got {label_range!r} for a {name}."
            )
        return cls(name, good, bad, (float(ends[0]), float(ends[1])))

    @property
    def is_scaled(self) -> bool:
        """A RegressionDataset scales each column to the range 0 to 1, and forgets by how much."""
        return self.class_name == "RegressionDataset"

    def unscaled(self, labels: Any) -> Any:
        if self.label_range is None:
            return labels
        low, high = self.label_range
        return low + (high - low) * np.asarray(labels, dtype=np.float64)

    def implied(self, keyword: str, labels: set[Any], given: Any, *, is_own: bool) -> Any:
        """The value of `favorable` or `truth_favorable` for a column with these labels."""
        if given is not None and is_own and self.favorable:
            stated = given if isinstance(given, list | tuple | set) else [given]
            if {*stated} != {*self.favorable}:
                raise fa.InputError(
                    f"The dataset says that {_listed(self.favorable)} is favourable, not "
                    f"{given!r}. Drop {keyword}=, or change the dataset's favorable_label."
                )
        elif given is not None or not labels or not labels <= {*self.favorable, *self.unfavorable}:
            return given
        # Named, a label must occur. All zeros are read rightly without it.
        if labels == {0} and 0 not in self.favorable:
            return None
        named = sorted(labels & {*self.favorable}) or self.favorable
        return named[0] if len(named) == 1 else named

    def notes(self, *, is_weighted: bool) -> Iterator[fa.Note]:
        if self.is_scaled and self.label_range is None:
            yield fa.Note(
                "scaled_labels",
                "aif360 scaled the labels to run from 0 to 1. A gap is a share of their range, and "
                "a ratio of means is not that of the amounts. For those, give "
                "label_range=(lowest, highest).",
            )
        if self.is_scaled and is_weighted:
            sentence = (
                "aif360 scaled the weights to run from 0 to 1, so the lightest rows count for "
                "nothing. Give the true ones as weight=."
            )
            yield fa.Note("scaled_weights", sentence, doubt=True)

    def labels_of(
        self, decisions: fa.Decisions, role: Literal["decision", "truth"]
    ) -> NDArray[Any]:
        """The dataset's labels. Each row keeps its own if the dataset's class can hold it."""
        values = fa.require_column(decisions, "value" if role == "decision" else "true_value")
        if decisions.kind != "yes_no" or not self.favorable:
            low, high = self.label_range or (0, 1)
            return np.asarray((_cells(decisions, role, values) - low) / (high - low))
        cells = _cells(decisions, role, values)
        good, bad = (np.where(np.isin(cells, s), cells, s[0]) for s in self.sides)
        return np.where(np.isnan(values), np.nan, np.where(values == 1, good, bad))

    @property
    def sides(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return self.favorable, self.unfavorable

    def dataset(self, **keywords: Any) -> Any:
        """A dataset of this class. A RegressionDataset's constructor would scale it again."""
        kind = getattr(import_module(CLASSES[self.class_name]), self.class_name)
        if not self.favorable:
            dataset = kind.__new__(kind)
            import_module("aif360.datasets").StructuredDataset.__init__(dataset, **keywords)
            return dataset
        is_binary = self.class_name == "BinaryLabelDataset"
        good, bad = (side[0] if is_binary else list(side) for side in self.sides)
        return kind(favorable_label=good, unfavorable_label=bad, **keywords)


def _cells(decisions: fa.Decisions, role: str, values: NDArray[Any]) -> NDArray[np.float64]:
    """The role's column if it holds numbers, and else its values."""
    cells = decisions.frame.get(getattr(decisions.roles, role))
    is_numeric = cells is not None and cells.dtype.kind in "biuf"
    return np.asarray(cells if is_numeric else values, dtype=np.float64)


def _listed(labels: tuple[float, ...]) -> str:
    return " or ".join(f"{label:g}" for label in labels)
