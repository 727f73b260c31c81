"""What a verdict rests on and leaves out, as caveats and notes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fairness_adversary.data import Census, Decisions, Ints, rows_of, shared_ids, without_rows
from fairness_adversary.measuring.blanks import count_blanks, with_blanks, worst_gap_and_ratio
from fairness_adversary.measuring.disclosure import Headcount, exposed_groups
from fairness_adversary.measuring.disparity import Disparity
from fairness_adversary.measuring.metrics import Compound
from fairness_adversary.notes import Note, Premise
from fairness_adversary.options import flag
from fairness_adversary.seeds import Seeds
from fairness_adversary.verbs.detect.outcome import DetectionOutcome
from fairness_adversary.verbs.detect.overlap import copied_rows
from fairness_adversary.verbs.detect.tolerances import Tolerances, why_not_consistent
from fairness_adversary.verbs.detect.views import Views
from fairness_adversary.verbs.provenance import groups_under_share
from fairness_adversary.wording import counted, listed, number, ratio

_PREMISES = {
    "reference": "the reference being an independent random sample",
    "population": "the reference being the whole population",
    "totals": "the totals being exact and complete",
}


def worst_case(views: Views, table: Decisions | None) -> tuple[float | None, float | None]:
    """The widest gap and the lowest ratio that the table's blanks could hide, if it has any."""
    if table is None or not _blanks(views, table):
        return None, None
    asked = Disparity(table, Compound(views.parts), views.min_share)
    if exposed_groups(asked) or Headcount(table, asked.metric).few_without_group:
        return None, None
    filled = [with_blanks(part, table, part.estimates(table)) for part in views.parts.values()]
    worst = [worst_gap_and_ratio([part[group] for group in views.compared]) for part in filled]
    gap = max((gap for gap, _ in worst if gap is not None), default=None)
    ratio = min((ratio for _, ratio in worst if ratio is not None), default=None)
    return gap if gap is not None and np.isfinite(gap) else None, ratio


def _blanks(views: Views, table: Decisions) -> dict[str, int]:
    most: Counter[str] = Counter()
    for part in views.parts.values():
        most |= Counter(count_blanks(part, table))
    return dict(most)


def caveats(found: DetectionOutcome, tolerances: Tolerances, seeds: Seeds) -> Iterator[str]:
    """What the verdict leaves out, whatever becomes of an all-clear."""
    views = found.views
    for role, table in {"benchmark": views.benchmark, views.source: views.trusted}.items():
        if table is not None and (counts := _blanks(views, table)):
            yield _on_blanks(role, counts, *worst_case(views, table))
    if names := views.left_out_names:
        yield groups_under_share(names, views.min_share)
    if views.trusted is None or views.exact:
        return
    if (copied := copied_rows(views.benchmark, views.trusted, seeds.stream("overlap"))).any():
        yield _on_copies(found, views.trusted, copied, tolerances)
    elif found.verdict == "consistent":
        yield from _on_shared_ids(views, views.trusted, tolerances)


def premises(found: DetectionOutcome, tolerances: Tolerances) -> Iterator[str]:
    """What an all-clear shows besides, and what it rests on."""
    if found.verdict != "consistent":
        return
    views = found.views
    every = {str(n): one for n, one in enumerate(e for v in views.common for e in v.shown.values())}
    if (bar := tolerances.binding(every)).limits:
        yield Premise("bar_cleared", f"The benchmark has {bar}, and so has the population.")
    if views.benchmark.stratum is None:
        yield Premise(
            "strata_pooled",
            f"All rows are pooled, so opposite gaps could cancel. See {flag('within')}.",
        )
    else:
        yield Premise("strata_cleared", "This holds in each stratum too.")
    yield Premise(
        f"rests_on_{views.source}", f"It rests on {_PREMISES[views.source]}.", narrows=True
    )


def _on_blanks(
    table: str, blanks: Mapping[str, int], gap: float | None, lowest: float | None
) -> Note:
    what = listed([counted(rows, f"unknown {role}") for role, rows in blanks.items()])
    worst = "wider" if gap is None else f"as wide as {number(gap)}"
    if lowest is not None:
        worst += f", and the ratio as low as {ratio(lowest)}"
    return Note(
        "table_blanks",
        f"With {what} in the {table} filled in at worst, the gap there could be {worst}.",
        narrows=True,
    )


