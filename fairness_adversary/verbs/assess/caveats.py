"""What an assessment rests on and leaves out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairness_adversary.data import BLANK_STRATUM, JOINER, Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.measuring.blanks import sum_by_group
from fairness_adversary.measuring.clusters import Clusters
from fairness_adversary.measuring.disclosure import on_withheld
from fairness_adversary.measuring.disparity import Grouping
from fairness_adversary.measuring.equivalence import RARE_HARM
from fairness_adversary.measuring.strata import LARGE_STRATUM
from fairness_adversary.notes import Note, Premise
from fairness_adversary.options import flag
from fairness_adversary.traits import Traits
from fairness_adversary.verbs.assess.assess_result import AssessResult, Comparison, Subgroup
from fairness_adversary.verbs.assess.group_pairs import Limits
from fairness_adversary.verbs.assess.subgroups import Splits
from fairness_adversary.verbs.assess.withholding import Disclosed
from fairness_adversary.wording import beside_limit, counted, listed, number, percent, spoken

# Tuned. After a change, check the figures of experiments/hard_amounts.py.
#: A group of fewer units may well lack the one row in twenty or a hundred that moves its mean.
_SHOWS_ITS_TAIL = 100


def is_missed(result: AssessResult) -> bool:
    """Whether the bar is shown to be missed, so that a worse case would change nothing."""
    pairs = (pair for part in result.comparisons.values() for pair in part.pairs)
    return bool(result.subgroups) or any(pair.miss in ("shown", "blanks") for pair in pairs)


def is_settled(table: Decisions, columns: Sequence[str]) -> bool:
    """Whether the user has said that one of these columns means what it says."""
    return any(map(table.is_literal, columns))


def on_omissions(
    result: AssessResult, table: Decisions, every: Sequence[Grouping], recorded_only: bool
) -> Iterator[Note]:
    omitted, unknown_undecided = [], table.undecided.get(None, 0)
    if result.unknown_rows:
        is_known = result.tables and not unknown_undecided
        favoured = f" ({result.tables[-1].unknown_favorable:,} favourable)" if is_known else ""
        omitted.append(f"{counted(result.unknown_rows, 'row')} of unknown group{favoured}")
    if undecided := sum(table.undecided.values()) - unknown_undecided:
        omitted.append(f"{counted(undecided, 'row')} without a decision")
    if small := small_groups(every):
        omitted.append(f"{listed([*map(repr, small)], most=3)}, under the minimum share")
    if omitted:
        yield Note("omitted", f"This leaves out {listed(omitted)}.", narrows=True)
    if recorded_only and result.unknown_rows:
        words = "It speaks of recorded groups only, and the other rows could hide a gap."
        yield Note("recorded_only", words, narrows=True)


def small_groups(every: Sequence[Grouping]) -> list[str]:
    return [one.table.group_names[k] for one in every for k in np.flatnonzero(one.left_out)]


def on_left_out(part: Comparison, shown: Comparison, limits: Limits) -> Iterator[Note]:
    """If a group under the minimum share misses the bar. `shown` has what may be quoted."""
    values = {group.name: group.value for group in part.groups if group.value is not None}
    compared = [g.name for g in part.groups if g.name in values and not g.left_out]
    ends = [end(compared, key=values.__getitem__) for end in (min, max) if compared]
    bar = limits.bar if part.ratio is not None else replace(limits.bar, ratio=None)
    misses = [
        (name, end)
        for name in values
        for end in ends
        if name not in compared and bar.missed_by([values[name], values[end]])
    ]
    if not misses:
        return
    names = listed([*map(repr, dict.fromkeys(name for name, _ in misses))])
    pooled = ", with the strata pooled" if part.within else ""
    sentence = f"What is left out misses the bar in these rows{pooled}: {names}."
    yield Note("left_out_misses_bar", sentence, narrows=True)
    quotable = {group.name for group in shown.groups if group.value is not None}
    if misses := [pair for pair in misses if quotable.issuperset(pair)]:
        widest = max(misses, key=lambda pair: abs(values[pair[0]] - values[pair[1]]))
        both = listed([f"{number(values[name])} for {name!r}" for name in widest])
        yield Note(
            "left_out_misses_bar",
            f"The widest miss that is left out has a {spoken(limits.metric)} of {both}.",
        )


def on_withheld_amounts(
    parts: Sequence[Disclosed], subgroups: Sequence[Subgroup], alpha: float
) -> Iterator[Note]:
    places = [place for part in parts for place in part.places]
    sides = (side for one in subgroups for side in (one.high, one.low))
    places += [f"{side.name!r} outside a subgroup" for side in sides if side.value is None]
    if places:
        yield on_withheld(places)
    pairs = [pair for part in parts for pair in part.pairs]
    if any(pair.miss for pair in pairs):
        yield Note("withheld_misses_bar", "A pair that is withheld misses the bar in these rows.")
    if any(pair.pvalue is not None and pair.pvalue <= alpha for pair in pairs):
        yield Note("withheld_differs", "A pair that is withheld differs by more than chance.")


def on_blanks(result: AssessResult, table: Decisions, *, is_withheld: bool) -> Note:
    what = listed([counted(rows, f"unknown {role}") for role, rows in result.blanks.items()])
    if is_withheld:
        return Note("blanks_worst", f"With {what} filled in, the gap could be wider.")
    worst = "of any size"
    if result.worst_gap is not None:
        worst = f"as wide as {beside_limit(result.worst_gap, result.bar.gap)}"
    if result.worst_ratio is not None:
        worst += f", and the ratio as low as {beside_limit(result.worst_ratio, result.bar.ratio)}"
    sentence = f"With {what} filled in at worst, the gap could be {worst}."
    if table.kind == "amount" and set(result.blanks) != {"group"} and result.worst_gap is not None:
        sentence += " That supposes no blank to be more extreme than any row that is known."
    return Note("blanks_worst", sentence, narrows=result.only_blanks)


def on_design(table: Decisions, result: AssessResult) -> Iterator[Note]:
    if table.unit is not None:
        units = counted(int(np.count_nonzero(np.bincount(table.unit))), "unit")
        words = f"The {counted(table.n_rows, 'row')} come from {units}, which is allowed for."
        yield Note("rests_on_units", words)
    if table.weight is not None:
        weightless = int(np.count_nonzero(table.weight == 0))
        lost = f", and a weight of 0 leaves out {counted(weightless, 'row')}" if weightless else ""
        yield Note("weighted", f"The rows are weighted{lost}.")
    strata = [part.within for part in result.comparisons.values() if part.within]
    if uncompared := max((within.uncompared_rows for within in strata), default=0):
        rows = counted(uncompared, "row")
        words = f"It cannot speak for {rows} in strata that compare them with none."
        yield Note("uncompared_rows", words, narrows=True)


def on_tails(table: Decisions, parts: Iterable[Traits], result: AssessResult) -> Iterator[Note]:
    """What a verdict on a mean of amounts has to suppose, or what keeps it from being reached."""
    if table.kind != "amount" or any(part.median_of for part in parts):
        return
    groups = [g for part in result.comparisons.values() for g in part.groups if not g.left_out]
    few = [g.name for g in groups if 0 < (g.effective_units or g.counted) < _SHOWS_ITS_TAIL]
    if few and result.finding != "too_little_data":
        names = listed([*map(repr, dict.fromkeys(few))])
        yield Note(
            "tails_supposed",
            f"This supposes no unusual share of rare, large amounts in {names}.",
            narrows=True,
        )
    if result.finding == "too_little_data" and table.value is not None:
        squares = (table.value - table.value.mean()) ** 2
        if len(squares) >= _SHOWS_ITS_TAIL and 2 * squares.max() > squares.sum():
            yield Note(
                "one_outlier",
                "One amount makes up most of the spread, and there may be more like it. If it is "
                f"right, consider {flag('metric', 'median')}.",
                narrows=True,
            )


def on_rare_harm(result: AssessResult) -> Iterator[Note]:
    places: list[Any] = [p for part in result.comparisons.values() for p in (part, *part.strata)]
    highest = max(group.value or 0 for place in places for group in place.groups)
    if result.bar.adverse_ratio is not None and highest > 1 - RARE_HARM:
        yield Premise(
            "rare_harm",
            f"Unfavourable decisions are too rare to compare where they are under {RARE_HARM:.0%}.",
            narrows=True,
        )


def on_pooling(table: Decisions, result: AssessResult) -> Iterator[Note]:
    """Where opposite gaps could still cancel, beside an all-clear."""
    strata = [part.within for part in result.comparisons.values() if part.within]
    if result.search:
        subgroups, columns = result.search.subgroups, len(result.search.columns)
        words = (
            f"A search of {counted(subgroups, 'subgroup')} in {counted(columns, 'other column')}"
        )
        yield Premise("searched", f"{words} showed no gap that misses the bar.")
    elif not strata:
        yield Premise("pooled", "Rows are pooled, so opposite gaps could cancel.", narrows=True)
        yield Premise(
            "pooled", f"Such gaps may lie in two jobs. Name the jobs with {flag('within')}."
        )
    if not strata or table.stratum is None:
        return
    gap = beside_limit(max(within.pooled_gap or 0 for within in strata), result.bar.gap)
    gap = "withheld" if any(within.pooled_gap is None for within in strata) else gap
    yield Note("pooled_gap", f"That is within strata. With the strata pooled, the gap is {gap}.")
    blank = np.array([BLANK_STRATUM in name.split(JOINER) for name in table.stratum_names])
    if rows := int(sum_by_group(table, blank[table.stratum], weigh=False).sum()):
        sentence = f"It pools {counted(rows, 'row')} of unknown stratum, where gaps could cancel."
        column = table.roles.within[:1]
        is_doubt = rows >= LARGE_STRATUM * table.n_rows and not is_settled(table, column)
        if is_doubt:
            sentence += (
                f" Fill them in or, if they belong together, set {flag('literal', *column)}."
            )
        yield Note("blank_strata", sentence, doubt=is_doubt)
    if unproved := [within for within in strata if within.cleared < within.compared]:
        within = max(unproved, key=lambda within: within.typical_gap_bound or 0)
        bound = beside_limit(within.typical_gap_bound or 0, result.bar.gap)
        strata_left = f"{within.compared - within.cleared:,} of {within.compared:,} strata"
        yield Premise("typical_gap", f"{strata_left} are too small to clear alone.", narrows=True)
        sentence = f"The typical stratum's gap, in either direction, is at most {bound}."
        if (rest := 1 - (within.typical_gap_covers or 0)) > 1e-4:
            sentence += f" That leaves out the tiniest, with {percent(rest)} of the weight."
        yield Premise("typical_gap", sentence)


def on_unsearched(splits: Splits | InputError) -> Iterator[Note]:
    if isinstance(splits, InputError):
        sentence = (
            "Another column could not be read, so there was no search for subgroups. Leave it out "
            f"with {flag('ignore')}, or set {flag('scan', False)}."
        )
        yield Note("search_failed", sentence, doubt=True, private=str(splits))
        return
    if names := listed([repr(column) for column in splits.outcomes], most=20):
        yield Note(
            "outcome_columns",
            "The search for subgroups leaves out what seems to restate the decision or to come "
            f"after it: {names}. To search such a column, name it in {flag('literal')}.",
        )
    if names := listed([repr(column) for column in splits.scattered], most=20):
        words = f"Most values of {names} are too rare to search for subgroups."
        yield Note("scattered_columns", words)


def on_straddling_units(table: Decisions) -> Iterator[Note]:
    if table.unit is None:
        return
    anything = np.zeros(len(table), dtype=bool)
    units = Clusters.of(table, anything, table.group, len(table.group_names), within=True)
    if units.members is not None:
        yield Note(
            "straddling_units",
            "People with rows in more than one group or stratum: "
            f"{np.count_nonzero(units.entries_of_units > 1):,}. Of these, "
            f"{units.units_with_two_groups:,} are in more than one group. Each row counts where it "
            "is recorded, and the test still allows for a person's rows being alike. Such people "
            "cannot be shuffled between groups, so the p-value comes from a formula that is "
            "accurate when there are many people.",
        )
