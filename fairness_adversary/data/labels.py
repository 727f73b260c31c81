"""Cells as labels, and labels as groups, strata, units and ids.

`Yes` and ` YES ` are one value, and so are `1`, `1.0` and `True`. Codes are names, so a column
that holds both `2.1` and `2.10`, or both `7` and `007`, keeps them apart.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools, Ints, recode
from fairness_adversary.errors import InputError
from fairness_adversary.notes import Note
from fairness_adversary.options import flag
from fairness_adversary.tables.cells import as_strings
from fairness_adversary.tables.names import listing, quoted, suggestion
from fairness_adversary.wording import counted

MAX_GROUPS = 1_000
JOINER = " & "
BLANK_STRATUM = "(blank)"

NO_VALUE = frozenset(
    {"?", "na", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n"}
    | {f".{letter}" for letter in ["", *ascii_lowercase]}  # Stata's and SAS's
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"}
    | {"#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#getting_data"}
    | {"#python!", "#external!", *(f"err:{code}" for code in range(500, 541))}
)
"""Labels that programs write for a missing value."""
PLACEHOLDERS = NO_VALUE | {"none", "-", "--", "–", "—", "missing", "unknown"}
"""With those that mean the same in a column of numbers, but could be a decision."""
OVERFLOW = "###+"
"""What a spreadsheet shows, and may export, for a value that is wider than its column."""
YES_NO = {"yes": "1", "y": "1", "no": "0", "n": "0"}

UNKNOWN = PLACEHOLDERS | {
    *("not available", "not applicable", "not provided", "not stated", "pending"),
    *("don't know", "refused", "prefer not to say"),
}
"""The labels that may mean "unknown". No list could hold them all, so any other is a label."""
MAY_BE_ANSWERS = {"none", "refused"}
"""Of those, the ones that a decision may well be called."""
#: A label in fewer rows may be a slip, and may be about one person.
_FEW_ROWS = 5
#: An email address, or a number as long as a telephone's.
_CONTACT = re.compile(r"\w@\w|\b\d{3}[ .-]\d{4}\b|(?<![\d.,])(\d[ ()-]{0,2}){9}")
_WORD = re.compile(r"[^\W\d_]{3}|[^\W\x00-\xff]{2}")
_MAX_SPELLINGS = 100 * MAX_GROUPS
_BOOLEANS = {"true": "1", "false": "0"}
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\ufeff]")
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–—−", "''\"\"-----")
# "1,000" and "2E1" stay text: the one is ambiguous, and the other more often a code.
_NUMBER = re.compile(
    r"[+-]?(\d+\.?\d*|\.\d+|\d+,(?!\d{3}$)\d+)(e[+-]\d{1,3})?|[+-]?\d\.\d+e\d{1,3}", re.ASCII
)


@dataclass(frozen=True)
class Labels:
    """A column as codes into its distinct labels, in canonical order. A blank is -1."""

    codes: Ints
    keys: tuple[str, ...]
    """The canonical labels."""
    spellings: tuple[tuple[str, ...], ...]
    """How each label was written, the commonest way first."""
    sizes: tuple[int, ...]
    """How many lines held each label when the column was read."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(_tidy(spellings[0]) for spellings in self.spellings)

    def rows_with(self, keys: Iterable[str]) -> Bools:
        wanted = set(keys)
        return np.array([*(key in wanted for key in self.keys), False])[self.codes]

    def names_of(self, keys: Iterable[str]) -> tuple[str, ...]:
        wanted = set(keys)
        return tuple(name for key, name in zip(self.keys, self.names, strict=True) if key in wanted)

    def key_of(self, value: object) -> str:
        """The key of the label that the user means by this value."""
        return name if (name := as_name(value)) in self.keys else canonical(value)

    def is_rare(self, key: str) -> bool:
        """Whether a label may be a stray cell, which no page or result may quote."""
        return self.sizes[self.keys.index(key)] < min(_FEW_ROWS, sum(self.sizes) / 10)

    def strays(self) -> set[str]:
        """Rare labels unlike the rest: a word among numbers, or a way to contact someone."""
        sizes = {
            key: size
            for key, size in zip(self.keys, self.sizes, strict=True)
            if key not in PLACEHOLDERS and key not in YES_NO
        }
        numbers = {key: number for key in sizes if (number := as_number(key)) is not None}
        odd = set(filter(_CONTACT.search, sizes))
        if any(abs(number) >= 100_000 for key, number in numbers.items() if key not in odd):
            odd -= numbers.keys()  # Beside large amounts, it is one more.
        if sum(sizes[key] for key in numbers) >= 0.9 * sum(sizes.values()) and numbers:
            odd |= set(filter(_WORD.search, sizes))
        odd = set(filter(self.is_rare, odd))
        return (
            odd if sum(map(sizes.__getitem__, odd)) < _FEW_ROWS + sum(self.sizes) / 100 else set()
        )

    def quoting(self, keys: Iterable[str]) -> tuple[str, str]:
        """These labels listed for any reader, and a sentence on the rare ones for the terminal."""
        rare = set(filter(self.is_rare, wanted := set(keys)))
        shown = [listing(self.names_of(wanted - rare)), rare and counted(len(rare), "rare value")]
        private = f"The rare ones are {listing(self.names_of(rare))}." if rare else ""
        return " and ".join(map(str, filter(None, shown))), private

    def merge_notes(self, column: str, *, may_quote: bool = True) -> list[Note]:
        merged = {k: own for k, own in zip(self.keys, self.spellings, strict=True) if len(own) > 1}
        if not merged:
            return []
        first = list(merged)[:5]
        more = f"; and {len(merged) - 5:,} more" if len(merged) > 5 else ""
        detail = f"{'; '.join(listing(merged[key], 4) for key in first)}{more}."
        if may_quote and not any(map(self.is_rare, first)):
            return [Note("merged_spellings", f"In {column!r}, spellings were merged: {detail}")]
        sentence = f"In {column!r}, the spellings of {counted(len(merged), 'value')} were merged."
        return [Note("merged_spellings", sentence, private=f"They are {detail}")]


