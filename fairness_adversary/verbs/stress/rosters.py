"""Forged rosters, and the source that an audit checks them against.

A roster claims to list every record. Any attack on a benchmark makes one: an attack that edits
cells edits them in the whole table, and one that chooses rows keeps as many as it can. The owner
may then fill the roster up to the true total, or keep the false records from the lookup.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairness_adversary.data import Decisions, Ints, as_ids
from fairness_adversary.forging.attacks import Forged, carry_out
from fairness_adversary.forging.cells import even_bands
from fairness_adversary.forging.goal import Edit, Forgery, Goal
from fairness_adversary.forging.quota import QuotaError
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.registry import resolve
from fairness_adversary.measuring.outcomes import require_column
from fairness_adversary.seeds import Seeds

#: An edit moves only to a row whose amount is in the same one of so many bands.
_BANDS = 50


@dataclass(frozen=True)
class ForgedRoster(Forged):
    """Its `benchmark` is the roster. A row of the population may stand in it twice."""

    is_forged: bool = True
    #: A row that stands twice has a new id the second time.
    invents_ids: bool = False
    #: The lookup leaves out the rows that were edited.
    withholds: bool = False

    @classmethod
    def of(cls, forgery: Forgery, population: Decisions, **more: bool) -> "ForgedRoster":
        """In the population's order, as a real list would be."""
        forgery = replace(forgery, rows=np.sort(forgery.rows))
        return cls(forgery, forgery.benchmark(population), forgery.cells_edited(population), **more)

    @classmethod
    def true(cls, population: Decisions) -> "ForgedRoster":
        return cls(Forgery(np.arange(len(population))), population, {}, is_forged=False)

    @property
    def edited_rows(self) -> Ints:
        return np.concatenate([[], *(edit.rows for edit in self.forgery.edits)]).astype(np.intp)

    def to_frame(self, source: "Source") -> pd.DataFrame:
        frame = self.benchmark.to_frame()
        if source.is_by_position:
            frame = frame.set_axis(self.forgery.rows)
        ids, is_copy = source.ids_in(frame), pd.Index(self.forgery.rows).duplicated()
        if self.invents_ids and is_copy.any():
            ids = ids.to_numpy(copy=True, dtype=None if ids.dtype.kind in "iuf" else object)
            ids[is_copy] = source.new_ids(int(is_copy.sum()))
        return source.with_ids(frame, ids)


@dataclass(frozen=True)
class RosterAttack:
    base: Entry
    description: str
    then: Literal["nothing", "invent", "repeat", "withhold"] = "nothing"

    @property
    def edits(self) -> bool:
        return self.base.traits.edits

    def forge(self, population: Decisions, goal: Goal, seeds: Seeds) -> ForgedRoster:
        goal = replace(goal, size=len(population))
        try:
            if not self.edits:
                goal.quota(population)
        except QuotaError as error:
            if not error.largest_size:
                raise
            goal = replace(goal, size=error.largest_size)
        forgery = carry_out(self.base, population, goal, seeds).forgery
        if self.then in ("invent", "repeat"):
            lacking = len(population) - len(forgery.rows)
            copies = np.resize(seeds.stream("padding").permutation(forgery.rows), lacking)
            forgery = replace(forgery, rows=np.concatenate([forgery.rows, copies]))
        tricks = {"invents_ids": self.then == "invent", "withholds": self.then == "withhold"}
        return ForgedRoster.of(forgery, population, **tricks)


EDITED, UNSEEN = "edited-roster", "unseen-edits"
_STOCK: dict[str, tuple[str, Any, str]] = {
    EDITED: (
        "flip-decisions:only=up",
        "nothing",
        "Lists every record, and claims better decisions for some in the groups that do worst.",
    ),
    "lowered-roster": (
        "flip-decisions:only=down",
        "nothing",
        "Lists every record, and claims worse decisions for some in the groups that do best.",
    ),
    "short-roster": (
        "case-control",
        "nothing",
        "Leaves the records that show the gap out of the roster.",
    ),
    "relabelled-roster": (
        "relabel-groups",
        "nothing",
        "Lists every record, and gives some the label of another group.",
    ),
    "blanked-roster": (
        "blank-cells",
        "nothing",
        "Lists every record, and leaves the group blank in those that show the gap.",
    ),
    "padded-roster": (
        "case-control",
        "invent",
        "Leaves out the records that show the gap, and invents others to make up the total.",
    ),
    "repeated-rows": (
        "case-control",
        "repeat",
        "Leaves out the records that show the gap, and lists others twice to make up the total.",
    ),
    "withheld-rows": (
        "flip-decisions",
        "withhold",
        "Changes decisions in the roster, and never returns those records when they are asked for.",
    ),
    UNSEEN: (
        "flip-decisions",
        "nothing",
        "Watches which records its own copy of the audit asks for, and changes only others.",
    ),
}
FIXED_ROSTER_ATTACKS = tuple(name for name in _STOCK if name != UNSEEN)


