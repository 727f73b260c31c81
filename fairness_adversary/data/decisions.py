"""The table that every verb and plugin works on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairness_adversary.data.arrays import Bools, Floats, Ints, read_only
from fairness_adversary.data.contents import Contents, Reading, commonest_row
from fairness_adversary.data.design import as_ids
from fairness_adversary.data.frames import join_arrays
from fairness_adversary.data.groups import JOINER, group_key, relabelled
from fairness_adversary.data.interpret import interpret
from fairness_adversary.data.labels import spell
from fairness_adversary.data.leaks import restatement_notes
from fairness_adversary.data.points import Encoding, describe_levels
from fairness_adversary.data.request import Request, with_request_keywords
from fairness_adversary.data.roles import DESIGN_ROLES, Column, Roles, role_columns
from fairness_adversary.errors import InputError
from fairness_adversary.tables import Source
from fairness_adversary.tables.cells import as_strings
from fairness_adversary.tables.limits import check_shape
from fairness_adversary.wording import counted

_ROW_ARRAYS = (
    "group",
    "decision",
    "truth",
    "score",
    "source_rows",
    "count",
    "unit",
    "weight",
    "stratum",
)
_FINGERPRINT_ROWS = 50_000
_UNREAD = Contents.of(pd.DataFrame(), Roles(()), Reading())


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """A table of decisions about people, with the role of each column settled.

    Make one with `from_frame`, `from_arrays` or `read_decisions`. Arrays have one entry for each
    row and are read-only.
    """

    frame: pd.DataFrame
    """The cells exactly as they came: all text, if from CSV."""
    roles: Roles
    """The name of the column that has each role, such as `roles.decision`."""
    group: Ints
    """Positions in `group_names`, or -1 for unknown."""
    group_names: tuple[str, ...]
    """The groups. With several group columns, their intersections."""
    decision: Bools | None
    """True for favourable."""
    truth: Floats | None
    """1 for favourable, 0 for not, NaN for unknown."""
    score: Floats | None
    """The model's score, NaN for unknown."""
    source_rows: Ints
    """The position of each row in the user's table."""
    source: Source | None = None
    """The file that the table was read from, with its checksum. None for data passed in Python."""
    origin: Any = None
    """Whatever a toolkit's plugin needs to rebuild its own dataset."""
    notes: tuple[str, ...] = ()
    """What reading merged, assumed or left out, in plain sentences."""
    count: Ints | None = field(default=None, kw_only=True)
    """How many rows each line stands for, at least 1. None if each is one row."""
    unit: Ints | None = field(default=None, kw_only=True)
    """A code for the person that each row is about. A subset keeps its parent's codes."""
    weight: Floats | None = field(default=None, kw_only=True)
    """Each row's sampling weight."""
    stratum: Ints | None = field(default=None, kw_only=True)
    """Positions in `stratum_names`."""
    stratum_names: tuple[str, ...] = field(default=(), kw_only=True)
    """The strata: sets of rows that are compared only with each other."""
    undecided: Mapping[str | None, int] = field(default_factory=dict, kw_only=True)
    """The rows left out for lack of a decision, by the name of their group (None if unknown)."""
    undecided_weight: Mapping[str | None, float] = field(default_factory=dict, kw_only=True)
    """The summed weight of those rows, if the table has weights."""
    #: The table as it is handed over, if that also holds the undecided rows.
    _whole: "Decisions | None" = field(default=None, kw_only=True)
    _contents: Contents = field(default=_UNREAD, kw_only=True)

    def __post_init__(self) -> None:
        for name in _ROW_ARRAYS:
            if (array := getattr(self, name)) is not None:
                array = read_only(np.asarray(array))
                if array.shape != (len(self.frame),):
                    raise InputError(f"{name} has shape {array.shape} for {len(self.frame)} rows.")
                object.__setattr__(self, name, array)
        # `dataclasses.replace` hands on the contents, which may then describe another table.
        if self._contents.frame is not self.frame or self._contents.roles != self.roles:
            contents = Contents.of(self.frame, self.roles, self._contents.reading)
            object.__setattr__(self, "_contents", contents)

    @classmethod
    @with_request_keywords
    def from_frame(cls, frame: Any, **keywords: Any) -> Self:
        """Read a table whose columns have names.

        Parameters
        ----------
        frame
            A pandas or polars DataFrame, or a two-dimensional or structured NumPy array.
        """
        return cls._read(frame, Request(**keywords))

    @classmethod
    @with_request_keywords
    def from_arrays(cls, **keywords: Any) -> Self:
        """Read arrays, lists or Series, each given in place of a column's name."""
        request = Request(**keywords)
        single = ("decision", "truth", "score", *DESIGN_ROLES[:-1])
        roles = ("group", *single, "within", "features")
        frame, names = join_arrays({role: getattr(request, role) for role in roles})
        columns = {role: found[0] if role in single else found for role, found in names.items()}
        return cls.from_frame(frame, **keywords | columns)

    @classmethod
    def _read(cls, frame: Any, request: Request, source: Source | None = None) -> Self:
        table = cls(**interpret(frame, request, source))
        # Units and weights are worked with row by row.
        return table if table.unit is None and table.weight is None else table.expanded()

    def __len__(self) -> int:
        return len(self.group)

    def __repr__(self) -> str:
        return (
            f"<Decisions: {counted(len(self), 'row')}, {counted(len(self.group_names), 'group')} "
            f"of {JOINER.join(self.roles.group)!r}, decision {self.roles.decision!r}>"
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays are writable again.
        for name, value in state.items():
            self.__dict__[name] = read_only(value) if isinstance(value, np.ndarray) else value

    @property
    def n_rows(self) -> int:
        """The rows that the table stands for. Without counts, this is its length."""
        return len(self) if self.count is None else int(self.count.sum())

    @cached_property
    def ids(self) -> pd.Series | None:
        """Each row's id, as text."""
        return None if self.roles.id is None else as_ids(self.frame[self.roles.id])

    @property
    def warnings(self) -> tuple[str, ...]:
        """Signs that the lines are not one person each. They belong in a headline."""
        return self._contents.suspicions.get().warnings

    @cached_property
    def features(self) -> pd.DataFrame:
        """Each feature as float64 (NaN for missing), or as a Categorical of canonical labels."""
        values = self._contents.features.get().values
        return pd.DataFrame(dict(values), index=self.frame.index, copy=False)

    @property
    def role_columns(self) -> tuple[Column, ...]:
        """How the columns with a role are used. This does not read the features."""
        return role_columns(self.roles)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """How each column is used, in the table's order."""
        features = self._contents.features.get()
        uses = {column.name: column for column in self.role_columns}
        for name, column in features.columns.items():
            if isinstance(values := features.values.get(name), pd.Categorical):
                column = replace(column, reason=describe_levels(values))
            uses.setdefault(column.name, column)
        # Once the counts are expanded, their column has no role, and is still no feature.
        return tuple(uses.get(name) or Column(name, "count") for name in self.frame)

    @cached_property
    def feature_notes(self) -> tuple[str, ...]:
        """What reading the features merged or set aside, and warnings about them."""
        features = self._contents.features.get()
        leaks = () if self.decision is None else restatement_notes(features, self.decision)
        return (*features.notes, *leaks)

    @cached_property
    def points(self) -> Floats:
        """The rows as `(n, d)` points: standardised numbers, one-hot categories, then the group."""
        return self._encoding.apply(self._contents.features.get(), self.group)

    @property
    def point_columns(self) -> tuple[str, ...]:
        """The column behind each coordinate of `points`."""
        return self._encoding.columns()

    @cached_property
    def _encoding(self) -> Encoding:
        if self._contents.shared_encoding is not None:
            shared = self._contents.shared_encoding.get()
            if shared.group_names == self.group_names:
                return shared
        features = self._contents.features.get()
        return Encoding.fit([features], [self.group], self.roles.group, self.group_names)

    @property
    def attributes(self) -> Mapping[str, tuple[Ints, tuple[str, ...]]]:
        """Codes (-1 for unknown) and names for each group column on its own."""
        if len(self.roles.group) == 1:
            return {self.roles.group[0]: (self.group, self.group_names)}
        shown = self._contents.reading.group_labels
        return {
            name: (read_only(a.codes), tuple(relabelled(n, [name], shown) for n in a.names))
            for name, a in self._contents.attributes.get().items()
        }

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the roles, their values in every row, the file, and the cells.

        Of a long table's other cells it covers 50,000 evenly spaced rows.
        """
        described = (
            self.roles,
            self.with_group_labels({}).group_names,
            list(self.frame),
            self.source and self.source.sha256,
        )
        digest = hashlib.sha256(repr(described).encode())
        if later := self.roles.later_roles:
            digest.update(repr(later).encode())
        # In their smallest form, or hashing would cost more than testing a rate does.
        arrays: list[Any] = [
            self.group.astype("<i2" if len(self.group_names) > 127 else "i1"),
            *(self.score, self.count, self.weight),
            *(codes.astype("<i4") for codes in (self.unit, self.stratum) if codes is not None),
        ]
        if self.decision is not None:
            arrays.append(np.packbits(self.decision))
        if self.truth is not None:
            arrays += [np.packbits(self.truth == value) for value in (0, 1)]
        for array in arrays:
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        for _, cells in self.frame.iloc[:: (len(self) - 1) // _FINGERPRINT_ROWS + 1 or 1].items():
            plain = cells if cells.dtype.kind in "biufmM" else as_strings(cells)
            digest.update(pd.util.hash_pandas_object(plain, index=False).to_numpy().data)
        return digest.hexdigest()

    def take(self, positions: ArrayLike) -> Self:
        """These rows in this order, with the same groups and types. Points are encoded afresh.

        Parameters
        ----------
        positions
            The rows' positions, counted from 0, or a boolean for each row.
        """
        rows = self._positions(positions)
        arrays = {name: getattr(self, name) for name in _ROW_ARRAYS}
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        return self._with(self._contents.take(rows), undecided={}, _whole=None, **taken)

    def expanded(self, counts: ArrayLike | None = None) -> Self:
        """A line for each row that the counts stand for. Other `counts` give a part of those.

        Parameters
        ----------
        counts
            How often to repeat each line. By default, its own `count`.
        """
        if self.count is None:
            return self
        repeats = self.count if counts is None else np.asarray(counts)
        check_shape(int(repeats.sum()), self.frame.shape[1])
        rows = self.take(np.arange(len(self)).repeat(repeats))
        undecided = self.undecided if counts is None else {}
        return rows._with(rows._contents.uncounted(rows.decision), count=None, undecided=undecided)

    def with_groups_from(self, permutation: ArrayLike) -> Self:
        """The same rows, where row `i` has the group of row `permutation[i]`.

        Parameters
        ----------
        permutation
            A position for each row.
        """
        order = self._positions(permutation)
        if len(order) != len(self):
            raise InputError(f"The permutation has {len(order):,} entries for {len(self):,} rows.")
        return self._with_cells_from("group", order)

    def with_group_labels(self, labels: Mapping[str, Mapping[Any, str]]) -> Self:
        """The same table, in which groups go by labels instead of the codes in their cells.

        Parameters
        ----------
        labels
            By group column, a label for each code, such as `{"sex": {0: "Female", 1: "Male"}}`.
            They replace any earlier labels, so `{}` brings back the codes.
        """
        old = self._contents.reading.group_labels
        new = {name: {spell(c): label for c, label in by.items()} for name, by in labels.items()}
        if new == old:
            return self
        codes = {name: {label: code for code, label in by.items()} for name, by in old.items()}

        def renamed(name: str) -> str:
            return relabelled(relabelled(name, self.roles.group, codes), self.roles.group, new)

        names = tuple(map(renamed, self.group_names))
        if len(set(map(group_key, names))) < len(names):
            raise InputError("Two groups would get one label. Give each code its own.")
        return self._with(
            replace(self._contents, reading=replace(self._contents.reading, group_labels=new)),
            group_names=names,
            undecided={name and renamed(name): rows for name, rows in self.undecided.items()},
            undecided_weight={n and renamed(n): sum_ for n, sum_ in self.undecided_weight.items()},
        )

    def with_outcomes_from(self, permutation: ArrayLike) -> Self:
        """The same rows, where row `i` has the decision, score and truth of `permutation[i]`.

        Parameters
        ----------
        permutation
            A position for each row.
        """
        table, order = self, self._positions(permutation)
        for role in ("decision", "truth", "score"):
            is_moved = role == "score" and self.roles.score == self.roles.decision
            if self.roles.columns_of(role) and not is_moved:
                table = table._with_cells_from(role, order)
        return table

    def with_undecided(self, positions: ArrayLike) -> Self:
        """The table with these decisions blank. Those rows leave the arrays, but not `cells`.

        Parameters
        ----------
        positions
            The rows, as positions or as one boolean for each.
        """
        donors = np.arange(len(self))
        donors[self._positions(positions)] = -1
        sizes = np.bincount(self.group[donors < 0] + 1, minlength=len(self.group_names) + 1)
        undecided = {n: int(k) for n, k in zip((None, *self.group_names), sizes, strict=True) if k}
        whole = self._with_cells_from("decision", donors)
        return replace(self.take(donors >= 0), undecided=undecided, _whole=whole)

    @property
    def cells(self) -> pd.DataFrame:
        """What a file of this table holds: `frame`, and any rows whose decision was blanked."""
        return self.frame if self._whole is None else self._whole.frame

    def without_decisions(self) -> Self:
        """The same rows without the decision and the score, which would give it away."""
        return self._with(self._contents.without_decisions(), decision=None, score=None)

    def with_decisions(self, decision: ArrayLike) -> Self:
        """The same rows with other decisions, True for favourable, in the frame too.

        Parameters
        ----------
        decision
            A boolean for each row.
        """
        favoured = np.array(decision)
        if favoured.shape != (len(self),) or not np.isin(favoured, (0, 1)).all():
            raise InputError(f"Decisions must be {len(self):,} booleans, True for favourable.")
        favoured = favoured.astype(bool)
        if self.decision is not None and np.isin(favoured, self.decision).all():
            return self.with_edits("decision", np.arange(len(self)), favoured)
        contents = self._contents.with_new_decisions(favoured)
        same_column = self.roles.score is not None and self.roles.score == self.roles.decision
        score = contents.frame[self.roles.score].to_numpy(float) if same_column else self.score
        return self._with(contents, decision=favoured, score=score)

    def with_edits(self, role: str, positions: ArrayLike, values: ArrayLike) -> Self:
        """The same rows, with new `values` of the "decision", "group" or "truth" in some.

        Values are coded as in that array. Each cell is spelt as this table most often spells its
        value, and one that becomes unknown is left blank.

        Parameters
        ----------
        role
            "decision", "group" or "truth".
        positions
            The positions of the rows to edit, or a boolean for each row.
        values
            A new value for each of those rows, or one for all.
        """
        rows, current = self._positions(positions), getattr(self, role, None)
        if role not in ("decision", "group", "truth") or not self.roles.columns_of(role):
            raise InputError(f"This table has no {role} to edit.")
        # As codes, where -1 is unknown.
        now, wanted = (np.nan_to_num(np.asarray(v, float), nan=-1) for v in (current, values))
        wanted = np.broadcast_to(wanted, rows.shape)
        donors, cells = np.arange(len(self)), self.frame[list(self.roles.columns_of(role))]
        for value in np.unique(wanted):
            holders = np.flatnonzero(now == value)
            if not len(holders) and (value != -1 or role == "decision"):
                raise InputError(f"No row has the {role} {value:g}, so it has no spelling here.")
            donor = -1 if value == -1 else holders[commonest_row(cells.iloc[holders])]
            donors[rows[(wanted == value) & (now[rows] != value)]] = donor
        return self._with_cells_from(role, donors)

    def _with_cells_from(self, role: str, donors: Ints) -> Self:
        """Row `i` gets this role's cells from row `donors[i]`, or blanks if that is -1."""
        arrays = {role: getattr(self, role)[donors]}
        if role != "decision":
            arrays[role] = np.where(donors < 0, -1 if role == "group" else np.nan, arrays[role])
        elif self.score is not None and self.roles.score == self.roles.decision:
            arrays["score"] = self.score[donors]
        return self._with(self._contents.with_cells_from(role, donors), **arrays)

    def to_frame(self) -> pd.DataFrame:
        """A copy for the user's own code. Clean columns of a text file are numbers or booleans."""
        if self._whole is not None:
            return self._whole.to_frame()
        natural = self._contents.natural
        frame = (self.frame if natural is None else natural.get()).copy()
        headers = self._contents.reading.headers
        return frame.rename(columns=headers) if headers else frame

    def _with(self, contents: Contents, **changes: Any) -> Self:
        return replace(
            self, frame=contents.frame, roles=contents.roles, _contents=contents, **changes
        )

    def _positions(self, positions: ArrayLike) -> Ints:
        rows = np.asarray(positions)
        if rows.dtype == bool and rows.shape == (len(self),):
            return np.flatnonzero(rows)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise InputError("Rows are chosen by a list of positions, or one boolean for each.")
        # A negative position is more often a "not found" than a count from the end.
        if rows.size and not 0 <= rows.min() <= rows.max() < len(self):
            raise InputError(f"Positions must lie between 0 and {len(self) - 1:,}.")
        return rows.astype(np.intp)
