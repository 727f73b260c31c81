"""The table that every verb and plugin works on."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fairness_adversary.data.arrays import Bools, Floats, Ints, read_only
from fairness_adversary.data.contents import Benchmark, Contents, Lazy, Reading, commonest_row
from fairness_adversary.data.decision_cells import median_of_each_row, threshold_at
from fairness_adversary.data.doubts import Doubt, on_strata
from fairness_adversary.data.features import Encoding, describe_levels, restatement_notes
from fairness_adversary.data.given_tables import join_arrays
from fairness_adversary.data.labels import JOINER, as_ids, canonical, group_keys, relabelled, spell
from fairness_adversary.data.options import (
    ROLES,
    FrameOptions,
    ReadingOptions,
    several,
    with_keywords_of,
)
from fairness_adversary.data.reading import TableReader, every_doubt
from fairness_adversary.data.roles import Column, DecisionKind, Roles, role_columns
from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import declared, flag
from fairness_adversary.tables import Source, read_table
from fairness_adversary.tables.cells import TEXT, as_strings
from fairness_adversary.tables.limits import check_shape
from fairness_adversary.tables.names import closest, listing, naming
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
    "value",
    "true_value",
)
#: Where amounts and classes are kept.
_VALUES = {"decision": "value", "truth": "true_value"}
_FINGERPRINT_ROWS = 50_000
_UNREAD = Contents.of(pd.DataFrame(), Roles(()), Reading(), Lazy.of(()))


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Decisions:
    """A table of decisions about people, with the role of each column settled.

    Make one with `from_frame`, `from_arrays` or `read_decisions`. Arrays have one entry for each
    row and are read-only.
    """

    roles: Roles
    """The name of the column that has each role, such as `roles.decision`."""
    group: Ints
    """Positions in `group_names`, or -1 for unknown."""
    group_names: tuple[str, ...]
    """The groups. With several group columns, their intersections."""
    decision: Bools | None
    """True for favourable. None for amounts and classes, and so is `truth`."""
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
    value: Floats | None = field(default=None, kw_only=True)
    """The decision as an amount, or as a position in `class_names`."""
    true_value: Floats | None = field(default=None, kw_only=True)
    """The truth in the same form, NaN for unknown."""
    class_names: tuple[str, ...] = field(default=(), kw_only=True)
    """The classes that the decision and the truth hold between them."""
    undecided: Mapping[str | None, int] = field(default_factory=dict, kw_only=True)
    """The rows left out for lack of a decision, by the name of their group (None if unknown)."""
    undecided_weight: Mapping[str | None, float] = field(default_factory=dict, kw_only=True)
    """The summed weight of those rows, if the table has weights."""
    #: The table as it is handed over, if that also holds the undecided rows.
    _whole: "Decisions | None" = field(default=None, kw_only=True)
    #: The user's own label for each row, unless that is its position.
    _index: pd.Index | None = field(default=None, kw_only=True)
    #: The user's table, with any rows that reading left out. None once rows or cells differ.
    _original: pd.DataFrame | None = field(default=None, kw_only=True)
    _contents: Contents = field(default=_UNREAD, kw_only=True)

    def __init__(self, frame: pd.DataFrame | None = None, **given: Any) -> None:
        # The frame is no field, so that `dataclasses.replace` does not make a subset's cells.
        state = self.__dict__
        for own in fields(self):
            default = own.default if own.default_factory is MISSING else own.default_factory()
            state[own.name] = given.pop(own.name, default)
        if wrong := [*given, *(name for name, value in state.items() if value is MISSING)]:
            raise TypeError(f"These fields of Decisions are unknown or missing: {listing(wrong)}.")
        contents = self._contents
        if contents.roles != self.roles or (frame is not None and frame is not contents.frame):
            frame = contents.frame if frame is None else frame
            state["_contents"] = Contents.of(frame, self.roles, contents.reading, contents.doubts)
            state["_original"] = None
        rows = len(self.group if frame is None else frame)
        for name in _ROW_ARRAYS:
            if state[name] is not None:
                state[name] = array = read_only(np.asarray(state[name]))
                if array.shape != (rows,):
                    raise InputError(f"{name} has shape {array.shape} for {rows} rows.")
        if self._index is not None and len(self._index) != rows:
            state["_index"] = None

    @property
    def frame(self) -> pd.DataFrame:
        """The cells exactly as they came: all text, if from CSV."""
        return self._contents.frame

    @classmethod
    @with_keywords_of(FrameOptions)
    def from_frame(
        cls, frame: Any, *, benchmark: "Decisions | None" = None, **keywords: Any
    ) -> Self:
        """Read a table whose columns have names.

        Parameters
        ----------
        frame
            A pandas or polars DataFrame, or a two-dimensional or structured NumPy array.
        benchmark
            The table is a reference for this benchmark, so it may lack some of the columns named.
        """
        beside = None if benchmark is None else benchmark._as_benchmark()
        return cls._read(frame, FrameOptions(**keywords), None, beside)

    @classmethod
    @with_keywords_of(FrameOptions)
    def from_arrays(cls, **keywords: Any) -> Self:
        """Read arrays, lists or Series, each given in place of a column's name."""
        options = FrameOptions(**keywords)
        frame, names = join_arrays({role: getattr(options, role) for role in (*ROLES, "features")})
        single = {name for name, role in ROLES.items() if not role.is_shared}
        columns = {role: found[0] if role in single else found for role, found in names.items()}
        return cls._read(frame, options.adding(columns), None, None)

    @classmethod
    def _read(
        cls, frame: Any, options: FrameOptions, source: Source | None, benchmark: Benchmark | None
    ) -> Self:
        reader = TableReader(frame, options, source, benchmark)
        table = cls(**reader.read())
        # Nested, so that pickling a subset works them out, and leaves this table behind.
        doubts: Any = Lazy(tuple, Lazy(every_doubt, table, reader.doubts, reader.numeric))
        table = table._with(replace(table._contents, doubts=doubts))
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
    def kind(self) -> DecisionKind:
        """Whether a decision is "yes_no", an "amount" or a "class"."""
        return self.roles.kind

    @property
    def options(self) -> FrameOptions | None:
        """The keywords with which the table was read."""
        return self._contents.reading.options

    @property
    def keywords(self) -> dict[str, Any]:
        """Those with which `from_frame` reads this table's `to_frame()` as it is read now."""
        if (stated := self.options) is None:
            return {}
        options = self._contents.reading.options_of(self.roles)
        found = {}
        for option in declared(FrameOptions):
            value = getattr(stated if option.name == "drop_undecided" else options, option.name)
            if isinstance(value, list | tuple):
                value = value[0] if len(value) == 1 else list(value) or None
            if value is not option.default and value is not None:
                found[option.name] = value
        return found

    def is_literal(self, name: object) -> bool:
        """Whether the user said that this column or value is what it seems."""
        stated = several(self.options and self.options.literal)
        return canonical(name) in map(canonical, stated)

    @property
    def is_split_at_median(self) -> bool:
        """Whether the threshold was worked out from the table, and not given."""
        return bool(self._contents.reading.medians)

    @cached_property
    def open_doubts(self) -> tuple[Doubt, ...]:
        """Every way in which the table may be misread. A subset has those of its parent."""
        found = *self._contents.doubts.get(), *on_strata(self)
        return tuple(doubt for doubt in found if not self.is_literal(doubt.column))

    @cached_property
    def doubts(self) -> tuple[Note, ...]:
        """Signs that the table is not what the options say. A verb checks more readings still."""
        return tuple(doubt.note() for doubt in self.open_doubts if doubt.is_sign)

    def taken_as_records(self) -> Self:
        """The same table, of which it is no longer asked whether it has weights or people."""
        doubts = (d for d in self._contents.doubts.get() if d.role not in ("weight", "unit"))
        return self._with(replace(self._contents, doubts=Lazy.of(tuple(doubts))))

    def reread(self, **keywords: Any) -> Self:
        """The same table, read with these keywords too, such as those of a doubt's `reading`.

        Raises `InputError` if it cannot be read that way.
        """
        if self._original is not None:
            return self._read_again(self._original, keywords, is_original=True)
        whole, table = self._whole or self, self._read_again(self.cells, keywords)
        undecided = Counter(table.undecided) + Counter({} if self._whole else self.undecided)
        return replace(
            table,
            source_rows=whole.source_rows[table.source_rows],
            undecided=dict(undecided),
            undecided_weight={**self.undecided_weight, **table.undecided_weight},
            _index=None if whole._index is None else whole._index[table.source_rows],
            _original=None,
        )

    def is_same_as(self, other: "Decisions") -> bool:
        """Whether both are one table: the same object, or one file that was read alike."""
        if not (self.source and other.source and self.roles == other.roles):
            return self is other
        return len({(one.sha256, one.sheet) for one in (self.source, other.source)}) == 1

    def stacked(self, other: "Decisions") -> Self:
        """These rows and then those of a table with the same columns, all read as these were."""
        if missing := [name for name in self.frame if name not in other.frame]:
            raise InputError(f"The other table has no column {listing(missing)}.")
        theirs = {
            name: as_strings(other.frame[name]) if cells.dtype == TEXT else other.frame[name]
            for name, cells in self.frame.items()
        }
        frame = pd.concat([self.frame, pd.DataFrame(theirs)])
        return self._read_again(frame.set_axis(self._labels().append(other._labels())), {})

    def _read_again(
        self, frame: pd.DataFrame, keywords: Mapping[str, Any], *, is_original: bool = False
    ) -> Self:
        reading, roles = self._contents.reading, self.roles
        if (options := reading.options) is None:
            raise InputError("This table was not read from columns, so it cannot be read again.")
        benchmark = reading.benchmark
        if not is_original:
            options = reading.options_of(roles)
            benchmark = Benchmark(tuple(self.frame), roles.kind, reading.medians)
        table = self._read(frame, options.adding(keywords), self.source, benchmark)
        again = replace(table._contents.reading, headers=reading.headers)
        table = table._with(replace(table._contents, reading=again), origin=self.origin)
        return table.with_group_labels(reading.group_labels)

    def _labels(self) -> pd.Index:
        return pd.Index(self.source_rows.copy()) if self._index is None else self._index.copy()

    def _as_benchmark(self) -> Benchmark:
        return Benchmark(tuple(self.frame), self.kind)

    @cached_property
    def features(self) -> pd.DataFrame:
        """Each feature as float64 (NaN for missing), or as a Categorical of canonical labels."""
        values = self._contents.features.get().values
        return pd.DataFrame(dict(values), index=pd.RangeIndex(len(self)), copy=False)

    def level_names(self, column: str) -> tuple[str, ...]:
        """The categories of a feature, as the table spells them."""
        features = self._contents.features.get()
        spelt, values = features.levels.get(column, {}), features.values[column]
        return tuple(spelt.get(key, key) for key in getattr(values, "categories", ()))

    @property
    def thresholded(self) -> Floats:
        """The numbers that a `threshold` turned into the decisions."""
        return self._contents.numbers_in(str(self.roles.decision))

    def thresholds_for(self, table: "Decisions") -> Floats:
        """This table's threshold for each row of another. Each stratum may have its own."""
        reading = self._contents.reading
        if not self.roles.median_by_stratum or table.stratum is None:
            return np.full(len(table), self.roles.threshold, dtype=float)
        return threshold_at(
            median_of_each_row(reading.medians, table.stratum, table.stratum_names),
            low_is_favorable=self.roles.low_is_favorable,
            favorable_ties=bool(reading.options and reading.options.favorable_ties),
        )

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
    def feature_notes(self) -> tuple[Note, ...]:
        """What reading the features merged or set aside, and warnings about them."""
        features = self._contents.features.get()
        leaks = () if self.decision is None else restatement_notes(features, self.decision)
        return (*features.notes, *leaks)

    @cached_property
    def points(self) -> Floats:
        """The rows as `(n, d)` points: standardised numbers, one-hot categories, then the group."""
        return self._encoding_in_limit.apply(self._contents.features.get(), self.group)

    def points_of(self, positions: ArrayLike) -> Floats:
        """`points[positions]`, without the cost of encoding the other rows."""
        rows = self._positions(positions)
        features = self._contents.features.get().take(rows)
        return self._encoding_in_limit.apply(features, self.group[rows])

    @property
    def point_columns(self) -> tuple[str, ...]:
        """The column behind each coordinate of `points`."""
        return self._encoding.columns()

    @cached_property
    def _encoding_in_limit(self) -> Encoding:
        return self._encoding.fitting(len(self))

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
        # In their smallest form, or hashing would cost more than testing a rate does.
        arrays: list[Any] = [
            self.group.astype("<i2" if len(self.group_names) > 127 else "i1"),
            *(self.score, self.count, self.weight, self.value, self.true_value),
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
            digest.update(_hashes(cells).data)
        return digest.hexdigest()

    def take(self, positions: ArrayLike) -> Self:
        """These rows, given by positions or by a boolean for each. Points are encoded afresh."""
        rows = self._positions(positions)
        arrays = {name: getattr(self, name) for name in _ROW_ARRAYS}
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        index = None if self._index is None else self._index[rows]
        contents = self._contents.take(rows)
        return self._with(
            contents, undecided={}, undecided_weight={}, _whole=None, _index=index, **taken
        )

    def expanded(self, counts: ArrayLike | None = None) -> Self:
        """A line for each row that the counts stand for. Other `counts` give a part of those."""
        if self.count is None:
            return self
        repeats = self.count if counts is None else np.asarray(counts)
        check_shape(int(repeats.sum()), self.frame.shape[1])
        rows = self.take(np.arange(len(self)).repeat(repeats))
        same = ("undecided", "undecided_weight", "_original") if counts is None else ()
        kept = {name: getattr(self, name) for name in same}
        return rows._with(rows._contents.uncounted(rows.decision), count=None, **kept)

    def with_groups_from(self, permutation: ArrayLike) -> Self:
        """The same rows, where row `i` has the group of row `permutation[i]`."""
        order = self._positions(permutation)
        if len(order) != len(self):
            raise InputError(f"The permutation has {len(order):,} entries for {len(self):,} rows.")
        return self._with_cells_from("group", order)

    def with_group_labels(self, labels: Mapping[str, Mapping[Any, str]]) -> Self:
        """The same table, in which groups go by labels instead of the codes in their cells.

        Labels come by column, as in `{"sex": {0: "Female"}}`. `{}` brings back the codes.
        """
        old = self._contents.reading.group_labels
        new = {name: {spell(c): label for c, label in by.items()} for name, by in labels.items()}
        if new == old:
            return self
        codes = {name: {label: code for code, label in by.items()} for name, by in old.items()}

        def renamed(name: str) -> str:
            return relabelled(relabelled(name, self.roles.group, codes), self.roles.group, new)

        names = tuple(map(renamed, self.group_names))
        if len(set(group_keys(names)[0])) < len(names):
            raise InputError("Two groups would get one label. Give each code its own.")
        return self._with(
            replace(self._contents, reading=replace(self._contents.reading, group_labels=new)),
            group_names=names,
            undecided={name and renamed(name): rows for name, rows in self.undecided.items()},
            undecided_weight={n and renamed(n): sum_ for n, sum_ in self.undecided_weight.items()},
        )

    def with_outcomes_from(self, permutation: ArrayLike) -> Self:
        """The same rows, where row `i` has the decision, score and truth of `permutation[i]`."""
        table, order = self, self._positions(permutation)
        for role in ("decision", "truth", "score"):
            is_moved = role == "score" and self.roles.decides_by_score
            if self.roles.columns_of(role) and not is_moved:
                table = table._with_cells_from(role, order)
        return table

    def with_undecided(self, positions: ArrayLike) -> Self:
        """The table with these decisions blank. Those rows leave the arrays, but not `cells`."""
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

    def with_undecided_rows(self) -> Self | None:
        """These rows and those that were left out for lack of a decision, all without one.

        None if no such rows are at hand.
        """
        roles, frame = self.roles, self._original if self._whole is None else self._whole.frame
        if not self.undecided or frame is None or roles.decision is None or roles.favorable_count:
            return None
        if (options := self.options) is None:
            return None
        table = self._read(frame.drop(columns=roles.decision), options, None, self._as_benchmark())
        return table.with_group_labels(self._contents.reading.group_labels)

    def without_decisions(self) -> Self:
        """The same rows without the decision and the score, which would give it away."""
        return self._with(
            self._contents.without_decisions(self.count), decision=None, value=None, score=None
        )

    def with_decisions(self, decision: ArrayLike) -> Self:
        """The same rows with other decisions, True for favourable, in the frame too."""
        if self.kind != "yes_no":
            raise InputError("These decisions are not yes or no. Use with_values.")
        favoured = np.array(decision)
        if favoured.shape != (len(self),) or not np.isin(favoured, (0, 1)).all():
            raise InputError(f"Decisions must be {len(self):,} booleans, True for favourable.")
        favoured = favoured.astype(bool)
        if self.decision is not None and np.isin(favoured, self.decision).all():
            return self.with_edits("decision", np.arange(len(self)), favoured)
        contents = self._contents.with_new_decisions(
            favoured, None if self.roles.threshold is None else self.thresholds_for(self)
        )
        score = self.score
        if self.roles.decides_by_score:
            score = contents.frame[self.roles.score].to_numpy(float)
        return self._with(contents, decision=favoured, score=score)

    def with_values(self, values: ArrayLike, role: str = "decision") -> Self:
        """The same rows with other amounts or classes as "decision" or "truth", in the frame too.

        There is one value for each row, coded as in `value`. Only a truth may be NaN.
        """
        new = np.array(values, dtype=float)
        if self.kind == "yes_no" or role not in _VALUES or not self.roles.columns_of(role):
            raise InputError(f"This table has no amounts or classes as its {role}.")
        classes = np.arange(len(self.class_names))
        is_valid = np.isin(new, classes) if self.kind == "class" else np.isfinite(new)
        if new.shape != (len(self),) or not (is_valid | (np.isnan(new) & (role == "truth"))).all():
            what = "finite numbers" if self.kind == "amount" else "positions in class_names"
            raise InputError(f"The values must be {len(self):,} {what}.")
        if role == "truth" and self.roles.truth_favorable:
            return self._edited(role, np.arange(len(self)), new)
        contents = self._contents.with_values(role, self._array(role), new, self.class_names)
        is_score = role == "decision" and self.roles.decides_by_score
        return self._with(contents, **{_VALUES[role]: new}, score=new if is_score else self.score)

    def with_edits(self, role: str, positions: ArrayLike, values: ArrayLike) -> Self:
        """The same rows, with new `values` of the "decision", "group" or "truth" in some.

        Values are coded as in that array. Each cell is spelt as this table most often spells its
        value, and one that becomes unknown is left blank.
        """
        rows = self._positions(positions)
        if role not in ("decision", "group", "truth") or not self.roles.columns_of(role):
            raise InputError(f"This table has no {role} to edit.")
        if self.kind == "yes_no" or role == "group":
            return self._edited(role, rows, values)
        new = self._array(role).copy()
        new[rows] = values
        return self.with_values(new, role)

    def _edited(self, role: str, rows: Ints, values: ArrayLike) -> Self:
        current = self._array(role)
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
        edited = self._with_cells_from(role, donors)
        if role != "decision" or not self.roles.median_by_stratum:
            return edited
        return edited._with_scores_of_own_strata(donors != np.arange(len(self)))

    def _with_scores_of_own_strata(self, edited: Bools) -> Self:
        """A score copied from another stratum may lie on the wrong side of this one's median."""
        old = self.thresholded
        thresholds = self.thresholds_for(self)
        is_high = self.decision != self.roles.low_is_favorable
        wrong = edited & ((old >= thresholds) != is_high)
        step = np.diff(np.unique(old), prepend=old.min() - 1).min()
        new = np.where(wrong, np.round(thresholds + np.where(is_high, step, -step), 9), old)
        contents = self._contents.with_values("decision", old, new, ())
        return self._with(contents, score=new if self.roles.decides_by_score else self.score)

    def _with_cells_from(self, role: str, donors: Ints) -> Self:
        """Row `i` gets this role's cells from row `donors[i]`, or blanks if that is -1."""
        name, moved = self._array_name(role), self._array(role)[donors]
        if role != "decision":
            moved = np.where(donors < 0, -1 if role == "group" else np.nan, moved)
        arrays = {name: moved}
        if role == "decision" and self.score is not None and self.roles.decides_by_score:
            arrays["score"] = self.score[donors]
        return self._with(self._contents.with_cells_from(role, donors), **arrays)

    def _array_name(self, role: str) -> str:
        return role if self.kind == "yes_no" else _VALUES.get(role, role)

    def _array(self, role: str) -> Any:
        return getattr(self, self._array_name(role))

    def to_frame(self) -> pd.DataFrame:
        """A copy for the user's own code. Clean columns of a text file are numbers or booleans.

        Each row has the index that it had in the user's DataFrame, or its position in the file.
        """
        if self._whole is not None:
            return self._whole.to_frame()
        natural = self._contents.natural
        frame = (self.frame if natural is None else natural.get()).copy()
        frame.index = self._labels()
        headers = self._contents.reading.headers
        return frame.rename(columns=headers) if headers else frame

    def _with(self, contents: Contents, **changes: Any) -> Self:
        if contents.cells is not self._contents.cells:
            changes.setdefault("_original", None)
        return replace(self, roles=contents.roles, _contents=contents, **changes)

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


def _hashes(cells: pd.Series) -> NDArray[np.uint64]:
    """pandas' hash of each cell, which stored runs rest on. Each text is hashed only once."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufmM":
        return np.asarray(pd.util.hash_array(cells.to_numpy()))
    if cells.dtype.kind in "biufmM":
        return np.asarray(pd.util.hash_pandas_object(cells, index=False))
    codes, texts = pd.factorize(as_strings(cells).array)
    hashes = pd.util.hash_array(np.asarray(texts, dtype=object), categorize=False)
    return np.asarray(np.append(hashes, np.uint64(2**64 - 1))[codes])


@with_keywords_of(ReadingOptions)
def read_decisions(
    path: str | Path, *, benchmark: Decisions | None = None, **keywords: Any
) -> Decisions:
    """Read a file: text in columns, JSON, a spreadsheet, or the table of a statistics program.

    Parameters
    ----------
    path
        The file.
    benchmark
        The file is a reference for this benchmark, so it may lack some of the columns named.
    """
    options = ReadingOptions(**keywords)
    beside = None if benchmark is None else benchmark._as_benchmark()
    wanted, header = options.role_names, options.header
    frame, source = read_table(
        path, expect=wanted, sheet=options.sheet, encoding=options.encoding, header=header
    )
    with naming(source.path):
        may_lack_header = header and (source.separator or source.sheet)
        names = [name for name in wanted if not name.isdigit()]
        if may_lack_header and not (any(closest(n, frame) for n in names) or {*wanted} <= {*frame}):
            raise InputError(
                f"There is no column {listing(wanted)}. The columns are {listing([*frame], 30)}. "
                f"If those are values, set {flag('header', False)}, and name columns by number."
            )
        return Decisions._read(frame, options, source, beside)
