"""Builds a `BinaryLabelDataset` from `Decisions`, whether or not they came from one."""

from __future__ import annotations

import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Literal

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary_aif360.columns import with_known_group
from fairness_adversary_aif360.origins import DatasetOrigin, Feature
from fairness_adversary_aif360.privilege import codes_of


def build_dataset(decisions: fa.Decisions, role: Literal["decision", "truth"]) -> Any:
    """A dataset whose labels are the decisions, with their scores, or else the truths."""
    if getattr(decisions, role) is None:
        raise fa.InputError(
            f"An aif360 dataset cannot do without labels, and this table has no {role} column."
        )
    decisions = with_known_group(decisions.expanded())
    if isinstance(decisions.origin, DatasetOrigin):
        origin, frame = decisions.origin, decisions.to_frame()
    else:
        origin, frame = _encode(decisions)

    favoured = _complete(role, fa.require_column(decisions, role))
    scores = decisions.score if role == "decision" and decisions.score is not None else favoured
    protected = {name: _complete(name, frame[name]) for name in origin.privileged}
    labels = np.where(favoured, origin.favorable_label, origin.unfavorable_label)
    names = frame[origin.names_column] if origin.names_column else decisions.source_rows
    with _globals_untouched():
        from aif360.datasets import BinaryLabelDataset

        dataset = BinaryLabelDataset(
            df=pd.DataFrame(protected | {origin.label_name: labels}, index=np.asarray(names)),
            label_names=[origin.label_name],
            favorable_label=origin.favorable_label,
            unfavorable_label=origin.unfavorable_label,
            protected_attribute_names=list(protected),
            privileged_protected_attributes=list(map(np.array, origin.privileged.values())),
            unprivileged_protected_attributes=list(map(np.array, origin.unprivileged.values())),
            metadata=deepcopy(dict(origin.metadata)),
        )
    # The constructor cannot express features that leave out, or rescale, a protected attribute.
    dataset.feature_names = [feature.name for feature in origin.features]
    dataset.features = np.empty((len(frame), len(origin.features)))
    for position, (_, column, category) in enumerate(origin.features):
        values = frame[column] if category is None else frame[column] == category
        dataset.features[:, position] = _complete(column, values)
    dataset.scores = _complete("score", scores)[:, None]
    dataset.instance_weights *= origin.weight if decisions.weight is None else decisions.weight
    return dataset


def _encode(decisions: fa.Decisions) -> tuple[DatasetOrigin, pd.DataFrame]:
    """Code a table as aif360 would. Every sample of one population gets the same codes.

    aif360 drops the rows that lack a feature, which would move the rates. Here a missing number
    becomes the median, and a missing category sets no dummy.
    """
    frame, features = decisions.features.reset_index(drop=True), []
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            features += [Feature(f"{name}={c}", name, c) for c in column.cat.categories]
        else:
            frame[name] = column.fillna(column.median() if column.count() else 0)
            features.append(Feature(name, name))
    maps = {}
    for attribute, (labels, names) in decisions.attributes.items():
        codes = codes_of(names)
        frame[attribute] = codes[labels]
        features.append(Feature(attribute, attribute))
        maps[attribute] = dict(zip(codes.tolist(), names, strict=True))
    origin = DatasetOrigin(
        features=tuple(features),
        label_name=decisions.roles.decision or "label",
        privileged={attribute: (max(codes),) for attribute, codes in maps.items()},
        unprivileged={attribute: tuple(sorted(codes)[:-1]) for attribute, codes in maps.items()},
        metadata={
            "label_maps": [{1.0: "favourable", 0.0: "unfavourable"}],
            "protected_attribute_maps": list(maps.values()),
        },
    )
    return origin, frame


def _complete(name: str, values: Any) -> Any:
    numbers = np.array(values, dtype=np.float64)
    if missing := int(np.isnan(numbers).sum()):
        raise fa.InputError(
            f"An aif360 dataset cannot hold missing values, and {name!r} has {missing:,}. "
            "Fill them in, or leave out those rows."
        )
    return numbers


@contextmanager
def _globals_untouched() -> Iterator[None]:
    """Undo what aif360 does to the process.

    It warns on the root logger, which installs a handler for good if there is none. And it
    imports rich, which draws from Python's global generator.
    """
    root, placeholder, state = logging.getLogger(), logging.NullHandler(), random.getstate()
    root.addHandler(placeholder)
    try:
        yield
    finally:
        root.removeHandler(placeholder)
        random.setstate(state)
