"""Examines each part of a metric under each grouping, searches for subgroups, and concludes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fairness_adversary.checks import check_count
from fairness_adversary.data import Decisions, Doubt
from fairness_adversary.errors import InputError
from fairness_adversary.host.calls import gather_evidence
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.records import MAX_RESAMPLES, Context, Evidence
from fairness_adversary.host.registry import resolve
from fairness_adversary.measuring.design import Design, readers_of
from fairness_adversary.measuring.disclosure import WITHHELD, Headcount
from fairness_adversary.measuring.disparity import Grouping, groupings
from fairness_adversary.measuring.equivalence import UNPROVED_SCALE
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.measuring.readings import weighed
from fairness_adversary.notes import Note
from fairness_adversary.options import flag, takes
from fairness_adversary.seeds import Seeds
from fairness_adversary.traits import Traits, traits_of
from fairness_adversary.verbs.assess import caveats
from fairness_adversary.verbs.assess.assess_document import document
from fairness_adversary.verbs.assess.assess_options import AssessOptions
from fairness_adversary.verbs.assess.assess_result import (
    AssessResult,
    Comparison,
    Contrast,
    Finding,
    Search,
    Subgroup,
)
from fairness_adversary.verbs.assess.contrasts import Candidate, deciding
from fairness_adversary.verbs.assess.examining import Examined, Examiner
from fairness_adversary.verbs.assess.group_pairs import Limits, combine
from fairness_adversary.verbs.assess.impact import impact_table, stratum_tables
from fairness_adversary.verbs.assess.searching import MOST_FOUND, Found, Searched, SubgroupSearch
from fairness_adversary.verbs.assess.subgroups import Cut, Splits, splits_of
from fairness_adversary.verbs.assess.withholding import Disclosed, disclosed, marked
from fairness_adversary.verbs.provenance import metric_notes, record
from fairness_adversary.verbs.question import DEFAULT, ResolvedOptions
from fairness_adversary.wording import counted, listed, pvalue

#: Past this many groups there are more pairs than anyone reads.
_MOST_GROUPS_PAIRED = 100

# Tuned. After a change, check the figures of experiments/subgroups.py.
#: The search's share of alpha. It has the larger one where the table is so large that chance
#: alone would hardly keep it from its all-clear, so the other tests can hardly err.
_SEARCH_SHARE, _AMPLE_SEARCH_SHARE = 0.2, 0.8


@takes(AssessOptions)
def assess(decisions: Any, options: AssessOptions) -> AssessResult:
    """Find out whether the groups clear the bar, and whether chance or blanks could change that.

    The table's counts, units, weights and strata are allowed for. With several group columns,
    the finding covers each of them as well as their intersection.

    Parameters
    ----------
    decisions
        `Decisions`, or a toolkit's data.

    Returns
    -------
    AssessResult
        Its `finding` is "gap_shown", "below_tolerance" or "too_little_data".

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    >>> loans = fa.Decisions.from_frame(fa.lending_table(3000, rng=0), **roles)
    >>> result = fa.assess(loans, rng=0)
    >>> result.finding, result.deciding.low.name
    ('gap_shown', 'female')
    """
    resolved, seeds = options.resolved(decisions), Seeds.from_rng(options.rng)
    if resolved.bar.limits == {"ratio": 0}:
        raise InputError(f"No ratio could miss {flag('ratio', 0)}. Set a limit above 0, or none.")
    tester = resolve("test", options.test)
    return _Assessment(resolved, options, tester, seeds).concluded()


@dataclass(frozen=True, eq=False)
class _Assessment:
    resolved: ResolvedOptions
    options: AssessOptions
    tester: Entry
    seeds: Seeds

    def concluded(self) -> AssessResult:
        """The result, once the table's other readings are weighed."""
        result, doubts = self.result(), list(self.resolved.doubts)
        reading = replace(
            self.resolved.reading(self.options, self.options.alpha),
            recorded_only=self.options.recorded_only,
        )
        if result.finding == "gap_shown":
            people = [doubt for doubt in doubts if doubt.role == "unit" and doubt.is_reading]
            doubts = [doubt for doubt in doubts if doubt not in people]
            by_person = weighed(people, self._by_person, is_clear=False)
            if undone := tuple(note for note in by_person if note.doubt):
                result = replace(result, finding="too_little_data", doubts=undone)
            else:
                result = replace(result, notes=(*result.notes, *by_person))
        is_clear = result.finding == "below_tolerance"
        notes = reading.weighed(doubts, is_clear=is_clear)
        if result.obstacle is None and (split := {c for s in self.subgroups for c in s.columns}):
            # Weights that differ by group and decision show as subgroups, if they are not named.
            weights = (d for d in doubts if d.code == "unnamed_weight" and d.column in split)
            notes += reading.weighed(weights, is_clear=True)
        return result._concluded(document, notes, self.table)

    def _by_person(self, doubt: Doubt) -> str | None:
        """People who are counted twice make false findings, so the test must hold by person."""
        if "unit" not in self.tester.traits.honours:
            return "the test does not hold"
        for position, search in self.searches.items() if self.subgroups else ():
            by_person = replace(search.grouping, table=doubt.applied(search.grouping.table))
            whole, factor = (
                self.examined[position].comparison,
                len(self.searches) / self.search_share,
            )
            if replace(search, grouping=by_person).run(whole, factor).found:
                return None
        if self.subgroups and not any(one.is_finding for one in self._tested_candidates):
            return "no subgroup differs by more than chance"
        pvalues = []
        for examiner, one in zip(self.examiners, self.examined, strict=True):
            table, rng = doubt.applied(examiner.grouping.tested), self.seeds.stream("people")
            evidence = gather_evidence(self.tester, table, context=examiner.context, rng=rng)
            pvalues += [_pvalue_of(c, evidence) for c in one.candidates if c.is_finding]
            if not self._has_bar:
                pvalues += [evidence.pvalue or 1, *evidence.strata.values()]
        least = min(min(pvalues) * len(self.examiners), 1)
        return None if least <= self.options.alpha else f"p = {pvalue(least)}"

    def result(self) -> AssessResult:
        resolved, examined, n_parts = self.resolved, self.examined, len(self.parts)
        comparisons = [one.comparison for one in self.disclosed]
        overall = combine(comparisons[:n_parts], comparisons[n_parts:])
        for figure in ("gap", "ratio", "worst_gap", "worst_ratio"):  # The worst may be withheld.
            pairs = zip(examined, comparisons, strict=True)
            if any(getattr(one.comparison, figure) != getattr(c, figure) for one, c in pairs):
                overall = replace(overall, **{figure: None})  # type: ignore[arg-type]
        if any(one.unlimited for one in examined):
            overall = replace(overall, worst_gap=None, worst_ratio=None)
        attributes: dict[str, dict[str, Comparison]] = {g.attribute: {} for g in self.compared}
        for examiner, comparison in zip(self.examiners, comparisons, strict=True):
            attributes[examiner.grouping.attribute][examiner.limits.metric] = comparison

        whole, alpha = self.compared[-1], self.options.alpha
        toolkits = None if self._withholds_a_group else resolved.metric.traits.figure
        obstacle, finding = self._obstacle(), self._finding(overall)
        others = [*self.subgroups, *(one.obstacle_without_blanks for one in examined)]
        published = self.every if self.table.kind == "yes_no" else []
        settled = {"test": self.tester.name, "n_resamples": self.n_resamples}
        result = AssessResult(
            **vars(overall),
            metric=resolved.metric.name,
            test=self.tester.name,
            alpha=alpha,
            bar=resolved.bar,
            finding=finding,
            deciding=self._deciding(finding),
            obstacle=obstacle,
            only_blanks=bool(obstacle) and not any(others),
            value=toolkits(whole.tested) if toolkits else None,
            components=attributes[whole.attribute] if n_parts > 1 else {},
            attributes=attributes if len(attributes) > 1 else {},
            subgroups=self.subgroups,
            search=self._search(),
            tables=tuple(impact_table(grouping, alpha) for grouping in published),
            stratum_tables=tuple(t for one in published for t in stratum_tables(one, alpha)),
            unknown_rows=self.every[-1].unknown_rows,
            blanks={k: n for one in self.examiners[::-1] for k, n in one.blanks.items()},
            provenance=record(
                self.seeds.seed,
                resolved.options | settled,
                {"decisions": resolved.table},
                uses_features=bool(self.usable_splits),
            ),
        )
        return replace(
            result, caveats=tuple(self._caveats(result)), notes=tuple(self._notes(result))
        )

    @cached_property
    def parts(self) -> dict[str, Traits]:
        return {name: traits_of(part) for name, part in self._components.items()}

    @cached_property
    def _components(self) -> dict[str, Any]:
        return dict(parts_of(self.resolved.metric.component, self.resolved.metric.name))

    @cached_property
    def table(self) -> Decisions:
        """The table in a form that the metric and the test read rightly."""
        readers = readers_of(self._components)
        readers[f"The test {self.tester.name!r}"] = self.tester.traits.honours
        table = Design(self.resolved.table).prepared(readers)
        if table.stratum is not None and len(table.group_names) > _MOST_GROUPS_PAIRED:
            raise InputError(f"At most {_MOST_GROUPS_PAIRED} groups are compared within strata.")
        return table

    @cached_property
    def every(self) -> list[Grouping]:
        return groupings(self.table, self.resolved.min_share)

    @cached_property
    def compared(self) -> list[Grouping]:
        """The groupings that have a gap to examine, the finest last."""
        *columns, whole = self.every
        found = [one for one in columns if len(one.compared) > 1]
        if len(whole.compared) > 1 or not whole.left_out.any():
            return [*found, whole]
        if not found:
            share = self.resolved.min_share
            raise InputError(f"A minimum share of {share:g} leaves fewer than two groups.")
        return found

    @cached_property
    def n_resamples(self) -> int:
        if self.options.n_resamples is not None:
            return check_count("n_resamples", self.options.n_resamples, most=MAX_RESAMPLES)
        are_shares = all(part.is_share for part in self.parts.values())
        return 9999 if are_shares and _is_paired(self.every[-1]) else 999

    @cached_property
    def examiners(self) -> list[Examiner]:
        """For each grouping and part of the metric. Those of the finest grouping come first."""
        options, (*columns, finest) = self.options, self.compared
        has_own_ratio = options.ratio is not DEFAULT
        return [
            Examiner(
                grouping,
                Context(
                    metric=part,
                    metric_name=name,
                    n_resamples=self.n_resamples,
                    pairwise=_is_paired(grouping),
                ),
                Limits(
                    self.resolved.bar,
                    options.alpha,
                    name,
                    self.parts[name].favourable,
                    has_own_ratio,
                ),
                options.recorded_only,
            )
            for grouping in (finest, *columns)
            for name, part in self._components.items()
        ]

    @cached_property
    def splits(self) -> Splits | InputError:
        try:
            return splits_of(self.table) if self.options.scan else Splits()
        except InputError as error:
            return error

    @property
    def usable_splits(self) -> Sequence[Cut]:
        return self.splits.usable if isinstance(self.splits, Splits) else ()

    @cached_property
    def searches(self) -> dict[int, SubgroupSearch]:
        """Those that have something to compare, by the position of their examiner."""
        splits = self.usable_splits
        every = {
            position: SubgroupSearch(splits, one.grouping, one.context.metric, one.limits)
            for position, one in enumerate(self.examiners)
            if splits and one.context.pairwise
        }
        return {position: search for position, search in every.items() if search.screen.can_compare}

    @cached_property
    def search_share(self) -> float:
        if not self.searches:
            return 0.0
        risk = self.options.alpha * (1 - _AMPLE_SEARCH_SHARE) / len(self.examiners)
        is_ample = all(examiner.is_ample(risk) for examiner in self.examiners)
        return _AMPLE_SEARCH_SHARE if is_ample else _SEARCH_SHARE

    @cached_property
    def examined(self) -> list[Examined]:
        rest = 1 if self.search_share == _AMPLE_SEARCH_SHARE else 1 - self.search_share
        found, n_parts = [], len(self.parts)
        for position, examiner in enumerate(self.examiners):
            columns = examiner.grouping.table.roles.group if position >= n_parts else ()
            rng = self.seeds.stream(position % n_parts, *columns)
            found.append(examiner.examine(self.tester, len(self.examiners) / rest, rng))
        return found

    @cached_property
    def disclosed(self) -> list[Disclosed]:
        """What the result may show of each examination."""
        return [
            disclosed(one.comparison, people)
            for one, people in zip(self.examined, self._headcounts, strict=True)
        ]

    @cached_property
    def _headcounts(self) -> list[Headcount]:
        return [Headcount(one.grouping.table, one.context.metric) for one in self.examiners]

    @property
    def _withholds_a_group(self) -> bool:
        return any(g.reason == WITHHELD for one in self.disclosed for g in one.comparison.groups)

    @property
    def subgroups(self) -> tuple[Subgroup, ...]:
        return tuple(one.subgroup for one in self._found)

    @cached_property
    def _searched(self) -> list[Searched]:
        return [
            search.run(self.examined[position].comparison, len(self.searches) / self.search_share)
            for position, search in self.searches.items()
        ]

    @cached_property
    def _found(self) -> list[Found]:
        found = [one for searched in self._searched for one in searched.found]

        def clarity(one: Found) -> tuple[float, int]:
            subgroup = one.subgroup
            return 0 if subgroup.at_floor else subgroup.pvalue, len(subgroup.attribute)

        clearest: dict[str, Found] = {}
        for one in sorted(found, key=clarity):
            clearest.setdefault(one.subgroup.name, one)
        return list(clearest.values())[:MOST_FOUND]

    def _search(self) -> Search | None:
        if not self._searched:
            return None
        return Search(
            columns=tuple(dict.fromkeys(split.column for split in self.usable_splits)),
            subgroups=max(one.subgroups for one in self._searched),
            comparisons=sum(one.comparisons for one in self._searched),
            alpha=self.options.alpha * self.search_share,
        )

    def _obstacle(self) -> Note | None:
        """One that would stand without the blanks comes first."""
        found = [one.obstacle_without_blanks for one in self.examined]
        first = next(filter(None, [*found, *(one.obstacle for one in self.examined)]), None)
        if first is None:
            return None
        obstacle = Note("not_shown_small", first)
        obstacle.parts = (first,)
        return obstacle

    def _finding(self, overall: Comparison) -> Finding:
        if self.subgroups:
            return "gap_shown"
        if self._obstacle() is None:
            return "below_tolerance"
        is_found = any(one.is_finding for one in self._tested_candidates)
        differ = overall.pvalue is not None and overall.pvalue <= self.options.alpha
        return "gap_shown" if is_found or (differ and not self._has_bar) else "too_little_data"

    @property
    def _has_bar(self) -> bool:
        return bool(self.resolved.bar.limits)

    @cached_property
    def _tested_candidates(self) -> list[Candidate]:
        """Those of the whole table and of its strata."""
        return [
            marked(candidate, people) if self.table.kind == "amount" else candidate
            for one, people in zip(self.examined, self._headcounts, strict=True)
            for candidate in one.candidates
        ]

    def _deciding(self, finding: Finding) -> Contrast | None:
        candidates = [*self._tested_candidates, *(one.candidate for one in self._found)]
        is_cleared, obstacle = finding == "below_tolerance", self._obstacle()
        if is_cleared:  # Any miss is then of a harm that is excused.
            candidates = [replace(one, miss=None) for one in candidates]
        scale = obstacle and UNPROVED_SCALE.get(getattr(obstacle.parts[0], "code", ""))
        if (best := deciding(candidates, scale or None)) is None:
            return None
        contrast = best.contrast(scale or None, is_cleared=is_cleared)
        if any(people.few_without_group for people in self._headcounts):
            return replace(contrast, bound=None)
        return contrast

    def _caveats(self, result: AssessResult) -> Iterator[Note]:
        """What the finding rests on and leaves out. What bars an all-clear comes first."""
        table, is_clear = self.resolved.table, result.finding == "below_tolerance"
        if not result.bar.limits:
            words = f"An all-clear needs a bar. State one with {flag('gap')} or {flag('ratio')}."
            yield Note("no_bar", words, narrows=result.finding != "gap_shown")
        if result.only_blanks:
            words = "Only the blanks stand in the way of an all-clear."
            yield Note("blanks_bar", words, narrows=True)
        if result.blanks and not caveats.is_missed(result):
            pairs = zip(self.examined, self.disclosed, strict=True)
            is_withheld = any(a.comparison.worst_gap != b.comparison.worst_gap for a, b in pairs)
            yield caveats.on_blanks(result, self.table, is_withheld=is_withheld)
        yield from caveats.on_omissions(result, self.table, self.every, self.options.recorded_only)
        for examiner, one, shown in zip(self.examiners, self.examined, self.disclosed, strict=True):
            yield from caveats.on_left_out(one.comparison, shown.comparison, examiner.limits)
        yield from caveats.on_withheld_amounts(self.disclosed, self.subgroups, self.options.alpha)
        yield from caveats.on_tails(table, self.parts.values(), result)
        yield from caveats.on_design(self.table, result)
        if is_clear:
            yield from caveats.on_rare_harm(result)
            yield from caveats.on_pooling(self.table, result)
            # The table has a doubt of its own where a group mostly meets no other at all.
            is_said = any(doubt.code == "never_compared" for doubt in table.open_doubts)
            if not is_said and not caveats.is_settled(table, table.roles.within):
                yield from [doubt for one in self.examined for doubt in one.doubts][:1]

    def _notes(self, result: AssessResult) -> Iterator[str]:
        resolved, tested = self.resolved, self.compared[-1].tested
        yield from resolved.table.notes
        yield from metric_notes(resolved.metric.component, tested)
        if small := caveats.small_groups(self.every):
            names = listed([repr(name) for name in small])
            words = f"Under the minimum share, so left out of the ratios and the test: {names}."
            yield Note("small_groups", words)
        if not _is_paired(self.every[-1]):
            words = f"Of more than {_MOST_GROUPS_PAIRED} groups, no pair is listed or searched."
            yield Note("unpaired", words)
        if result.at_floor and (result.pvalue or 0) > result.alpha:
            words = f"With so few permutations ({self.n_resamples:,}), the test can show no gap."
            yield Note("few_permutations", words)
        yield from (note for one in self.examined for note in one.notes)
        if "score" in result.blanks:
            rows = counted(result.blanks["score"], "row")
            yield Note("unscored", f"A metric that reads the score leaves out {rows} without one.")
        yield from caveats.on_straddling_units(tested)
        yield from caveats.on_unsearched(self.splits)
        if resolved.metric.traits.figure and result.value is None and not self._withholds_a_group:
            words = f"{result.metric} is undefined here: one of its denominators is zero."
            yield Note("figure_undefined", words)


def _is_paired(grouping: Grouping) -> bool:
    return len(grouping.table.group_names) <= _MOST_GROUPS_PAIRED


def _pvalue_of(candidate: Candidate, evidence: Evidence) -> float:
    """The pair's own, or else that of the groups with which it was tested."""
    if candidate.stratum is not None:
        return evidence.strata.get(candidate.stratum[0], 1)
    low, high = sorted([candidate.low.code, candidate.high.code])
    return evidence.pairs.get((low, high), 1 if evidence.pvalue is None else evidence.pvalue)
