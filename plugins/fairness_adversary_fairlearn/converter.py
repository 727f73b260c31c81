"""Between fairlearn's arrays and one table. Like fairlearn, this matches rows by position."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary_fairlearn.functions import adopt, weights_matter
from fairness_adversary_fairlearn.predictions import Predictions

_OUTCOMES = {"decision": "y_pred", "truth": "y_true", "score": "y_score"}
_GROUP_PREFIX, _FEATURE_PREFIX = "sensitive_feature_", "x"
_KEYS = ("y_true", "y_pred", "sensitive_features")
_DESIGN_KEYS = {"sample_weight": "weight", "control_features": "within"}
#: With one of these, the user has said what y_pred holds.
_READINGS = ("threshold", "favorable", "decision_kind")


@dataclass(frozen=True)
class Fairlearn:
    """fairlearn's dataset bunches, and its y_true, y_pred and sensitive_features."""

    def accepts(self, data: Any) -> bool:
        if isinstance(data, Mapping):
            return _is_bunch(data) or {"y_pred", "sensitive_features"} <= data.keys()
        if not isinstance(data, tuple) or len(data) not in (2, 3):
            return False
        if len(data) == 2:  # From `return_X_y=True`.
            return getattr(data[0], "ndim", None) == 2 and _is_array(data[1])
        return all(values is None or _is_array(values) for values in data)

    def to_decisions(self, data: Any, **roles: Any) -> fa.Decisions:
        keyed = data if isinstance(data, Mapping) and not _is_bunch(data) else {}
        for key, role in _DESIGN_KEYS.items():
            values = roles.pop(key, keyed.get(key))
            if values is not None and (role != "weight" or weights_matter(values)):
                roles.setdefault(role, values)
        if _is_bunch(data):
            return _read_dataset(data["data"], data["target"], data.get("feature_names"), roles)
        if not isinstance(data, Mapping):
            if len(data) == 2:
                return _read_dataset(data[0], data[1], None, roles)
            data = dict(zip(_KEYS, data, strict=True))
        known = (*_KEYS, *_DESIGN_KEYS)
        if unknown := [repr(key) for key in data if key not in known and data[key] is not None]:
            raise fa.InputError(f"Cannot use {', '.join(unknown)}; give only {', '.join(known)}.")
        return _read_arrays(data.get("y_true"), data["y_pred"], data["sensitive_features"], roles)

    def from_decisions(self, decisions: fa.Decisions) -> dict[str, Any]:
        return _write_arrays(decisions)

    def to_metric(self, function: Any) -> Any:
        return adopt(function)


def _is_bunch(data: Any) -> bool:
    return type(data).__name__ == "Bunch" and {"data", "target"} <= data.keys()


def _is_array(values: Any) -> bool:
    return hasattr(values, "shape") or isinstance(values, list | dict)


def _read_arrays(
    y_true: Any, y_pred: Any, sensitive_features: Any, roles: dict[str, Any]
) -> fa.Decisions:
    if y_true is not None and pd.isna(np.asarray(y_true)).all():
        y_true = None
    groups = _as_table(sensitive_features, _GROUP_PREFIX)
    given = {"group": list(groups), "decision": y_pred, "truth": y_true}
    if not roles.keys().isdisjoint({"decision", "score"}):
        return _read(groups, given | roles)
    if roles.keys().isdisjoint(_READINGS) and _are_scores(y_pred, y_true):
        given |= {"decision": None, "score": y_pred}
    return replace(_read(groups, given | roles), origin=Predictions())


def _read_dataset(features: Any, target: Any, names: Any, roles: dict[str, Any]) -> fa.Decisions:
    """The target holds the decisions, unless others are given: then it holds the truth."""
    table = _as_table(features, _FEATURE_PREFIX)
    if names is not None and isinstance(features, np.ndarray):
        table.columns = list(map(str, names))
    if roles.get("group") is None:
        raise fa.InputError(
            "A fairlearn dataset does not say which column is the group. Name it with "
            f"to_decisions(data, group=...). The columns: {', '.join(table)}."
        )
    name = str(getattr(target, "name", None) or "target")
    if any(isinstance(value, str) and value == name for value in map(roles.get, _OUTCOMES)):
        return _read(_joined(table, _as_column(target, name)), {"decision": None} | roles)
    return _read(table, {"truth" if "decision" in roles else "decision": target} | roles)


