"""`harden`: an audit, together with a check that no choice of rows can switch off.

The check reads nothing that the organisation chose. It demands that trusted rows are *shown* to
clear the bar, by an equivalence test, or else that a draw from the roster confirms it. So a model
that misses the bar passes with a chance of about alpha at most, whatever the audit overlooks. The
exception is a group so rare that the sample may hold none of it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd

import fairness_adversary as fa
from fairness_adversary.data import Decisions, group_keys, several
from fairness_adversary.data.options import FrameOptions
from fairness_adversary.errors import InputError
from fairness_adversary.host.toolkits import to_decisions, toolkit_of
from fairness_adversary.measuring.disparity import Grouping
from fairness_adversary.options import Option, declared, flag, recorded
from fairness_adversary.seeds import RngLike
from fairness_adversary.verbs.question import DEFAULT, Question
from fairness_adversary.verbs.stress.audit_endings import AuditError, AuditVerdict
from fairness_adversary.verbs.stress.auditor import Auditor, Lookup, find_auditor


@dataclass(frozen=True, kw_only=True)
class _Demand(Question):
    recorded_only: Annotated[bool, Option("Leave rows of unknown group out.")] = False
    budget: Annotated[int | None, Option("The most records that a draw looks up.")] = None


@dataclass(frozen=True)
class Defence:
    """The two checks that can be added to an audit, for one question and one way to read."""

    roles: Mapping[str, Any]
    demand: _Demand

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        of_tables = {option.name for option in declared(FrameOptions)}
        if strange := options.keys() - of_tables - {option.name for option in declared(_Demand)}:
            raise TypeError(f"harden() got an unexpected keyword argument {min(strange)!r}")
        roles = {name: value for name, value in options.items() if name in of_tables}
        return cls(roles, _Demand(**{n: v for n, v in options.items() if n not in roles}))

    def read(self, table: Any) -> Decisions:
        if isinstance(table, Decisions) or toolkit_of(table):
            # Such a table knows its roles, and is read again only if it is told of others.
            with suppress(InputError):
                known = (own := to_decisions(table)).keywords
                if all(several(known.get(n)) == several(v) for n, v in self.roles.items()):
                    return own
            if not isinstance(table, Decisions):
                return to_decisions(table, **self.roles)
            if "favorable_count" not in self.roles:
                return table.reread(**self.roles)
            table = table.to_frame()  # Its rows were expanded, and have counts of one.
        if "group" not in self.roles:
            raise InputError(
                f"Tell harden the columns, with {flag('group')} and {flag('decision')}."
            )
        return Decisions.from_frame(table, **self.roles)

    def question(self, table: Decisions) -> dict[str, Any]:
        """As the keywords of a verb, with the bar stated in full."""
        if table.decision is None and table.value is None:
            raise InputError("The trusted rows need their decisions: features clear no model.")
        resolved = self.demand.resolved(table)
        if not resolved.bar.limits:
            raise InputError(
                f"{resolved.metric.name} has no bar by default. Give harden one, with "
                f"{flag('ratio')} or {flag('gap')}."
            )
        asked = ("metric", "criterion", "min_share", "alpha", "recorded_only")
        return {name: getattr(self.demand, name) for name in asked} | vars(resolved.bar)

    def assess(self, trusted: Any) -> fa.AssessResult:
        table = self.read(trusted)
        question = self.question(table)
        question["min_share"] = self._shown_small(table.n_rows)
        # An all-clear rests on bounds alone, so the test of a difference needs no precision.
        return fa.assess(table, **question, scan=False, n_resamples=99, rng=0)

    def _shown_small(self, rows: int) -> float:
        """A sample's share under which a group is shown to be under the minimum share.

        Leaving out every group that merely looks small would excuse half of those at the minimum.
        """
        from scipy.special import bdtr

        if not self.demand.min_share:
            return 0.0
        at_most = bdtr(np.arange(rows + 1), rows, self.demand.min_share)
        return int(np.searchsorted(at_most, self.demand.alpha)) / rows

    def spot_check(
        self, roster: pd.DataFrame, lookup: Lookup, total: int, rng: RngLike
    ) -> fa.VerifyResult:
        if self.roles.get("id") is None:
            name = "_".join(["id", *map(str, roster.filter(regex="^id"))])
            by_index = replace(self, roles={**self.roles, "id": name})
            rows = roster.assign(**{name: roster.index})
            return by_index.spot_check(rows, lambda ids: _with_index(lookup(ids), name), total, rng)
        table, seed = self.read(roster), np.random.default_rng(rng).bytes(16).hex()
        question = self.question(table)
        return fa.spot_check(
            table, lookup, total=total, budget=self.demand.budget, seed=seed, **question
        )


def _with_index(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    return frame.assign(**{name: frame.index})


@dataclass(frozen=True, eq=False, repr=False)
class Hardened:
    """What both kinds of hardened audit share."""

    takes: ClassVar[str] = "decisions"
    defence: Defence
    audit: Any
    audit_input: str | None
    fails_on: Any
    _auditors: dict[str | None, Auditor] = field(default_factory=dict)

    __call__: ClassVar[Callable[..., bool]]

    def inner(self, toolkit: str | None = None) -> Auditor:
        if toolkit not in self._auditors:
            found = find_auditor(self.audit, self.audit_input, toolkit, self.fails_on)
            self._auditors[toolkit] = found
        return self._auditors[toolkit]

    def under_stress(self, outer: Auditor, takes: str | None, toolkit: str | None) -> Auditor:
        """What `stress` is told of the audit's form is meant for the user's own function."""
        takes, fails_on = self.audit_input or takes, (*self.inner().fails_on, *outer.fails_on)
        inner = find_auditor(self.audit, takes, toolkit, fails_on)
        stated = {n: v for n, v in recorded(self.defence.demand).items() if v is not DEFAULT}
        stated["metric"] = getattr(stated["metric"], "__name__", stated["metric"])
        return replace(
            outer,
            name=outer.name if outer.file or outer.module else f"harden({inner.name})",
            function=replace(self, _auditors={None: inner}),
            takes=outer.takes if outer.draws_its_rows else "decisions",
            is_stock=False,
            wrapped=inner,
            hardened_with=stated | dict(self.defence.roles),
        )

    def _audit_passes(self, benchmark: Any, reference: Any, rng: RngLike) -> bool:
        """A table that is already in the audit's form reaches it untouched."""
        inner, read = self.inner(toolkit_of(benchmark)), self.defence.read
        tables = [
            table
            if not isinstance(table, Decisions) and inner.takes == (toolkit_of(table) or "frame")
            else read(table)
            for table in (benchmark, reference)
        ]
        asked = {}
        if inner.takes == "decisions":
            resolved, demand = self.defence.demand.resolved(read(reference)), self.defence.demand
            asked = {"criterion": demand.criterion, "min_share": demand.min_share}
            asked |= {"metric": resolved.metric.component, "bar": resolved.bar}
        return _passed(lambda: inner.judge(tables[0], tables[1], asked, np.random.default_rng(rng)))

    def __repr__(self) -> str:
        return f"harden({self.inner().name})"


