"""The converters. They recognise data by its type, and load pandas and aif360 only to convert."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import fairness_adversary as fa
from fairness_adversary_aif360.functions import adopt


@dataclass(frozen=True)
class Datasets:
    """aif360's BinaryLabelDataset and StandardDataset, labelled with the decisions."""

    def accepts(self, data: Any) -> bool:
        return _is_dataset(data) or (_is_tuple(data, 2) and all(map(_is_dataset, data)))

    def to_decisions(self, data: Any, **roles: Any) -> fa.Decisions:
        from fairness_adversary_aif360.from_dataset import read_dataset, read_pair

        return read_dataset(data, roles) if _is_dataset(data) else read_pair(*data, roles=roles)

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        from fairness_adversary_aif360.to_dataset import build_dataset

        return build_dataset(decisions, "decision")

    def to_metric(self, function: Any) -> Any:
        return adopt(function)

    def expected_by(self, annotation: str, is_source: bool) -> bool:
        names = ("aif360", "BinaryLabelDataset", "StandardDataset", "StructuredDataset")
        return any(n in annotation for n in names) or (is_source and "DataFrame" not in annotation)


@dataclass(frozen=True)
class DatasetPairs(Datasets):
    """The (truth, prediction) datasets that aif360's ClassificationMetric takes."""

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        from fairness_adversary_aif360.to_dataset import build_dataset

        return build_dataset(decisions, "truth"), build_dataset(decisions, "decision")


@dataclass(frozen=True)
class IndexedFrames:
    """aif360.sklearn's (X, y) or (y_true, y_pred), with the groups in the index."""

    def accepts(self, data: Any) -> bool:
        if _is_tuple(data, 3):  # (X, y, sample_weight), and not fairlearn's three arrays.
            return _is_indexed(data[0], "DataFrame")
        if _is_tuple(data, 2):
            return _is_indexed(data[0], "DataFrame") or _is_indexed(data[0], "Series")
        return _is_indexed(data, "Series")

    def to_decisions(self, data: Any, **roles: Any) -> fa.Decisions:
        from fairness_adversary_aif360.frames import read_frames

        return read_frames(data, roles)

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        from fairness_adversary_aif360.frames import build_frames

        return build_frames(decisions)


@dataclass(frozen=True)
class IndexedPairs(IndexedFrames):
    """aif360.sklearn's (y_true, y_pred), with the groups in the index."""

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        from fairness_adversary_aif360.frames import build_frames

        return build_frames(decisions, paired=True)


def _is_instance(data: Any, module: str, class_name: str) -> bool:
    """If the module was never imported, nothing is an instance of its classes."""
    return isinstance(data, getattr(sys.modules.get(module), class_name, ()))


def _is_dataset(data: Any) -> bool:
    return _is_instance(data, "aif360.datasets", "BinaryLabelDataset")


def _is_indexed(data: Any, class_name: str) -> bool:
    return _is_instance(data, "pandas", class_name) and any(n is not None for n in data.index.names)


def _is_tuple(data: Any, length: int) -> bool:
    return isinstance(data, tuple) and len(data) == length
