"""Converts a `BinaryLabelDataset`, or a pair of them. aif360 is imported only to build one."""

from __future__ import annotations

import logging
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary_aif360.columns import (
    Columns,
    DatasetOrigin,
    Feature,
    codes_of,
    common_weight,
    is_instance,
    is_tuple,
    with_known_group,
)
from fairness_adversary_aif360.functions import adopt

#: The rest of the metadata holds the whole table, and every dataset that it was made from.
_METADATA = ("label_maps", "protected_attribute_maps")
_SHARED_BY_A_PAIR = (
    *("instance_names", "protected_attribute_names", "protected_attributes"),
    *("favorable_label", "unfavorable_label", "instance_weights"),
)
_MAPS = "protected_attribute_maps"


@dataclass(frozen=True)
class Datasets:
    """aif360's BinaryLabelDataset and StandardDataset, labelled with the decisions."""

    def accepts(self, data: Any) -> bool:
        return _is_dataset(data) or (is_tuple(data, 2) and all(map(_is_dataset, data)))

    def to_decisions(self, data: Any, **roles: Any) -> fa.Decisions:
        return _read_dataset(data, roles) if _is_dataset(data) else _read_pair(*data, roles=roles)

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        return _build_dataset(decisions, "decision")

    def to_metric(self, function: Any) -> Any:
        return adopt(function)

    def expected_by(self, annotation: str, is_source: bool) -> bool:
        names = ("aif360", "BinaryLabelDataset", "StandardDataset", "StructuredDataset")
        return any(n in annotation for n in names) or (is_source and "DataFrame" not in annotation)


@dataclass(frozen=True)
class DatasetPairs(Datasets):
    """The (truth, prediction) datasets that aif360's ClassificationMetric takes."""

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        return _build_dataset(decisions, "truth"), _build_dataset(decisions, "decision")


def _is_dataset(data: Any) -> bool:
    return is_instance(data, "aif360.datasets", "BinaryLabelDataset")


def _read_pair(truth: Any, prediction: Any, *, roles: dict[str, Any]) -> fa.Decisions:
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
    return _read_dataset(truth, predicted | roles)


def _read_dataset(dataset: Any, roles: dict[str, Any]) -> fa.Decisions:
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
    labels = _group_labels(dataset)
    if roles.get("keep_groups") is not None:
        roles["keep_groups"] = _as_codes(roles["keep_groups"], labels)
    return _labelled(replace(columns.to_decisions(roles), origin=origin), labels)


def _labelled(decisions: fa.Decisions, labels: dict[str, dict[float, str]]) -> fa.Decisions:
    """aif360 never checks its maps against the codes, so the notes say what was assumed."""
    labels = {name: names for name, names in labels.items() if name in decisions.roles.group}
    notes = [
        fa.Note(
            "group_codes",
            f"By the dataset's protected_attribute_maps, in {name!r}, "
            + ", ".join(f"{code:g} is {label!r}" for code, label in sorted(names.items()))
            + ".",
        )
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


def _group_labels(dataset: Any) -> dict[str, dict[float, str]]:
    """For each protected attribute whose codes are all named, the name of each code."""
    attributes, maps = dataset.protected_attribute_names, dataset.metadata.get(_MAPS) or ()
    # AdultDataset and its like keep their default maps when they are given other attributes.
    defaults = {n: p.default for n, p in fa.signature_of(type(dataset)).parameters.items()}
    if isinstance(stock := defaults.get("metadata"), Mapping) and stock.get(_MAPS) == maps:
        attributes = defaults.get("protected_attribute_names", attributes)
    by_name = dict(zip(attributes, maps, strict=True)) if len(attributes) == len(maps) else {}
    columns = zip(dataset.protected_attribute_names, dataset.protected_attributes.T, strict=True)
    return {
        name: {float(code): str(label) for code, label in names.items()}
        for name, codes in columns
        if isinstance(names := by_name.get(name), Mapping) and _are_names_of(codes, names)
    }


def _as_codes(groups: Any, labels: Mapping[str, Mapping[float, str]]) -> list[Any]:
    """`keep_groups`, with each name of a group replaced by its code."""
    codes = {name: f"{code:g}" for names in labels.values() for code, name in names.items()}
    several = groups if np.ndim(groups) or isinstance(groups, set) else [groups]
    return [" & ".join(codes.get(part, part) for part in str(g).split(" & ")) for g in several]


def _are_names_of(codes: Any, names: Mapping[Any, Any]) -> bool:
    distinct = {str(name).strip().casefold() for name in names.values()} - {""}
    are_numbers = all(isinstance(code, Real) for code in names)
    return are_numbers and set(np.unique(codes)) <= set(names) and len(distinct) == len(names)


def _build_dataset(decisions: fa.Decisions, role: Literal["decision", "truth"]) -> Any:
    """A dataset whose labels are the decisions, with their scores, or else the truths."""
    if decisions.kind == "yes_no" and getattr(decisions, role) is None:
        raise fa.InputError(
            f"An aif360 dataset cannot do without labels, and this table has no {role} column."
        )
    decisions = with_known_group(decisions.expanded())
    favoured = _complete(role, fa.require_column(decisions, role))
    if isinstance(decisions.origin, DatasetOrigin):
        origin, frame = decisions.origin, decisions.to_frame().reset_index(drop=True)
    else:
        origin, frame = _encode(decisions)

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