def _needs(views: Views, reference: Decisions, copied: Ints, tolerances: Tolerances) -> bool:
    """Whether the reference fails to bear the benchmark out once these rows are taken from it."""
    rest = without_rows(reference, copied)
    return not rest or bool(why_not_consistent(replace(views, trusted=rest), tolerances))


def _on_copies(
    found: DetectionOutcome, reference: Decisions, copied: Ints, tolerances: Tolerances
) -> Note:
    """Without its copies, a reference may be no random sample. So it must clear in both ways."""
    match = f"{copied.sum():,} of the reference's rows match the benchmark's"
    if found.rests_on_figures and _needs(found.views, reference, copied, tolerances):
        others = counted((found.reference or found.benchmark).n_rows - int(copied.sum()), "row")
        return Note(
            "reference_copied",
            f"The reference is no independent check: {match}, and it has {others} besides, too "
            "little to bear the benchmark out. Use rows from another source. If it holds all the "
            f"rows there are, say so with {flag('reference_is_population', True)}.",
            doubt=True,
        )
    if found.verdict == "consistent":
        return Note("overlap_cleared", f"{match}, and the figures hold without them too.")
    return Note(
        "overlap",
        f"{match}, more than chance explains. Copies pull its figures towards the benchmark's.",
    )


def _on_shared_ids(views: Views, reference: Decisions, tolerances: Tolerances) -> Iterator[Note]:
    """A doubt, unless the reference bears the benchmark out without those rows too."""
    benchmark = views.benchmark
    if benchmark.roles.id is not None or not (shared := shared_ids(benchmark, reference)):
        return
    column, is_copy = shared
    if _needs(views, reference, is_copy, tolerances):
        yield Note(
            "shared_ids",
            f"The two tables share values of {column!r}, so the reference may hold copies of the "
            f"benchmark's rows. If those are ids, say so with {flag('id', column)}. If not, use "
            f"{flag('ignore', column)}.",
            doubt=True,
            reading={"id": column},
        )


def notes(found: DetectionOutcome, census: Census | None, *, labelled: bool) -> Iterator[str]:
    benchmark, reference = found.benchmark, found.reference
    yield from benchmark.notes
    for name, evidence in found.findings.evidence.items():
        yield from (_from(name, note) for note in evidence.notes)
    yield from found.findings.notes
    if reference is not None:
        yield from benchmark.feature_notes
        yield from (_from("Reference", n) for n in reference.notes if n not in benchmark.notes)
    if census is not None and census.summed_over:
        names = listed([*map(repr, census.summed_over)])
        yield Note(
            "summed_over", f"The totals were summed over {names}, which the benchmark lacks."
        )
    for role, table in (("benchmark", benchmark), ("reference", reference)):
        if table is not None and table.unit is not None:
            units = np.count_nonzero(np.bincount(table.unit))
            yield Note(
                "table_units",
                f"The {role}'s {len(table):,} rows come from {units:,} units, as allowed for.",
            )
        if table is not None and (unknown := int(rows_of(table)[table.group < 0].sum())):
            yield Note(
                "groupless_rows",
                f"{unknown:,} rows of the {role} have no group, and count in no gap.",
            )
    if labelled:
        yield Note(
            "model_labelled",
            "The model labelled the reference, so all this holds only if it is the one in use.",
        )
    if found.verdict == "unrepresentative":
        yield Note(
            "drift_or_intent",
            "Drift, or another way of collecting rows, can trip a detector as well as intent.",
        )


def on_partly_decided(reference: Decisions | None, everyone: Decisions | None) -> Iterator[Note]:
    if reference is not None and everyone is not None:
        yield Note(
            "partly_decided",
            f"Of the reference's {everyone.n_rows:,} rows, {reference.n_rows:,} have a decision. "
            "Detectors of features got them all. The others take the decided rows for a random "
            "part. If you chose them at random, they may clear the benchmark by themselves: give "
            "them alone for that.",
        )


def _from(origin: str, note: str) -> Note:
    """The note, with who it is from."""
    if not isinstance(note, Note):
        return Note("plugin_note", f"{origin}: {note}")
    return Note(
        note.code, f"{origin}: {note}", doubt=note.doubt, reading=note.reading, private=note.private
    )
