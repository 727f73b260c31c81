"""What spreadsheets do to ids that look like numbers or dates."""

import re
from collections.abc import Collection, Iterable

_NUMBER = re.compile(r"[+-]?\d+(?:[.,](?P<decimals>\d+))?(?P<exponent>[eE][+-]?\d{1,3})?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,4}}(?:\1\d{{1,4}})?(?:[ T]00:00:00)?"
    rf"|{_MONTH}[-/ ]?\d{{1,4}}|\d{{1,2}}[-/ ]?{_MONTH}(?:[-/ ]\d{{2,4}})?",
    re.IGNORECASE,
)
#: A spreadsheet shows a longer whole number with an exponent, and keeps no more digits than this.
_SHOWN_DIGITS, _KEPT_DIGITS = 11, 15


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
        f"It looks as if a spreadsheet {change}: {example}. Ids are text. Draw the request again "
        "with the same seed into an .xlsx file, or import the id column as text."
    )