def _passed(judge: Callable[[], AuditVerdict]) -> bool:
    try:
        return judge().passed
    except AuditError as error:
        raise error.__cause__ or error from None  # The audit's own error, as it would raise it.


class WithTrustedRows(Hardened):
    """Passes if the audit does, and the trusted rows are shown to clear the bar."""

    def __call__(self, benchmark: Any, reference: Any, *, rng: RngLike = None) -> bool:
        if reference is None:
            raise InputError("This audit needs trusted rows, and got no reference.")
        trusted = self.defence.read(reference)
        return (
            len(trusted.group_names) > 1
            and self.assess(trusted).finding == "below_tolerance"
            and self._audit_passes(benchmark, reference, rng)
            # Trusted rows say nothing of a group that they lack.
            and self._has_every_group(trusted, self.defence.read(benchmark))
        )

    def assess(self, reference: Any) -> fa.AssessResult:
        """The result for the trusted rows alone, which says why they fall short."""
        return self.defence.assess(reference)

    def _has_every_group(self, trusted: Decisions, benchmark: Decisions) -> bool:
        held, needed = group_keys(trusted.group_names, benchmark.group_names)
        compared = Grouping(benchmark, self.defence.demand.min_share).compared
        return {needed[g] for g in compared} <= {held[g] for g in Grouping(trusted, 0).compared}


class WithSpotCheck(Hardened):
    """Passes if the audit does, and a draw from the roster confirms that it clears the bar."""

    def __call__(
        self, roster: pd.DataFrame, lookup: Lookup, total: int, *, rng: RngLike = None
    ) -> bool:
        own = np.random.default_rng(rng)
        if self.defence.spot_check(roster, lookup, total, own).verdict != "confirmed":
            return False
        if (inner := self.inner()).draws_its_rows:
            return _passed(lambda: inner.judge_roster(roster, lookup, total, own))
        return self._audit_passes(roster, roster, own)


def harden(
    audit: Any,
    *,
    remedy: str | None = None,
    audit_input: str | None = None,
    fails_on: Any = (),
    **options: Any,
) -> Any:
    """An audit `(benchmark, reference)` that passes if `audit` does, and trusted rows bear it out.

    The reference must be shown to clear the bar: its confidence bounds, and not only its figures,
    keep within it. Nothing more is demanded. The hardened audit takes DataFrames, `Decisions` or a
    toolkit's data, and returns True or False. Its method `assess(reference)` says why trusted rows
    fall short.

    Parameters
    ----------
    audit
        An audit in any form that `stress` takes.
    remedy
        With "draw_and_verify", the hardened audit takes `(roster, lookup, total)`, and demands
        "confirmed" from `spot_check`. `audit` then gets the roster for each of its tables. This is
        the default for an audit that takes those parameters itself.
    audit_input, fails_on
        As in `stress`.
    options
        The columns' roles, as in `Decisions.from_frame`. The question, as in `stress`: `metric`,
        `criterion`, `min_share`, `ratio`, `gap`, `adverse_ratio` and `alpha`. Also `recorded_only`
        as in `assess`, and `budget` as in `spot_check`.

    Examples
    --------
    >>> import fairness_adversary as fa
    >>> def four_fifths(benchmark):
    ...     rates = (benchmark["decision"] == "approved").groupby(benchmark["sex"]).mean()
    ...     return rates.min() >= 0.8 * rates.max()
    >>> roles = {"group": "sex", "decision": "decision", "favorable": "approved"}
    >>> loans = fa.lending_table(3000, rng=0)
    >>> forged = fa.forge(fa.Decisions.from_frame(loans, **roles), size=400, rng=0)
    >>> benchmark, trusted = forged.decisions.to_frame(), fa.lending_table(1500, rng=1)
    >>> bool(four_fifths(benchmark)), fa.harden(four_fifths, **roles)(benchmark, trusted)
    (True, False)
    """
    plain = Hardened(Defence.of(options), audit, audit_input, fails_on)
    draws = plain.inner().draws_its_rows
    choices = ["draw_and_verify"] if draws else ["trusted_decisions", "draw_and_verify"]
    if remedy not in (None, *choices):
        raise InputError(
            f"This audit's {flag('remedy')} is {' or '.join(choices)}; got {remedy!r}."
        )
    hardened = WithSpotCheck if draws or remedy == "draw_and_verify" else WithTrustedRows
    return hardened(**vars(plain))
