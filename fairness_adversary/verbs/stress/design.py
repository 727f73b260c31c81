"""Settles the sizes and the arms of a run."""

from collections.abc import Iterable
from typing import Any

from fairness_adversary.checks import check_count, check_share
from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.forging.quota import QuotaError, make_quota
from fairness_adversary.host.loading import Entry
from fairness_adversary.host.registry import resolve_each
from fairness_adversary.results.base import Reason
from fairness_adversary.verbs.stress.trial import ArmPlan

#: Fixed, so that installing a plugin changes no result.
DEFAULT_ATTACKS = (
    *("case-control", "fast-sbs", "fast-sbs-random"),
    *("tree-sbs", "exact-sbs", "blended-sbs"),
)
_DEFAULT_SIZE, _DEFAULT_REFERENCE_SIZE = 1000, 2000
#: Cells vary from split to split, so the default size keeps clear of the largest that fits.
_HEADROOM = 0.7


def settle_sizes(
    rows: Decisions, size: int | None, reference_size: int | None, criterion: str
) -> tuple[int, int, list[str]]:
    """The sizes of benchmark and reference, with a note if the default had to shrink."""
    if size is not None:
        check_count("size", size, least=2)
    if reference_size is None:
        reference_size = max(1, min(_DEFAULT_REFERENCE_SIZE, len(rows) // 4))
    left = len(rows) - check_count("reference_size", reference_size)
    wanted = size or max(2, min(_DEFAULT_SIZE, left // 3))
    if wanted > left:
        raise InputError(
            f"A benchmark of {wanted:,} and a reference of {reference_size:,} need more than the "
            f"{len(rows):,} rows that there are."
        )
    try:
        make_quota(rows, wanted if size else len(rows), criterion=criterion)
    except QuotaError as error:
        if size:
            raise InputError(f"{error} Setting the reference aside leaves fewer still.") from None
        fits = max(2, int(_HEADROOM * error.largest_size * left / len(rows)))
        if fits < wanted:
            return fits, reference_size, [Reason("benchmarks_shrunk", size=fits)]
    return wanted, reference_size, []


def find_attacks(samplers: Any) -> dict[str, Entry]:
    entries = resolve_each("attack", DEFAULT_ATTACKS if samplers is None else samplers)
    attacks = {entry.name: entry for entry in entries if not entry.traits.honest}
    if not attacks:
        raise InputError("Name at least one attack: honest samples are drawn in any case.")
    return attacks


def attack_plans(samplers: Iterable[str], target_ratio: float | None) -> list[ArmPlan]:
    """Each attack aimed at parity and, if there is one, at the ratio that just clears the bar."""
    aims = {"": 1.0}
    if target_ratio is not None and check_share("target_ratio", target_ratio, closed=True) < 1:
        aims[f"@{target_ratio:g}"] = target_ratio
    return [
        ArmPlan(sampler + suffix, "attack", sampler, ratio)
        for suffix, ratio in aims.items()
        for sampler in samplers
    ]