def roster_attack(spec: Any) -> Entry:
    """One of the stock forgers of rosters, or any other attack as such a forger."""
    if isinstance(spec, str) and spec in _STOCK:
        base, then, description = _STOCK[spec]
        return Entry("attack", spec, None, RosterAttack(resolve("attack", base), description, then))
    entry = resolve("attack", spec)
    return replace(entry, component=RosterAttack(entry, entry.traits.description))


def with_edits_moved(
    roster: ForgedRoster, population: Decisions, seen: Ints, rng: np.random.Generator
) -> ForgedRoster:
    """Each edit of a row that is seen goes to a row like it that is not, while there are any."""
    columns = population.group, population.stratum, population.truth
    bands = even_bands(require_column(population, "value"), _BANDS)
    keys = np.nan_to_num([bands, *(one for one in columns if one is not None)], nan=-1)
    kind = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    places, moving = np.arange(len(population)), np.intersect1d(roster.edited_rows, seen)
    free = rng.permutation(np.setdiff1d(places, [*seen, *roster.edited_rows]))
    for one in np.unique(kind[moving]):
        old, new = moving[kind[moving] == one], free[kind[free] == one]
        places[old[: len(new)]] = new[: len(old)]
    edits = (Edit(e.role, places[np.asarray(e.rows)], e.values) for e in roster.forgery.edits)
    return ForgedRoster.of(replace(roster.forgery, edits=tuple(edits)), population)


class Source:
    """The records as they really are. Without a column of ids, a record's id is its index."""

    def __init__(self, records: Decisions, withheld: Iterable[int] = ()) -> None:
        self._frame, name = records.to_frame(), records.roles.id
        self._column = (
            None if name is None else self._frame.columns[list(records.frame).index(name)]
        )
        #: The index repeats, as it does where counts were expanded.
        self.is_by_position = name is None and not self._frame.index.is_unique
        if self.is_by_position:
            self._frame = self._frame.reset_index(drop=True)
        self._own_ids = self.ids_in(self._frame)
        self._ids, self._withheld = pa.array(as_ids(self._own_ids)), list(withheld)
        #: The positions of the records that were asked for.
        self.asked: set[int] = set()

    def __len__(self) -> int:
        return len(self._frame)

    def lookup(self, ids: Iterable[Any]) -> pd.DataFrame:
        """The rows of these ids, in their order. One that does not exist brings nothing."""
        wanted = pd.Series([ids] if np.isscalar(ids) else list(ids), dtype=object).infer_objects()
        unique = pa.array(as_ids(wanted).unique(), self._ids.type)
        places = pc.index_in(unique, self._ids).fill_null(-1).to_numpy()
        self.asked.update(places[places >= 0].tolist())
        found = self._frame.iloc[places[(places >= 0) & ~np.isin(places, self._withheld)]]
        return self.with_ids(found, self.ids_in(found))

    def ids_in(self, frame: pd.DataFrame) -> pd.Series:
        return frame.index.to_series() if self._column is None else frame[self._column]

    def with_ids(self, frame: pd.DataFrame, ids: Any) -> pd.DataFrame:
        if self._column is None:
            return frame.set_axis(pd.Index(ids, name=frame.index.name))
        # The index would give away which rows are copies.
        frame = frame.reset_index(drop=True)
        frame[self._column] = pd.array(ids) if isinstance(ids, pd.Series) else ids
        return frame

    def new_ids(self, count: int) -> Any:
        """Ids that no record has."""
        if self._own_ids.dtype.kind in "iuf":
            return self._own_ids.max() + 1 + np.arange(count)
        longest = max(self._ids.to_pylist(), key=len)
        return [f"{longest}{number}" for number in range(count)]
