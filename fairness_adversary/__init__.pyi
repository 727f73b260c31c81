from .checks import check_count as check_count
from .compiling import compiled as compiled
from .data import Decisions as Decisions, align as align, read_decisions as read_decisions
from .errors import (
    InputError as InputError,
    NotApplicable as NotApplicable,
    PluginError as PluginError,
)
from .forging.attacks import run_attack as run_attack
from .forging.quota import Quota as Quota, QuotaError as QuotaError, make_quota as make_quota
from .forging.records import Edit as Edit, Forgery as Forgery, Goal as Goal
from .forging.rehearsal import Rehearsal as Rehearsal
from .host.hookspecs import hookimpl as hookimpl
from .host.protocols import (
    Attack as Attack,
    Audit as Audit,
    Converter as Converter,
    Detector as Detector,
    Distance as Distance,
    GroupTest as GroupTest,
    Metric as Metric,
    Sampler as Sampler,
)
from .host.records import Context as Context, Evidence as Evidence, Proposal as Proposal
from .host.registry import find_component as find_component, use_plugins as use_plugins
from .host.toolkits import to_dataset as to_dataset, to_decisions as to_decisions
from .measuring.clusters import Clusters as Clusters
from .measuring.estimates import Estimate as Estimate
from .measuring.functions import FunctionMetric as FunctionMetric
from .measuring.metrics import Compound as Compound, Rate as Rate, parts_of as parts_of
from .measuring.outcomes import (
    require_column as require_column,
    tally as tally,
    tally_groups as tally_groups,
)
from .progress import track as track
from .results.assess import AssessResult as AssessResult
from .results.detect import DetectResult as DetectResult, PlanResult as PlanResult
from .results.forge import ForgeResult as ForgeResult
from .results.loading import load_result as load_result
from .results.plugins import PluginsResult as PluginsResult
from .results.report import ReportResult as ReportResult
from .results.stress import StressResult as StressResult
from .results.verify import DrawResult as DrawResult, VerifyResult as VerifyResult
from .traits import Traits as Traits, traits_of as traits_of
from .verbs.assess import assess as assess
from .verbs.demo import demo as demo
from .verbs.detect import detect as detect
from .verbs.forge import forge as forge
from .verbs.lending import lending_table as lending_table
from .verbs.plan import plan as plan
from .verbs.plugins import plugins as plugins
from .verbs.report import report as report
from .verbs.stress import AuditCommand as AuditCommand, stress as stress
from .verbs.verify import draw as draw, verify as verify
