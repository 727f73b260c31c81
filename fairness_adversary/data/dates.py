"""Cells as dates, counted in days since 1970 (UTC)."""

import numpy as np
import pandas as pd

from fairness_adversary.data.arrays import Bools, Floats
from fairness_adversary.data.numbers import matches
from fairness_adversary.errors import InputError

_TIME = r"(?:[ t,]+[0-9]{1,2}:[0-9]{2}.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = (
    rf"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_TIME}|[12][0-9]{{3}}-(?:0[1-9]|1[0-2])"
)
# A short year needs slashes or full padding, or version numbers would pass for dates.
_YEAR_LAST = (
    r"(?:[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}"
    rf"|[0-9]{{2}}[-.][0-9]{{2}}[-.][0-9]{{2}}){_TIME}"
)
_MONTH_NAMED = (
    rf"(?:(?:[0-9]{{1,2}}[-. ]+{_MONTH}|{_MONTH} [0-9]{{1,2}})[-, ]+(?:[0-9]{{2}}){{1,2}}){_TIME}"
)
_PARTS = r"^([0-9]+)[-/.]([0-9]+)[-/.]([0-9]+)(.*)$"


def looks_like_date(text: pd.Series) -> Bools:
    return matches(text, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}")


def read_dates(name: str, text: pd.Series, day_first: bool | None) -> Floats:
    """Days for trimmed lower-case `text`, and NaN where it is no date."""
    text = text.where(looks_like_date(text))
    if (year_last := matches(text, _YEAR_LAST)).any():
        text = text.mask(year_last, _year_first(name, text[year_last], day_first))
    text = text.str.upper()
    days = as_days(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
    others = np.isnan(days) & text.notna().to_numpy()
    days[others] = [_day(cell) for cell in text[others]]
    return days


def as_days(times: pd.Series) -> Floats:
    """Days for a column of timestamps or durations."""
    if isinstance(times.dtype, pd.ArrowDtype | pd.DatetimeTZDtype) and times.dtype.kind == "M":
        times = pd.to_datetime(times, utc=True).dt.tz_localize(None)
    # One unit for all, so that an instant gives the same float from any source.
    ticks = times.to_numpy(dtype=f"{times.dtype.kind}8[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 86_400e6)


def _day(text: str) -> float:
    """Unlike a column of pandas 2, a single timestamp reaches past the year 2262."""
    try:
        return int(pd.Timestamp(text).asm8.astype("M8[us]").astype(np.int64)) / 86_400e6
    except (ValueError, OverflowError):
        return np.nan


def _year_first(name: str, text: pd.Series, day_first: bool | None) -> pd.Series:
    """One order for the whole column. pandas' `dayfirst` would switch it from cell to cell."""
    first, second = (text.str.replace(_PARTS, n, regex=True).astype(int) for n in (r"\1", r"\2"))
    must_be_day, must_be_month = (first > 12).any(), (second > 12).any()
    if must_be_day != must_be_month:
        day_first = bool(must_be_day)
    elif day_first is None and not must_be_day and matches(text, r"[0-9]+\..*").all():
        day_first = True  # No country writes month.day.year.
    elif day_first is None and (unclear := first != second).any():
        raise InputError(
            f"Column {name!r} holds {text[unclear].iloc[0]!r}, and its dates do not settle whether "
            "the day or the month comes first. Set day_first (--day-first or --month-first)."
        )
    text = text.str.replace(_PARTS, r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4", regex=True)
    text = text.mask(matches(text, "(?:69|[7-9][0-9])-.*"), "19" + text)
    return text.mask(matches(text, "[0-9]{2}-.*"), "20" + text)
