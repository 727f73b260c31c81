"""What `Decisions.origin` remembers of aif360's data: names and codes, and never rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Feature(NamedTuple):
    """A feature of aif360's, and the column of `Decisions.frame` that holds it."""

    name: Hashable
    column: str
    #: For a dummy variable, the category for which it is 1.
    category: str | None = None


@dataclass(frozen=True, kw_only=True)
class DatasetOrigin:
    features: tuple[Feature, ...]
    label_name: str
    labels_are_truth: bool = False
    favorable_label: float = 1.0
    unfavorable_label: float = 0.0
    #: The codes on either side, by protected attribute.
    privileged: Mapping[str, tuple[float, ...]]
    unprivileged: Mapping[str, tuple[float, ...]]
    #: The column that holds the instance names.
    names_column: str | None = None
    #: The weight that every row has, unless the table has weights of its own.
    weight: float = 1.0
    metadata: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class FramesOrigin:
    #: None if the data had no X.
    features: tuple[Feature, ...] | None
    #: The index's levels, each with the column that holds it.
    levels: tuple[tuple[Hashable, str], ...]
    label_name: Hashable
    #: For the decision and the truth, an array of the unfavourable and the favourable label.
    codings: Mapping[str, Any]
    #: The data were (y_true, y_pred).
    paired: bool
    #: The data were (X, y, sample_weight), with weights that matter.
    weighted: bool = False
