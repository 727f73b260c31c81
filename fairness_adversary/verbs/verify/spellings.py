"""Text that is not what it seems: ids that collide or get mangled, stray labels, weak seeds."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairness_adversary.data import canonical

_NUMBER = re.compile(r"[+-]?\d+(?:[.,](?P<decimals>\d+))?(?P<exponent>[eE][+-]?\d{1,3})?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,4}}(?:\1\d{{1,4}})?(?:[ T]00:00:00)?"
    rf"|{_MONTH}[-/ ]?\d{{1,4}}|\d{{1,2}}[-/ ]?{_MONTH}(?:[-/ ]\d{{2,4}})?",
    re.IGNORECASE,
)
#: A spreadsheet shows a longer whole number with an exponent, and keeps no more digits than this.
_SHOWN_DIGITS, _KEPT_DIGITS = 11, 15

#: What a forgiving lookup ignores, as patterns with their replacements: spaces, accents, invisible
#: characters, zeros after a decimal point, the kind of a separator, and one beside a letter.
_FORGIVEN = (
    (r"[\pZ\pC\p{Mn}\x{115f}\x{1160}\x{2800}]|^['+#]", ""),
    (r"^(\d+)\.0*$", r"\1"),
    (r"[\p{Pd}\x{2212}_/.,:]+", "-"),
    (r"-(\D)|-$", r"\1"),
    (r"(\D)-", r"\1"),
    (r"^0+(.)", r"\1"),
)
#: It also ignores zeros in front of a later number.
_PADDING = (r"^(\D+)0+(\d+(?:-|$))", r"\1\2"), (r"-0+(\d)", r"-\1")
#: Among shorter ids, "1-2" and "12" are more likely to be two records.
_SHORTEST_GROUPED = 6
_EXPONENT = re.compile(r"^\d+(\.\d+)?e\+?\d\d?$")
#: Cyrillic and Greek letters that whoever retypes an id takes for Latin ones.
_LOOKALIKES = str.maketrans(
    "\u0430\u0432\u0441\u0435\u043d\u0456\u043a\u043c\u043e\u0440\u0455\u0442\u0445\u0443"
    "\u03b1\u03b2\u03b5\u03b6\u03b7\u03b9\u03ba\u03bc\u03bd\u03bf\u03c1\u03c4\u03c5\u03c7",
    "abcehikmopstxyabezhikmnoptyx",
)
#: A label is taken for a slip only if the label that it resembles has this many times its rows.
_RARITY_OF_SLIPS = 50
_SHORTEST_SEED = 12
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])")
_DAY = re.compile(
    r"(?<![^\W_])(?:20\d\d\W?[01]?\d\W?[0-3]?\d|[0-3]?\d\W?[0-3]?\d\W?20\d\d|20\d\d)"
    r"(?:[ T]\d\d:\d\d(?::\d\d)?)?(?![^\W_])"
)
#: The manual of the first release showed it.
_PUBLISHED_SEED = "41662531246631522431"


def collision(ids: pa.Array) -> tuple[str, str] | None:
    """Two ids that a forgiving lookup would take for one, if there are any."""
    if pc.all(pc.match_substring_regex(ids, "^(0|[1-9][0-9]*)$")).as_py():
        return None  # Most ids are plain whole numbers, in which there is nothing to forgive.
    folded = pc.ascii_lower(ids)
    has_exponents = pc.any(pc.match_substring_regex(folded, _EXPONENT.pattern)).as_py()
    if has_exponents or not pc.all(pc.string_is_ascii(ids)).as_py():
        folded = pa.array(map(_in_plain_characters, ids.to_pylist()), ids.type)
    folded = _replaced(folded, _FORGIVEN)
    codes = _replaced(folded, _PADDING).dictionary_encode().indices.to_numpy()
    if codes.max() + 1 < len(codes):
        first, second = np.flatnonzero(codes == codes[pd.Index(codes).duplicated().argmax()])[:2]
        return ids[first].as_py(), ids[second].as_py()
    # "123-456" is "123456" with a separator, but "1234-56" beside it may be another record.
    grouped = np.flatnonzero(pc.match_substring_regex(folded, r"\d-\d"))
    joined = pc.replace_substring(folded.take(grouped), "-", "")
    twins = pc.index_in(joined, folded).fill_null(-1).to_numpy() if len(grouped) else grouped
    for at in np.flatnonzero(
        (twins >= 0) & (pc.binary_length(joined).to_numpy() >= _SHORTEST_GROUPED)
    ):
        return ids[grouped[at]].as_py(), ids[twins[at]].as_py()
    return None


def _in_plain_characters(one: str) -> str:
    text = unicodedata.normalize("NFKD", one).casefold().translate(_LOOKALIKES)
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    return format(Decimal(text), "f") if _EXPONENT.match(text) else text


def _replaced(texts: pa.Array, rules: Iterable[tuple[str, str]]) -> pa.Array:
    for pattern, replacement in rules:
        if pc.any(pc.match_substring_regex(texts, pattern)).as_py():
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def stray_label(rows: Mapping[str, int], is_meant: Callable[[str], bool]) -> tuple[str, str] | None:
    """A rare label and the common one of which it seems a misspelling or a short form."""
    for common in sorted(rows, key=lambda name: -rows[name]):
        for rare in rows:
            is_rare = 0 < rows[rare] * _RARITY_OF_SLIPS <= rows[common]
            if is_rare and _is_slip(rare, common) and not is_meant(rare):
                return rare, common
    return None


def _is_slip(rare: str, common: str) -> bool:
    short, long = sorted((re.sub(r"\W", "", canonical(name)) for name in (rare, common)), key=len)
    if not short.isalpha() or not long.isalpha():  # Bands and codes differ by one digit on purpose.
        return False
    if long.startswith(short) and len(short) in (1, 3, len(long) - 1, len(long)):
        return True
    # "Group A" and "Group B" differ on purpose too.
    if min(len(canonical(name).split()[-1]) for name in (rare, common)) < 3:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, short, long).get_matching_blocks())
    return len(long) >= 4 and shared >= len(long) - 1


def is_guessable(seed: str) -> bool:
    """Whether it is one of so few that a roster could be built against all of them."""
    text = re.sub(r"[\W_]", "", seed)
    if len(set(text)) < 4 or text in "1234567890" * 3 or text == _PUBLISHED_SEED:
        return True
    # A date is worth some two digits, and a word some three, however long they are.
    rest = _WORD.sub("000", _DAY.sub("00", seed))
    return len(re.sub(r"[\W_]", "", rest)) < _SHORTEST_SEED


def at_risk(ids: Iterable[str]) -> str | None:
    """An id that would not survive being opened and saved as CSV, if there is one."""

    def survives(one: str) -> bool:
        if _NUMBER.fullmatch(one):
            return one.isdigit() and len(one) <= _SHOWN_DIGITS and one == str(int(one))
        return not _DATE.fullmatch(one)

    return next((one for one in ids if not survives(one)), None)


def damage(lost: Collection[str], strangers: Iterable[str]) -> str | None:
    """A sentence that says so, if one of the strangers is a lost id as a spreadsheet saves it."""
    numbers = {one: _value(one) for one in lost if _NUMBER.fullmatch(one)}
    by_precision: dict[int, dict[str, str]] = {}
    lost_date = next((one for one in lost if one not in numbers and _DATE.fullmatch(one)), None)
    for stranger in strangers:
        if number := _NUMBER.fullmatch(stranger):
            places = len(number["decimals"] or "") if number["exponent"] else _KEPT_DIGITS - 1
            if places not in by_precision:
                by_precision[places] = {_digits(one, places): one for one in numbers}
            if original := by_precision[places].get(_digits(stranger, places)):
                return _sentence(_change(original, stranger), f"{original!r} became {stranger!r}")
        elif lost_date and _DATE.fullmatch(stranger):
            return _sentence(
                "turned ids into dates", f"{lost_date!r} is gone, and {stranger!r} is new"
            )
    return None


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _digits(number: str, places: int) -> str:
    """The number to so many places. Beyond the digits that it keeps, a spreadsheet writes zeros."""
    if number.isdigit() and len(whole := number.lstrip("0")) > _KEPT_DIGITS:
        number = whole[:_KEPT_DIGITS].ljust(len(whole), "0")
    return f"{_value(number):.{places}e}"


def _change(original: str, stranger: str) -> str:
    if original.lstrip("0") == stranger:
        return "dropped the ids' leading zeros"
    return "rounded long ids" if len(original) > _SHOWN_DIGITS else "turned ids into numbers"


def _sentence(change: str, example: str) -> str:
    return (
        f"It looks as if a spreadsheet {change}: {example}. Ids are text. Import the id column "
        "as text, or draw the request again with the same seed into an .xlsx file."
    )