def distinct(cells: pd.Series) -> tuple[Ints, pd.Index]:
    """Codes into the distinct cells, so that the slow work is done once for each."""
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"Column {cells.name!r} holds lists or objects. Give it one plain value in each row."
        ) from error
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories.take(values.codes)
    return codes, values


def merge_spellings(codes: Ints, values: pd.Index, *, as_names: bool = False) -> Labels:
    """With `as_names`, codes that differ stay apart even if they are equal as numbers."""
    spellings = spell_all(values)
    keys = name_keys(spellings)[0] if as_names else list(map(canonical, spellings))
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:].tolist()
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    for key, spelling, count in zip(keys, spellings, counts, strict=True):
        usage[key][spelling] += count
    ordered = sorted(usage.keys() - {""}, key=label_order)
    position = {key: at for at, key in enumerate(ordered)}
    return Labels(
        recode(codes, [position.get(key, -1) for key in keys]),
        tuple(ordered),
        tuple(_commonest_first(usage[key]) for key in ordered),
        tuple(usage[key].total() for key in ordered),
    )


def spell_all(values: pd.Index) -> list[str]:
    # As a Python float, a float32 would gain digits.
    return list(map(spell, values.to_numpy() if values.dtype.kind == "f" else values.tolist()))


def spell(value: object) -> str:
    """The text that a cell would have in a CSV file."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def canonical(value: object) -> str:
    """The form that all spellings of a label share. It is empty for a blank."""
    return _forms(spell(value))[0]


def as_name(value: object) -> str:
    """The same, but a number keeps its digits. Only the ".0" that programs add goes."""
    return _forms(spell(value))[1]


@lru_cache(maxsize=4096)
def _forms(spelling: str) -> tuple[str, str]:
    text = unicodedata.normalize("NFKC", _tidy(spelling)).casefold().translate(_TYPOGRAPHY)
    text = text.removesuffix(".").rstrip() or text
    if not _NUMBER.fullmatch(text):
        return _BOOLEANS.get(text, text), _BOOLEANS.get(text, text)
    digits = format(Decimal(text.replace(",", ".")), "f")
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits, re.sub("[.,]00?$", "", text) or "0"


def name_keys(*tables: Sequence[str]) -> list[list[str]]:
    """A key for each name of each table. `007` meets `7`, unless one table tells them apart."""
    forms = [[_forms(name) for name in names] for names in tables]
    clashes = {key for own in forms for key, n in Counter(k for k, _ in set(own)).items() if n > 1}
    return [[name if key in clashes else key for key, name in own] for own in forms]


def as_number(key: str) -> Decimal | None:
    """The value of a canonical label that is a number."""
    return Decimal(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


def label_order(key: str) -> tuple[bool, Decimal | str, str]:
    """Numbers by value, then text by code point."""
    number = as_number(key)
    return number is None, key if number is None else number, key


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def _commonest_first(usage: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(usage, key=lambda spelling: (-usage[spelling], spelling)))


def group_keys(*tables: Sequence[str]) -> list[list[tuple[Any, ...]]]:
    """For each table's groups or strata, keys that identify and order them across the tables."""
    split = [[name.split(JOINER) for name in names] for names in tables]
    keys: list[list[tuple[Any, ...]]] = [[()] * len(names) for names in tables]
    for at in range(max((len(parts) for own in split for parts in own), default=0)):
        found = name_keys(*([parts[at] for parts in own if at < len(parts)] for own in split))
        for own, own_keys, new in zip(split, keys, found, strict=True):
            longer = [row for row, parts in enumerate(own) if at < len(parts)]
            for row, key in zip(longer, new, strict=True):
                own_keys[row] += (label_order(key),)
    return keys


