"""Converts a dataset, a pair of them or a metric object. aif360 is imported only to build one."""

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
    Sides,
    codes_of,
    common_weight,
    is_instance,
    is_tuple,
    with_known_group,
)
from fairness_adversary_aif360.functions import adopt
from fairness_adversary_aif360.labels import CLASSES, Labelling
from fairness_adversary_aif360.sides import sides_of

#: The rest of the metadata holds the whole table, and every dataset that it was made from.
_METADATA = ("label_maps", "protected_attribute_maps")
_SHARED_BY_A_PAIR = (
    *("instance_names", "protected_attribute_names", "protected_attributes"),
    *("favorable_label", "unfavorable_label", "instance_weights"),
)
_MAPS = "protected_attribute_maps"


@dataclass(frozen=True)
class Datasets:
    """aif360's datasets, labelled with the decisions, and the metric objects that hold them."""

    def accepts(self, data: Any) -> bool:
        is_pair = is_tuple(data, 2) and all(map(_is_dataset, data))
        return is_pair or _is_dataset(data) or _is_metric(data)

    def to_decisions(self, data: Any, **roles: Any) -> fa.Decisions:
        sides = None
        if _is_metric(data):
            sides, prediction = sides_of(data), getattr(data, "classified_dataset", None)
            data = data.dataset if prediction is None else (data.dataset, prediction)
        if not _is_dataset(data):
            data, roles = data[0], _predicted(*data, roles=roles) | roles
        return _read_dataset(data, roles, sides)

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        return _build_dataset(decisions, "decision")

    def to_metric(self, function: Any) -> Any:
        return adopt(function)

    def expected_by(self, annotation: str, is_source: bool) -> bool:
        names = ("aif360", "StandardDataset", *CLASSES)
        return any(n in annotation for n in names) or (is_source and "DataFrame" not in annotation)


@dataclass(frozen=True)
class DatasetPairs(Datasets):
    """The (truth, prediction) datasets that aif360's ClassificationMetric takes."""

    def from_decisions(self, decisions: fa.Decisions) -> Any:
        return _build_dataset(decisions, "truth"), _build_dataset(decisions, "decision")


def _is_dataset(data: Any) -> bool:
    return is_instance(data, "aif360.datasets", "StructuredDataset")


def _is_metric(data: Any) -> bool:
    return is_instance(data, "aif360.metrics", "DatasetMetric")


def _predicted(truth: Any, prediction: Any, *, roles: dict[str, Any]) -> dict[str, Any]:
    """The roles that the second dataset of a pair supplies."""
    is_scaled = Labelling.of(prediction).is_scaled
    for name in _SHARED_BY_A_PAIR:
        ours, theirs = getattr(truth, name, ()), getattr(prediction, name, ())
        are_idle = name == "instance_weights" and common_weight(ours) and common_weight(theirs)
        if not are_idle and not np.array_equal(ours, theirs):
            raise fa.InputError(
                f"The truth and the prediction differ in their {name}. They must hold the same "
                "rows in the same order, and differ only in labels and scores."
            )
    if is_scaled and not _first_table(truth).equals(_first_table(prediction)):
        raise fa.InputError(
            "aif360 scaled each RegressionDataset by its own range, so their labels cannot be "
            "compared. Make the prediction a copy() of the truth, and assign its labels."
        )
    if roles.get("decision", True) is None:
        return {}
    return {"decision": prediction.labels, "score": _scores(prediction, truth.labels)}


def _first_table(dataset: Any) -> Any:
    """The table that was scaled for this dataset, or for the one that it descends from."""
    seen = set()  # A transformer that works in place makes a dataset its own parent.
    while id(dataset) not in seen and (previous := dataset.metadata.get("previous")):
        seen.add(id(dataset))
        dataset = previous[0]
    return dataset.metadata.get("params", {}).get("df", pd.DataFrame())


