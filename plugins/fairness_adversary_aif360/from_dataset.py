"""Reads a `BinaryLabelDataset`, or a pair of them, as `Decisions`."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary_aif360.columns import Columns
from fairness_adversary_aif360.group_labels import as_codes, group_labels
from fairness_adversary_aif360.origins import DatasetOrigin, Feature
from fairness_adversary_aif360.weights import common_weight

#: The rest of the metadata holds the whole table, and every dataset that it was made from.
_METADATA = ("label_maps", "protected_attribute_maps")
_SHARED_BY_A_PAIR = (
    *("instance_names", "protected_attribute_names", "protected_attributes"),
    *("favorable_label", "unfavorable_label", "instance_weights"),
)


def read_pair(truth: Any, prediction: Any, *, roles: dict[str, Any]) -> fa.Decisions:
    _check_labels(prediction)
    for name in _SHARED_BY_A_PAIR:
        ours, theirs = getattr(truth, name), getattr(prediction, name)
        are_idle = name == "instance_weights" and common_weight(ours) and common_weight(theirs)
        if not are_idle and not np.array_equal(ours, theirs):
            raise fa.InputError(
                f"The truth and the prediction differ in their {name}. They must hold the same "
                "rows in the same order, and differ only in labels and scores."
            )
    predicted = {"decision": prediction.labels, "score": _scores(prediction)}
    if roles.get("decision", True) is None:
        predicted = {}
    return read_dataset(truth, predicted | roles)


def read_dataset(dataset: Any, roles: dict[str, Any]) -> fa.Decisions:
    """The labels are the decisions, unless others are given: then they are the truth."""
    weight = common_weight(dataset.instance_weights)
    _check_labels(dataset)
    attributes = dataset.protected_attribute_names
    columns = Columns(len(dataset.labels))
    for name, codes in zip(attributes, dataset.protected_attributes.T, strict=True):
        columns.add(name, codes)
    features = _add_features(columns, dataset)
    label = columns.add(dataset.label_names[0], dataset.labels, ignored=True)
    names_column = columns.add("instance name", dataset.instance_names, ignored=True)

    decision = roles.get("decision", label)
    relabelled = not (isinstance(decision, str) and decision == label)
    defaults = {
        "group": list(attributes),
        "decision": label,
        "truth": label if relabelled else None,
        "score": None if decision is None else _scores(dataset),
        "weight": dataset.instance_weights if weight is None else None,
    }
    roles = columns.add_roles(defaults | roles)
    origin = DatasetOrigin(
        features=features,
        label_name=dataset.label_names[0],
        labels_are_truth=roles["truth"] == label,
        favorable_label=dataset.favorable_label,
        unfavorable_label=dataset.unfavorable_label,
        privileged=_by_attribute(attributes, dataset.privileged_protected_attributes),
        unprivileged=_by_attribute(attributes, dataset.unprivileged_protected_attributes),
        names_column=names_column,
        weight=weight or 1.0,
        metadata={key: dataset.metadata[key] for key in _METADATA if key in dataset.metadata},
    )
    roles |= _favorable(columns, roles, label, origin)
    labels = group_labels(dataset)
    if roles.get("keep_groups") is not None:
        roles["keep_groups"] = as_codes(roles["keep_groups"], labels)
    return _labelled(replace(columns.to_decisions(roles), origin=origin), labels)


def _labelled(decisions: fa.Decisions, labels: dict[str, dict[float, str]]) -> fa.Decisions:
    """aif360 never checks its maps against the codes, so the notes say what was assumed."""
    labels = {name: names for name, names in labels.items() if name in decisions.roles.group}
    notes = [
        f"By the dataset's protected_attribute_maps, in {name!r}, "
        + ", ".join(f"{code:g} is {label!r}" for code, label in sorted(names.items()))
        + "."
        for name, names in labels.items()
    ]
    return replace(decisions.with_group_labels(labels), notes=(*decisions.notes, *notes))


def _check_labels(dataset: Any) -> None:
    """aif360 checks the labels that a dataset is built with, but not those assigned later."""
    coding = dataset.favorable_label, dataset.unfavorable_label
    if not np.isin(dataset.labels, coding).all():
        raise fa.InputError(
            "The dataset has labels other than its favorable_label and unfavorable_label, "
            f"{coding[0]:g} and {coding[1]:g}."
        )


def _favorable(
    columns: Columns, roles: dict[str, Any], label: str, origin: DatasetOrigin
) -> dict[str, Any]:
    """The dataset's favourable label, for each role that is coded like its labels."""
    coding = {origin.favorable_label, origin.unfavorable_label}
    favorable = origin.favorable_label
    implied = {}
    for role, keyword in (("decision", "favorable"), ("truth", "truth_favorable")):
        labels, given = columns.labels(roles[role]), roles.get(keyword)
        if roles[role] == label and given is not None and given != favorable:
            raise fa.InputError(
                f"The dataset says that {favorable:g} is favourable, not {given!r}. "
                f"Drop {keyword}=, or change the dataset's favorable_label."
            )
        # Named, a label must occur. All zeros are read rightly without it.
        if labels and labels <= coding and given is None and (labels, favorable) != ({0}, 1):
            implied[keyword] = favorable
    return implied


def _add_features(columns: Columns, dataset: Any) -> tuple[Feature, ...]:
    """Dummy variables become one categorical column, lest a rare category weigh the most."""
    names = dataset.feature_names
    if dataset.features.shape[1:] != (len(names),):
        raise fa.InputError(
            f"The dataset has {len(names)} feature_names, but its features have the shape "
            f"{dataset.features.shape}."
        )
    stems = defaultdict(list)
    for position, name in enumerate(names):
        is_dummy = "=" in name and name not in dataset.protected_attribute_names
        stems[name.partition("=")[0] if is_dummy else position].append(position)
    features = {}
    for stem, positions in stems.items():
        block = dataset.features[:, positions]
        if len(positions) > 1 and np.isin(block, (0, 1)).all() and (block.sum(axis=1) == 1).all():
            categories = [names[position].partition("=")[2] for position in positions]
            column = columns.add(stem, pd.Categorical.from_codes(block.argmax(axis=1), categories))
            for position, category in zip(positions, categories, strict=True):
                features[position] = Feature(names[position], column, category)
        else:
            for position, values in zip(positions, block.T, strict=True):
                name = names[position]
                features[position] = Feature(name, columns.add_feature(name, values))
    return tuple(features[position] for position in range(len(names)))


def _scores(dataset: Any) -> Any:
    """aif360 fills in absent scores with the labels, and leaves them when the labels change."""
    fillers = (0, 1, dataset.favorable_label, dataset.unfavorable_label)
    return None if np.isin(dataset.scores, fillers).all() else dataset.scores


def _by_attribute(attributes: list[str], codes: list[Any]) -> dict[str, tuple[float, ...]]:
    return {name: tuple(map(float, side)) for name, side in zip(attributes, codes, strict=True)}