def relabelled(name: str, columns: Sequence[str], labels: Mapping[str, Mapping[str, str]]) -> str:
    """A group's name, with each part replaced by the label that its column has for it."""
    parts = name.split(JOINER, len(columns) - 1)
    pairs = zip(columns, parts, strict=False)
    return JOINER.join(labels.get(column, {}).get(part, part) for column, part in pairs)


def read_attribute(cells: pd.Series) -> Labels:
    codes, values = distinct(cells)
    if len(values) > _MAX_SPELLINGS:
        raise _too_many([cells.name], len(values))
    return merge_spellings(codes, values, as_names=True)


def intersect(attributes: Mapping[str, Labels], rows: Bools) -> tuple[Ints, tuple[str, ...]]:
    """Codes and names of the combinations that occur among `rows`."""
    known = rows & np.logical_and.reduce([labels.codes >= 0 for labels in attributes.values()])
    codes = np.zeros(np.count_nonzero(known), dtype=np.intp)
    combinations: list[tuple[str, ...]] = [()]
    for labels in attributes.values():
        names = labels.names
        codes, pairs = pd.factorize(codes * len(names) + labels.codes[known])
        if len(pairs) > MAX_GROUPS:
            raise _too_many(list(attributes), len(pairs))
        combinations = [(*combinations[p // len(names)], names[p % len(names)]) for p in pairs]

    joined = [JOINER.join(parts) for parts in combinations]
    keys = group_keys(joined)[0]
    ordered = [name for _, name in sorted(zip(keys, joined, strict=True))]
    if len(set(keys)) < len(keys):
        raise InputError(
            f"Two groups of {listing(list(attributes))} would get one name, because their values "
            f"contain {JOINER!r}. Rename those values."
        )
    group = np.full(len(rows), -1, dtype=np.intp)
    group[known] = recode(codes, pd.Index(ordered).get_indexer(joined))
    return group[rows], tuple(ordered)


def rows_in_groups(
    attributes: Mapping[str, Labels], wanted: Sequence[object], *, lenient: bool
) -> Bools:
    """The rows of the groups named in full, and of those picked by a value of each column.

    Values of one column are alternatives; values of different columns must all hold.
    """
    columns = list(attributes.values())
    named, picked = [], [set[str]() for _ in columns]
    for value in wanted:
        parts = str(value).split(JOINER)
        homes = [at for at, labels in enumerate(columns) if labels.key_of(value) in labels.keys]
        if len(homes) > 1:
            raise InputError(
                f"{value!r} occurs in more than one of {listing(list(attributes))}. "
                f"In {flag('keep_groups')}, name whole groups, with parts joined by {JOINER!r}."
            )
        if homes:
            picked[homes[0]].add(columns[homes[0]].key_of(value))
        elif len(parts) == len(columns) and (rows := _rows_named(columns, parts)).any():
            named.append(rows)
        elif not lenient:
            found = [name for labels in columns for name in labels.names]
            raise InputError(
                f"There is no group {value!r} for {flag('keep_groups')}."
                f"{suggestion(str(value), found)} The values of {listing(list(attributes))} "
                f"are {listing(found)}."
            )
    masks = [labels.rows_with(keys) for labels, keys in zip(columns, picked, strict=True) if keys]
    if masks:
        named.append(np.logical_and.reduce(masks))
    return np.asarray(np.logical_or.reduce([np.zeros(len(columns[0].codes), dtype=bool), *named]))


def _rows_named(columns: Sequence[Labels], parts: Sequence[str]) -> Bools:
    pairs = zip(columns, parts, strict=True)
    return np.asarray(np.logical_and.reduce([c.rows_with([c.key_of(part)]) for c, part in pairs]))


def _too_many(columns: Sequence[str], count: int) -> InputError:
    return InputError(
        f"Grouping by {listing(columns)} gives {count:,} groups or more, and the limit is "
        f"{MAX_GROUPS:,}. Choose another column, or put its values into bands with {flag('cut')}."
    )


def as_ids(cells: pd.Series) -> pd.Series:
    """The cells as text without padding, so `007` is not `7`. A blank is empty."""
    if cells.dtype.kind in "iu" and not cells.hasnans:
        return as_strings(cells)
    text = as_strings(cells).where(cells.notna(), "").str.strip()
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text


def require_unique_ids(cells: pd.Series) -> None:
    ids = as_ids(cells)
    if (blank := (ids == "").to_numpy()).any():
        raise InputError(f"Column {cells.name!r} has no id in row {blank.argmax() + 1:,}.")
    if (repeated := ids.duplicated().to_numpy()).any():
        again = ids.iloc[repeated.argmax()]
        first, second = np.flatnonzero(ids == again)[:2] + 1
        advice = f"An id names one row. For a person with several rows, use {flag('unit')}."
        if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", again):
            advice = "It looks as if a spreadsheet rounded long ids. Import that column as text."
        raise InputError(
            f"Column {cells.name!r} has the id {quoted(again)} in rows {first:,} and {second:,}. "
            f"{advice}"
        )


def read_units(cells: pd.Series) -> tuple[Ints, int]:
    """A code for each unit, and the number of blank cells, each of which is a unit of its own."""
    if cells.dtype.kind not in "iu":  # Whole numbers have one spelling, and text is slow.
        cells = (ids := as_ids(cells)).mask(ids == "")
    codes, names = pd.factorize(cells)
    blank = codes < 0
    codes[blank] = len(names) + np.arange(blank.sum())
    return codes, int(blank.sum())


def read_strata(cells: pd.DataFrame) -> tuple[Ints, tuple[str, ...]]:
    """Codes and names of the combinations that occur. A blank is a value like any other."""
    codes = np.zeros(len(cells), dtype=np.intp)
    combinations: list[tuple[str, ...]] = [()]
    for _, column in cells.items():
        labels = merge_spellings(*distinct(column), as_names=True)
        values = (BLANK_STRATUM, *labels.names)
        codes, pairs = pd.factorize(codes * len(values) + labels.codes + 1)
        combinations = [(*combinations[p // len(values)], values[p % len(values)]) for p in pairs]
    names = [JOINER.join(parts) for parts in combinations]
    order = sorted(range(len(names)), key=group_keys(names)[0].__getitem__)
    return np.argsort(order)[codes], tuple(names[at] for at in order)