def _read_dataset(dataset: Any, roles: dict[str, Any], sides: Sides | None) -> fa.Decisions:
    """The labels are the decisions, unless others are given: then they are the truth."""
    labelling = Labelling.of(dataset, roles.pop("label_range", None))
    weight = common_weight(dataset.instance_weights)
    if labelling.is_scaled and not dataset.instance_weights.any():
        weight = 1.0  # Equal weights were scaled to 0.
    position = _label_position(dataset, roles)
    attributes = dataset.protected_attribute_names
    columns = Columns(len(dataset.labels))
    for name, codes in zip(attributes, dataset.protected_attributes.T, strict=True):
        columns.add(name, codes)
    features = _add_features(columns, dataset)
    own = [
        columns.add(name, labelling.unscaled(values), ignored=True)
        for name, values in zip(dataset.label_names, dataset.labels.T, strict=True)
    ]
    label = own[position]
    names_column = columns.add("instance name", dataset.instance_names, ignored=True)

    for role in ("decision", "truth"):
        if not isinstance(roles.get(role), str | None):
            roles[role] = labelling.unscaled(roles[role])
    decision = roles.get("decision", label)
    relabelled = not (isinstance(decision, str) and decision == label)
    defaults = {
        "group": list(attributes),
        "decision": label,
        "truth": label if relabelled else None,
        "score": None
        if decision is None
        else _scores(dataset, _first_table(dataset).get(label, ())),
        "weight": dataset.instance_weights if weight is None else None,
    }
    notes = [*labelling.notes(is_weighted=weight is None and "weight" not in roles)]
    roles = columns.add_roles(defaults | roles)
    origin = DatasetOrigin(
        features=features,
        label_name=dataset.label_names[position],
        labels_are_truth=roles["truth"] == label,
        labelling=labelling,
        sides=sides,
        privileged=_by_attribute(attributes, dataset.privileged_protected_attributes),
        unprivileged=_by_attribute(attributes, dataset.unprivileged_protected_attributes),
        names_column=names_column,
        weight=weight or 1.0,
        metadata={key: dataset.metadata[key] for key in _METADATA if key in dataset.metadata},
    )
    roles = _reading(columns, roles, label, labelling) | roles
    roles |= _favorable(columns, roles, label, labelling)
    labels = _group_labels(dataset)
    if roles.get("keep_groups") is not None:
        roles["keep_groups"] = _as_codes(roles["keep_groups"], labels)
    decisions = columns.to_decisions(roles)
    return _labelled(replace(decisions, origin=origin, notes=(*decisions.notes, *notes)), labels)


def _label_position(dataset: Any, roles: dict[str, Any]) -> int:
    """A StructuredDataset may have several columns of labels."""
    names = dataset.label_names
    named = [name for name in map(roles.get, ("decision", "truth")) if isinstance(name, str)]
    chosen = [names.index(name) for name in named if name in names]
    if len(names) > 1 and not chosen:
        raise fa.InputError(
            f"The dataset has the labels {', '.join(map(repr, names))}. Name one with "
            "to_decisions(data, decision=...)."
        )
    if len(names) > 1:
        roles.setdefault("score", None)
    return int(chosen[0]) if chosen else 0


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


def _reading(
    columns: Columns, roles: dict[str, Any], label: str, labelling: Labelling
) -> dict[str, Any]:
    """Labels of no stated meaning are amounts if they were scaled, or are more than two."""
    is_open = not labelling.favorable and roles.keys().isdisjoint({"favorable", "threshold"})
    are_amounts = labelling.is_scaled or len(columns.labels(label)) > 2
    is_used = label in (roles["decision"], roles["truth"]) and "truth_favorable" not in roles
    return {"decision_kind": "amount"} if is_open and are_amounts and is_used else {}


def _favorable(
    columns: Columns, roles: dict[str, Any], label: str, labelling: Labelling
) -> dict[str, Any]:
    """The dataset's favourable labels, for each role that is coded like its labels."""
    if roles.get("decision_kind") in ("amount", "class"):
        return {}
    return {
        keyword: labelling.implied(
            keyword, columns.labels(roles[role]), roles.get(keyword), is_own=roles[role] == label
        )
        for role, keyword in (("decision", "favorable"), ("truth", "truth_favorable"))
    }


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


def _scores(dataset: Any, earlier: Any) -> Any:
    """aif360 fills in absent scores with the labels, and leaves them when the labels change."""
    labelling = Labelling.of(dataset)
    fillers = np.concatenate(
        [(0, 1), *labelling.sides, np.ravel(dataset.labels), np.ravel(earlier)]
    )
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
    if isinstance(decisions.origin, DatasetOrigin):
        origin, frame = decisions.origin, decisions.to_frame().reset_index(drop=True)
    else:
        fa.require_column(decisions, role)  # It refuses amounts and classes.
        origin, frame = _encode(decisions)

    labelling = origin.labelling
    labels = _complete(role, labelling.labels_of(decisions, role))
    scores = np.isin(labels, labelling.favorable) if labelling.favorable else labels
    scores = decisions.score if role == "decision" and decisions.score is not None else scores
    protected = {name: _complete(name, frame[name]) for name in origin.privileged}
    names = frame[origin.names_column] if origin.names_column else decisions.source_rows
    # The labels come later, so that the two datasets of a pair are made from equal tables.
    placeholder = {origin.label_name: (*labelling.favorable, 0.0)[0]}
    with _globals_untouched():
        dataset = labelling.dataset(
            df=pd.DataFrame(protected | placeholder, index=np.asarray(names)),
            label_names=[origin.label_name],
            protected_attribute_names=list(protected),
            privileged_protected_attributes=list(map(np.array, origin.privileged.values())),
            unprivileged_protected_attributes=list(map(np.array, origin.unprivileged.values())),
            metadata=deepcopy(dict(origin.metadata)),
        )
    dataset.labels = labels[:, None]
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
        labelling=Labelling(),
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
