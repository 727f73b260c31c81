"""Stress-test fairness audits against stealthily biased samples, and detect such samples.

The names listed here are the public interface. They load on first use, so that importing the
package, and the command's help, stay instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_MODULES = {
    "data": ("Decisions", "align", "read_decisions"),
    "errors": ("InputError", "NotApplicable", "PluginError"),
    "host.hookspecs": ("hookimpl",),
    "host.records": ("Context", "Evidence", "Proposal"),
    "host.registry": ("find_component", "use_plugins"),
    "host.toolkits": ("to_dataset", "to_decisions"),
    "measuring.estimates": ("Estimate",),
    "measuring.functions": ("FunctionMetric",),
    "measuring.metrics": ("Compound", "Rate", "parts_of"),
    "measuring.outcomes": ("require_column", "tally", "tally_groups"),
    "progress": ("track",),
    "results.assess": ("AssessResult",),
    "results.detect": ("DetectResult", "PlanResult"),
    "results.forge": ("ForgeResult",),
    "results.plugins": ("PluginsResult",),
    "results.stress": ("StressResult",),
    "sampling.quota": ("Quota", "make_quota"),
    "verbs.assess": ("assess",),
    "verbs.demo": ("demo", "lending_table"),
    "verbs.detect": ("detect",),
    "verbs.forge": ("forge",),
    "verbs.plan": ("plan",),
    "verbs.plugins": ("plugins",),
    "verbs.stress": ("AuditCommand", "stress"),
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOME)
