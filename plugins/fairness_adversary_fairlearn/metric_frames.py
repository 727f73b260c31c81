"""A `MetricFrame` keeps its results and not its functions, so they are found from the results."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_fairlearn.labels import own_labels
from fairness_adversary_fairlearn.metrics import FUNCTIONS, Several, Summary, by_group, by_stratum
from fairness_adversary_fairlearn.predictions import noting
from fairness_adversary_fairlearn.toolkit_function import ToolkitFunction

Floats = NDArray[np.float64]


@dataclass(eq=False, repr=False)
class FrameMetric:
    """The metrics of a MetricFrame. The first table that it reads must give the frame's results."""

    #: Each column's value in each group and stratum.
    results: dict[str, Floats]
    has_strata: bool
    _found: Several | None = field(default=None, init=False)

    @classmethod
    def of(cls, frame: Any) -> FrameMetric:
        """As in `difference()`, a column that holds no numbers plays no part."""
        columns = pd.DataFrame(frame.by_group).items()
        numeric = {str(n): c for n, c in columns if all(np.ndim(cell) == 0 for cell in c)}
        results = {name: column.to_numpy(dtype=np.float64) for name, column in numeric.items()}
        return cls(results, bool(frame.control_levels))

    def __repr__(self) -> str:
        return "fairlearn.MetricFrame"

    def reads(self, decisions: fa.Decisions) -> fa.Decisions:
        found = self._recovered(decisions)
        taken = "; ".join(f"{name!r} is {function}" for name, function in found.parts.items())
        note = fa.Note("frame_functions", f"Going by the MetricFrame's results, {taken}.")
        return noting(found.reads(decisions), note)

    def for_table(self, decisions: fa.Decisions) -> Several:
        parts = {
            n: part.for_table(decisions) for n, part in self._recovered(decisions).parts.items()
        }
        summary = Summary(parts, name=repr(self), transform="difference")
        return Several(parts, figure=_LargestDifference(summary, self.has_strata))

    def _recovered(self, decisions: fa.Decisions) -> Several:
        if self._found is not None:
            return self._found
        if self.has_strata and decisions.stratum is None:
            raise fa.InputError(
                "The MetricFrame compares groups within each stratum. Give the data the same "
                "control_features."
            )
        sizes = np.concatenate([_sizes(table) for table in self._tables(decisions)])
        names = [name for name, theirs in self.results.items() if not _are_among(sizes, theirs)]
        if not names:
            raise fa.InputError("The MetricFrame has no number to test, other than counts of rows.")
        functions = {name: self._function(name, decisions) for name in names}
        if lost := [name for name, function in functions.items() if function is None]:
            example = ", ".join(f"{name!r}: function" for name in names)
            raise fa.InputError(
                f"A MetricFrame does not keep its functions, and on these data the results do not "
                f"tell which is behind {', '.join(map(repr, lost))}. Pass them in place of the "
                f"frame, as metric={{{example}}}. If the frame has row weights (sample_params), "
                "give them with the data as sample_weight, one set at a time."
            )
        self._found = Several(functions)
        return self._found

    def _function(self, name: str, decisions: fa.Decisions) -> ToolkitFunction | None:
        """One that gives the column's results, and either fits its name or has no rival."""
        candidates = sorted(_candidates(name, decisions), key=lambda one: not _fits(name, one))
        matches = []
        for function in candidates:
            with suppress(fa.InputError):
                table = function.reads(decisions)
                metric = function.for_table(table)
                ours = np.concatenate([by_group(metric, one) for one in self._tables(table)])
                if _are_among(ours, self.results[name]):
                    if _fits(name, function):
                        return function
                    matches.append((function, metric))
        is_alone = matches and all(_are_alike(matches[0], other) for other in matches)
        return matches[0][0] if is_alone else None

    def _tables(self, decisions: fa.Decisions) -> list[fa.Decisions]:
        return (self.has_strata and by_stratum(decisions)) or [decisions]


def _are_alike(one: tuple[ToolkitFunction, Any], other: tuple[ToolkitFunction, Any]) -> bool:
    """Two spellings of one function, or two functions that come to one metric."""
    return one[0].function is other[0].function or one[1] == other[1]


def _candidates(name: str, decisions: fa.Decisions) -> Iterator[ToolkitFunction]:
    """The usual functions and any of the column's name, with each positive label and average."""
    labels = own_labels(decisions)[1] or decisions.class_names
    options = [("pos_label", label) for label in labels]
    options += [("average", average) for average in ("macro", "weighted")]
    for module in map(import_module, ("fairlearn.metrics", "sklearn.metrics")):
        for known in dict.fromkeys([name, f"{name}_score", *FUNCTIONS]):
            if known in module.__all__ and callable(function := getattr(module, known)):
                yield ToolkitFunction(function)
                parameters = fa.signature_of(function).parameters
                yield from (
                    ToolkitFunction(function, {k: v}) for k, v in options if k in parameters
                )


def _fits(name: str, candidate: ToolkitFunction) -> bool:
    """Whether a column's name is the function's initials, or the start of its name."""
    words = candidate.function.__name__.split("_")
    letters = re.sub("[^a-z0-9]", "", name.lower())
    is_start = len(letters) > 1 and "".join(words).startswith(letters)
    return is_start or letters == "".join(word[0] for word in words)


def _are_among(ours: Floats, theirs: Floats) -> bool:
    """Whether each of our values has its own match. Where ours is undefined, theirs is made up."""
    defined = ours[~np.isnan(ours)]
    spare = np.ones(len(theirs), dtype=bool)
    for value in defined:
        equal = np.flatnonzero(spare & np.isclose(theirs, value, rtol=1e-9, atol=1e-12))
        if not len(equal):
            return False
        spare[equal[0]] = False
    return len(defined) > 0


def _sizes(decisions: fa.Decisions) -> Floats:
    sizes = np.bincount(decisions.group + 1, decisions.count)[1:]
    return np.asarray(sizes[sizes > 0], dtype=np.float64)


@dataclass(frozen=True)
class _LargestDifference:
    summary: Summary
    has_strata: bool

    def __call__(self, decisions: fa.Decisions) -> float | None:
        tables = by_stratum(decisions) if self.has_strata else [decisions]
        values = [value for table in tables if (value := self.summary.value(table)) is not None]
        return max(values) if values and len(values) == len(tables) else None
