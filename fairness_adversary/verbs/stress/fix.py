"""The advice as code: the source of a hardened audit, with every argument that it needs."""

import sys
from collections.abc import Mapping
from typing import Any

from fairness_adversary.data import Decisions
from fairness_adversary.measuring.metrics import parts_of
from fairness_adversary.options import declared
from fairness_adversary.reports.result import plain
from fairness_adversary.traits import traits_of
from fairness_adversary.verbs.question import Question, ResolvedOptions
from fairness_adversary.verbs.stress.auditor import Auditor
from fairness_adversary.verbs.stress.command import AuditCommand

#: The most records that the advised draw looks up.
_MOST_CHECKED = 5_000
_DEFINE_THE_PROGRAM = """\
# First define your program: audit = fa.AuditCommand("its command", reads="its fixed path, if any")
# Save all this as hardened.py, and test it with --audit hardened.py:hardened."""
_OF_COUNTS = ("count", "favorable_count", "unfavorable_count")
#: The inputs of an audit that are no toolkit's own.
_PLAIN_INPUTS = ("frame", "arrays", "roster")


def hardening_options(
    resolved: ResolvedOptions, auditor: Auditor, question: Question
) -> dict[str, Any]:
    """The keywords with which `harden` reads such tables, and asks the run's question."""
    rows, bar, parts = resolved.table, resolved.bar, parts_of(resolved.metric.component).values()
    reads = {role for part in parts for role in traits_of(part).inputs}
    options, roles = dict(rows.keywords), rows.roles
    if rows.truth is not None and roles.truth_favorable and "truth" in reads:
        # Left unsaid, it would be in doubt for any trusted rows whose errors look odd.
        first, *others = roles.truth_favorable
        options.setdefault("truth_favorable", [first, *others] if others else first)
    if rows.origin is not None and auditor.takes not in _PLAIN_INPUTS:
        options = {"group": options["group"]}  # A toolkit's data know their other roles.
    for option in declared(Question):
        if option.name not in vars(bar) and getattr(question, option.name) != option.default:
            options[option.name] = getattr(question, option.name)
    options |= {name: x for name, x in vars(bar).items() if x is not None or name == "ratio"}
    if (rows.group < 0).any():  # The run's gaps leave such rows out too.
        options["recorded_only"] = True
    return options


def for_a_draw(options: Mapping[str, Any], rows: Decisions) -> dict[str, Any]:
    """A roster is a DataFrame with a line for each record, as `rows` has."""
    asked = {name: value for name, value in options.items() if name not in _OF_COUNTS}
    return {**rows.keywords, **asked, "budget": _MOST_CHECKED}


def source_of(options: Mapping[str, Any], auditor: Auditor, stock: str | None) -> str:
    """Python that defines `hardened`. The user's audit is `audit`, unless it is a `stock` one."""
    imports, options = ["import fairness_adversary as fa"], dict(options)
    if auditor.takes not in _PLAIN_INPUTS and auditor.is_users_function:
        options["audit_input"] = auditor.takes
    if auditor.fails_on:
        options["fails_on"] = auditor.fails_on
    written = {name: f"{plain(value)!r}," for name, value in options.items() if name != "metric"}
    if isinstance(metric := options.get("metric"), str):
        written["metric"] = f"{metric!r},"
    elif place := _importable(metric):
        imports.insert(0, "from {} import {} as metric\n".format(*place))
        written["metric"] = "metric,"
    elif metric is not None:
        written["metric"] = "metric,  # The one that you gave to stress."
    first = f"{stock!r}," if stock else "audit,"
    if isinstance(auditor.function, AuditCommand):
        # A command line may hold a password, so it is not written out.
        imports += ["", _DEFINE_THE_PROGRAM]
    arguments = (f"    {one}" for one in (first, *map("=".join, written.items())))
    return "\n".join([*imports, "", "hardened = fa.harden(", *arguments, ")\n"])


def _importable(value: Any) -> tuple[str, str] | None:
    """The shortest module that has this function under its own name, and that name."""
    name, parts = getattr(value, "__name__", ""), str(getattr(value, "__module__", "")).split(".")
    modules = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    found = (m for m in modules if name and vars(sys.modules.get(m, sys)).get(name) is value)
    return next(((module, name) for module in found), None)
