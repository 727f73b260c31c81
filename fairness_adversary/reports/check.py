"""The words and tables of `check`."""

from collections.abc import Iterator
from itertools import groupby

from fairness_adversary.reports.layout import Row, Section
from fairness_adversary.reports.notation import said_once
from fairness_adversary.reports.story import Story
from fairness_adversary.results.check import CheckResult
from fairness_adversary.wording import listed


def state(result: CheckResult, lay: bool) -> Iterator[str]:
    failed = [check.name for check in result.checks if check.outcome == "failed"]
    outcome = f"failed: {listed(failed)}" if failed else f"passed all {len(result.checks)} checks"
    yield f"The {listed(said_once(check.component for check in result.checks))} {outcome}."


def tell(result: CheckResult) -> Story:
    return Story(
        question="Does this component keep its contract?",
        verdict=result.outcome.capitalize(),
        tone="finding" if result.outcome == "broken" else "neutral",
    )


def lay_out(result: CheckResult, lay: bool) -> Iterator[Section]:
    for component, checks in groupby(result.checks, key=lambda check: check.component):
        yield Section(
            component,
            ["check", "outcome", "detail"],
            [Row([check.name, check.outcome, check.detail]) for check in checks],
            text_columns=3,
        )