def _write_arrays(decisions: fa.Decisions) -> dict[str, Any]:
    """Keywords for fairlearn's metrics, without the rows of unknown group.

    Yes and no are 1 and 0, since fairlearn finds no gap in most other labels. An
    unknown truth is NaN, on which the metrics that need the truth raise an error.
    """
    decisions = decisions.expanded()
    decisions = decisions.take(np.flatnonzero(decisions.group >= 0))
    frame = decisions.to_frame().set_axis(decisions.frame.columns, axis="columns")
    frame = frame.reset_index(drop=True)
    for name, (codes, labels) in decisions.attributes.items():
        if frame[name].nunique() != len(np.unique(codes)):  # One group is spelt in several ways.
            frame[name] = np.array(labels)[codes]
    truth, design = _labels(decisions, "truth"), {}
    if decisions.weight is not None:
        design["sample_weight"] = np.array(decisions.weight)
    if decisions.stratum is not None:
        design["control_features"] = np.array(decisions.stratum_names)[decisions.stratum]
    return {
        "y_true": np.full(len(decisions), np.nan) if truth is None else truth,
        "y_pred": _labels(decisions, "decision"),
        "sensitive_features": frame[list(decisions.roles.group)].squeeze("columns"),
        **design,
    }


def _labels(decisions: fa.Decisions, role: str) -> Any:
    name = "value" if role == "decision" else "true_value"
    values = getattr(decisions, role if decisions.kind == "yes_no" else name)
    if values is None:
        return None
    if decisions.kind != "class":
        return values.astype(float if decisions.kind == "amount" or np.isnan(values).any() else int)
    classes = pd.Series(decisions.class_names)
    classes = classes.astype(int) if classes.str.fullmatch(r"-?[0-9]+").all() else classes
    return classes.reindex(values).to_numpy()


def _read(table: pd.DataFrame, roles: dict[str, Any]) -> fa.Decisions:
    """Each role is the name of a column, or an array that joins the table."""
    for role, name in (_OUTCOMES | {"weight": "sample_weight"}).items():
        if not isinstance(roles.get(role), str | None):
            table, roles[role] = _joined(table, _as_column(roles[role], name)), name
    for role, prefix in (("group", _GROUP_PREFIX), ("within", "control_feature_")):
        if _holds_rows(roles.get(role), table):
            columns = _as_table(roles[role], prefix)
            table, roles[role] = _joined(table, columns), list(columns)
    if _holds_rows(roles.get("features"), table):
        table = _joined(table, _as_table(roles.pop("features"), _FEATURE_PREFIX))
    if roles.keys().isdisjoint({*_READINGS, "truth_favorable", "unknown"}):
        roles |= _kind_of_truth(table.get(roles.get("truth")), table.get(roles.get("decision")))
    return fa.Decisions.from_frame(table, **roles)


def _kind_of_truth(truth: pd.Series | None, decision: pd.Series | None) -> dict[str, str]:
    """Two predicted values are not yes and no if the truth has more."""
    if truth is None or decision is None or not decision.nunique() <= 2 < truth.nunique():
        return {}
    if decision.dtype.kind == "b":
        return {}
    return {"decision_kind": "amount" if truth.dtype.kind in "iuf" else "class"}


def _are_scores(y_pred: Any, y_true: Any) -> bool:
    """Fractions are scores beside a truth of two labels, or with no truth if from 0 to 1."""
    values = np.asarray(y_pred)
    if values.dtype.kind != "f" or not (values % 1 > 0).any():
        return False
    if y_true is None:
        return not ((values < 0) | (values > 1)).any()
    return bool(pd.Series(np.ravel(y_true)).nunique() <= 2)


def _holds_rows(value: Any, table: pd.DataFrame) -> bool:
    """Is this data, as opposed to the names of columns?"""
    if isinstance(value, list | tuple | pd.Index):
        are_names = all(isinstance(item, str) and item in table for item in value)
        return len(value) == len(table) and not are_names
    return isinstance(value, Mapping) or hasattr(value, "shape")


def _as_table(values: Any, prefix: str) -> pd.DataFrame:
    """Columns without a name are numbered after the prefix."""
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    try:
        table = pd.DataFrame(values).reset_index(drop=True)
    except (TypeError, ValueError) as error:
        raise fa.InputError(f"Cannot read a {type(values).__name__} as columns: {error}") from error
    table.columns = [
        name if isinstance(name, str) and name else f"{prefix}{position}"
        for position, name in enumerate(table)
    ]
    return table


def _as_column(values: Any, name: str) -> pd.DataFrame:
    table = _as_table(values, name)
    if table.shape[1] != 1:
        raise fa.InputError(f"{name} must be one column; got {table.shape[1]}.")
    return table.set_axis([name], axis="columns")


def _joined(table: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    """A column that both hold, such as a sensitive feature among the features, is kept once."""
    if len(more) != len(table):
        listed = ", ".join(more)
        raise fa.InputError(f"There are {len(more):,} rows of {listed}, and {len(table):,} others.")
    shared = [name for name in more if name in table]
    for name in shared:
        if not more[name].astype(object).equals(table[name].astype(object)):
            raise fa.InputError(f"Two different columns are called {name!r}. Rename one.")
    return pd.concat([table, more.drop(columns=shared)], axis="columns")
