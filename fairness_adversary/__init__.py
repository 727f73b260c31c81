"""Stress-test fairness audits against stealthily biased samples, and detect such samples.

The names listed here are the public interface. They load on first use, so that importing the
package, and the command's help, stay instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairness_adversary.data import Decisions, align, read_decisions
    from fairness_adversary.errors import InputError, NotApplicable, PluginError
    from fairness_adversary.host.hookspecs import hookimpl
    from fairness_adversary.host.records import Context, Evidence, Proposal
    from fairness_adversary.host.registry import find_component, use_plugins
    from fairness_adversary.host.toolkits import to_dataset, to_decisions
    from fairness_adversary.measuring.estimates import Estimate
    from fairness_adversary.measuring.functions import FunctionMetric
    from fairness_adversary.measuring.metrics import Compound, Rate, parts_of
    from fairness_adversary.measuring.outcomes import require_column, tally, tally_groups
    from fairness_adversary.progress import track
    from fairness_adversary.results.assess import AssessResult
    from fairness_adversary.results.detect import DetectResult, PlanResult
    from fairness_adversary.results.forge import ForgeResult
    from fairness_adversary.results.plugins import PluginsResult
    from fairness_adversary.results.stress import StressResult
    from fairness_adversary.sampling.quota import Quota, QuotaError, make_quota
    from fairness_adversary.verbs.assess import assess
    from fairness_adversary.verbs.demo import demo, lending_table
    from fairness_adversary.verbs.detect import detect
    from fairness_adversary.verbs.forge import forge
    from fairness_adversary.verbs.plan import plan
    from fairness_adversary.verbs.plugins import plugins
    from fairness_adversary.verbs.stress import AuditCommand, stress

__all__ = [
    "AssessResult",
    "AuditCommand",
    "Compound",
    "Context",
    "Decisions",
    "DetectResult",
    "Estimate",
    "Evidence",
    "ForgeResult",
    "FunctionMetric",
    "InputError",
    "NotApplicable",
    "PlanResult",
    "PluginError",
    "PluginsResult",
    "Proposal",
    "Quota",
    "QuotaError",
    "Rate",
    "StressResult",
    "align",
    "assess",
    "demo",
    "detect",
    "find_component",
    "forge",
    "hookimpl",
    "lending_table",
    "make_quota",
    "parts_of",
    "plan",
    "plugins",
    "read_decisions",
    "require_column",
    "stress",
    "tally",
    "tally_groups",
    "to_dataset",
    "to_decisions",
    "track",
    "use_plugins",
]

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
    "sampling.quota": ("Quota", "QuotaError", "make_quota"),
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
    return __all__
