from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairness_adversary.errors import InputError
from fairness_adversary.tables import Source, read_table


@dataclass(frozen=True)
class Roles:
    group: tuple[str, ...]
    decision: str | None = None
    truth: str | None = None
    score: str | None = None
    favorable: tuple[str, ...] = ()
    truth_favorable: tuple[str, ...] = ()
    threshold: float | None = None


@dataclass(frozen=True)
class Column:
    name: str
    use: str
    reason: str = ""


def _many(value):
    return () if value is None else tuple(value) if isinstance(value, list | tuple) else (value,)


def _favoured(cells, values):
    wanted = [str(v).lower() for v in _many(values)] or ["1", "1.0", "true"]
    return cells.astype(str).str.lower().isin(wanted).to_numpy()


def _typed(cells):
    try:
        return pd.to_numeric(cells).astype(float)
    except (ValueError, TypeError):
        return cells.astype("category")


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    frame: pd.DataFrame
    roles: Roles
    group: Any
    group_names: tuple[str, ...]
    decision: Any
    truth: Any
    score: Any
    source_rows: Any
    source: Source | None = None
    origin: object = None
    notes: tuple[str, ...] = ()
    _features: Any = None

    @classmethod
    def from_frame(
        cls,
        frame,
        *,
        group,
        decision,
        favorable=None,
        truth=None,
        truth_favorable=None,
        score=None,
        features=None,
        ignore=None,
        keep_groups=None,
        threshold=None,
    ):
        group = _many(group)
        for name in (*group, decision, truth, score):
            if name is not None and name not in frame:
                raise InputError(f"There is no column {name!r}.")
        labels = frame[group[0]].astype(str)
        for name in group[1:]:
            labels = labels + " & " + frame[name].astype(str)
        rows = (
            np.flatnonzero(labels.isin(_many(keep_groups)))
            if keep_groups
            else np.arange(len(frame))
        )
        frame = frame.iloc[rows].reset_index(drop=True)
        codes, names = pd.factorize(labels.iloc[rows], sort=True)
        taken = (*group, decision, truth, score, *_many(ignore))
        used = _many(features) or [c for c in frame if c not in taken]
        return cls(
            frame,
            Roles(group, decision, truth, score, tuple(map(str, _many(favorable)))),
            codes,
            tuple(names),
            None if decision is None else _favoured(frame[decision], favorable),
            None if truth is None else _favoured(frame[truth], truth_favorable).astype(float),
            None if score is None else frame[score].astype(float).to_numpy(),
            rows,
            _features=pd.DataFrame({c: _typed(frame[c]) for c in used}, index=frame.index),
        )

    @classmethod
    def from_arrays(cls, *, group, decision, truth=None, score=None, features=None, **labels):
        given = {"group": group, "decision": decision, "truth": truth, "score": score}
        frame = pd.DataFrame({k: np.asarray(v) for k, v in given.items() if v is not None})
        if features is not None:
            frame = frame.join(pd.DataFrame(features).reset_index(drop=True).rename(columns=str))
        return cls.from_frame(frame, **{k: k if k in frame else None for k in given}, **labels)

    def __len__(self):
        return len(self.group)

    @property
    def features(self):
        return self._features

    feature_notes = ()

    @property
    def role_columns(self):
        return tuple(Column(name, "group") for name in self.roles.group)

    @property
    def columns(self):
        return self.role_columns + tuple(
            Column(n, "number" if c.dtype == float else "category")
            for n, c in self.features.items()
        )

    @cached_property
    def _encoded(self):
        blocks, names = [], []
        group = pd.Series(pd.Categorical.from_codes(self.group, self.group_names))
        for name, cells in [*self.features.items(), (self.roles.group[0], group)]:
            if cells.dtype == float:
                block = (
                    ((cells - cells.mean()) / (cells.std(ddof=0) or 1))
                    .fillna(0)
                    .to_numpy()[:, None]
                )
            else:
                block = pd.get_dummies(cells).to_numpy(float)
                if block.shape[1] == 2:
                    block = block[:, 1:] * 2**0.5
            blocks.append(block)
            names += [name] * block.shape[1]
        return np.ascontiguousarray(np.hstack(blocks)), tuple(names)

    @property
    def points(self):
        return self._encoded[0]

    @property
    def point_columns(self):
        return self._encoded[1]

    @property
    def attributes(self):
        pairs = {c: pd.factorize(self.frame[c].astype(str), sort=True) for c in self.roles.group}
        return {c: (codes, tuple(names)) for c, (codes, names) in pairs.items()}

    @property
    def fingerprint(self):
        return hashlib.sha256(self.group.tobytes()).hexdigest()

    def take(self, positions):
        arrays = ("group", "decision", "truth", "score", "source_rows")
        return replace(
            self,
            frame=self.frame.iloc[positions].reset_index(drop=True),
            _features=self.features.iloc[positions].reset_index(drop=True),
            **{a: getattr(self, a)[positions] for a in arrays if getattr(self, a) is not None},
        )

    def with_groups_from(self, permutation):
        moved = {c: self.frame[c].array[permutation] for c in self.roles.group}
        return replace(self, frame=self.frame.assign(**moved), group=self.group[permutation])

    def without_decisions(self):
        frame = self.frame.drop(columns=[c for c in (self.roles.decision, self.roles.score) if c])
        roles = replace(self.roles, decision=None, score=None)
        return replace(self, frame=frame, roles=roles, decision=None, score=None)

    def with_decisions(self, decision):
        return replace(self, decision=np.asarray(decision, bool))

    def to_frame(self):
        frame = self.frame.copy()
        for name in frame if self.source else ():
            try:
                frame[name] = pd.to_numeric(frame[name])
            except ValueError:
                continue
        return frame


def read_decisions(path, *, decision_optional=False, **roles):
    frame, source = read_table(path)
    for role in ("decision", "truth", "score") if decision_optional else ():
        if roles.get(role) not in frame:
            roles[role] = None
    return replace(Decisions.from_frame(frame, **roles), source=source)


def align(benchmark, reference):
    names = tuple(sorted({*benchmark.group_names, *reference.group_names}))
    shared = [c for c in benchmark.features if c in reference.features]
    features = pd.concat(
        [benchmark.features[shared], reference.features[shared]], ignore_index=True
    )
    features = features.apply(lambda c: c if c.dtype == float else c.astype("category"))
    pair = [
        replace(
            t,
            group=np.array([*map(names.index, t.group_names), -1])[t.group],
            group_names=names,
            _features=features.iloc[rows].reset_index(drop=True),
        )
        for t, rows in (
            (benchmark, slice(len(benchmark))),
            (reference, slice(len(benchmark), None)),
        )
    ]
    points, columns = replace(
        pair[0], group=np.r_[pair[0].group, pair[1].group], _features=features
    )._encoded
    pair[0].__dict__["_encoded"] = points[: len(benchmark)], columns
    pair[1].__dict__["_encoded"] = points[len(benchmark) :], columns
    return pair[0], pair[1]


def match_rows(benchmark, reference):
    both = pd.concat([t.features.assign(_group=t.group) for t in (benchmark, reference)])
    keys = pd.util.hash_pandas_object(both, index=False).to_numpy()
    left, right = (
        pd.MultiIndex.from_arrays([k, pd.Series(k).groupby(k).cumcount()])
        for k in np.split(keys, [len(benchmark)])
    )
    return right.get_indexer(left)
