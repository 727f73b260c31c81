"""The converter. It recognises data by its shape, and loads pandas only to convert."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import fairness_adversary as fa
from fairness_adversary_fairlearn.functions import adopt
from fairness_adversary_fairlearn.weights import weights_matter

_KEYS = ("y_true", "y_pred", "sensitive_features")
_DESIGN_KEYS = {"sample_weight": "weight", "control_features": "within"}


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
        from fairness_adversary_fairlearn.tables import read_arrays, read_dataset

        keyed = data if isinstance(data, Mapping) and not _is_bunch(data) else {}
        for key, role in _DESIGN_KEYS.items():
            values = roles.pop(key, keyed.get(key))
            if values is not None and (role != "weight" or weights_matter(values)):
                roles.setdefault(role, values)
        if _is_bunch(data):
            return read_dataset(data["data"], data["target"], data.get("feature_names"), roles)
        if not isinstance(data, Mapping):
            if len(data) == 2:
                return read_dataset(data[0], data[1], None, roles)
            data = dict(zip(_KEYS, data, strict=True))
        known = (*_KEYS, *_DESIGN_KEYS)
        if unknown := [repr(key) for key in data if key not in known and data[key] is not None]:
            raise fa.InputError(f"Cannot use {', '.join(unknown)}; give only {', '.join(known)}.")
        return read_arrays(data.get("y_true"), data["y_pred"], data["sensitive_features"], roles)

    def from_decisions(self, decisions: fa.Decisions) -> dict[str, Any]:
        from fairness_adversary_fairlearn.tables import write_arrays

        return write_arrays(decisions)

    def to_metric(self, function: Any) -> Any:
        return adopt(function)


def _is_bunch(data: Any) -> bool:
    return type(data).__name__ == "Bunch" and {"data", "target"} <= data.keys()


def _is_array(values: Any) -> bool:
    return hasattr(values, "shape") or isinstance(values, list | dict)
