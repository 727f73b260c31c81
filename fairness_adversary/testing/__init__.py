"""Contract checks for components, for use in a plugin's own tests.

from fairness_adversary.testing import assert_contract

def test_my_attack():
    assert_contract(my_attack, kind="sampler")
"""

import traceback
from pathlib import Path
from typing import Any

from fairness_adversary.errors import InputError
from fairness_adversary.host.loading import KINDS, Entry
from fairness_adversary.host.registry import entries_of_kind, how_to_load, resolve
from fairness_adversary.host.specs import name_in
from fairness_adversary.host.toolkits import to_decisions
from fairness_adversary.measuring.design import Design
from fairness_adversary.notes import Note
from fairness_adversary.options import recorded, takes
from fairness_adversary.progress import listening, track
from fairness_adversary.seeds import Seeds
from fairness_adversary.testing.cases import Cases
from fairness_adversary.testing.check_result import Check, CheckResult, document
from fairness_adversary.testing.contracts import BrokenContract, contract_of
from fairness_adversary.verbs.check_options import CheckOptions
from fairness_adversary.verbs.provenance import record

__all__ = ["CheckResult", "assert_contract", "check"]


@takes(CheckOptions)
def check(component: Any, options: CheckOptions) -> CheckResult:
    """Run every check for the component's kind.

    Parameters
    ----------
    component
        A component's name, with options if you like, or the object itself.

    Examples
    --------
    >>> from fairness_adversary.testing import check
    >>> check("case-control", rng=0).outcome
    'kept'
    """
    seeds, checks, notes, own = Seeds.from_rng(options.rng), [], [], None
    given = None if options.table is None else to_decisions(options.table)
    entries = _entries(component, options.kind)
    if given is not None:
        are_metrics = all(entry.kind == "metric" for entry in entries)
        reader = {"A check": ("within", *["weight"] * are_metrics)}
        own = Design(given).prepared(
            reader, thinning=seeds.stream("rows"), advice="Leave them out."
        )
    for entry in entries:
        contract = contract_of(entry, options.runs, seeds, Cases(own))
        with track(f"Checking {entry.name}", len(contract)) as advance, listening(None):
            for name, run in contract.items():
                label = f"{entry.kind} {entry.name}"
                try:
                    checks.append(Check(component=label, name=name, outcome="passed", detail=run()))
                except Exception as error:
                    # On the user's rows, an exception's own words may quote one.
                    detail = _failure(error, quoting=own is None)
                    if own is not None:
                        notes.append(
                            Note(
                                "check_failed", f"{label} failed: {name}.", private=_failure(error)
                            )
                        )
                    checks.append(
                        Check(component=label, name=name, outcome="failed", detail=detail)
                    )
                advance()
    result = CheckResult(
        provenance=record(seeds.seed, recorded(options), {"table": given}, uses_features=True),
        outcome="broken" if any(one.outcome == "failed" for one in checks) else "kept",
        checks=tuple(checks),
        notes=tuple(notes),
    )
    return result._concluded(document)


@takes(CheckOptions)
def assert_contract(component: Any, options: CheckOptions) -> None:
    """Raise AssertionError, naming each failed check, unless the component keeps its contract.

    Parameters
    ----------
    component
        A component's name, with options if you like, or the object itself.
    """
    __tracebackhide__ = True
    result = check(component, **vars(options))
    if failures := [f"{c.name}: {c.detail}" for c in result.checks if c.outcome == "failed"]:
        raise AssertionError("\n".join([result.headline, *failures]))


def _entries(component: Any, kind: str | None) -> list[Entry]:
    if kind is not None:
        return [resolve(kind, component)]
    if not isinstance(component, str):
        raise InputError(f"Say which kind of component this is: {', '.join(KINDS)}.")
    kinds = [kind for kind in KINDS if name_in(component) in entries_of_kind(kind)]
    if not kinds:
        raise InputError(
            f"No component is called {component!r}. `plugins` lists them all. {how_to_load()}"
        )
    return [resolve(kind, component) for kind in kinds]


def _failure(error: BaseException, *, quoting: bool = True) -> str:
    """A failed check's own words, or the exception that began it all, with its place."""
    while error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        error = error.__cause__
    if isinstance(error, BrokenContract):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    words = f": {error}" if quoting else ""
    return f"{type(error).__name__}{words} ({Path(place.filename).name}, line {place.lineno})"
