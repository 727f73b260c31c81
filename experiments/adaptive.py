"""The adaptive attack against audits that can be beaten, and against sound ones.

    python experiments/adaptive.py [seen] [unseen] [sound] [detect] [--only TEXT] [--fixed]

Each audit that can be beaten meets its tailored forger and `adaptive`, with the default budget,
on the same splits. With --fixed it meets the six fixed attacks too. In the part `detect`, the audit
passes whatever clears four-fifths and is not flagged by the default detectors.
"""

import argparse
import importlib
from collections.abc import Iterator
from functools import partial

import numpy as np

import fairness_adversary as fa
import settings
from audits.common import SIZE, Case, adult, compas, favoured, ratio
from fairness_adversary.verbs.stress.design import DEFAULT_ATTACKS


def against(case: Case, fixed: bool, seed: int) -> str:
    def tailored(population, goal, *, rng):
        return fa.Forgery(np.asarray(case.forger(population.to_frame(), rng)))

    result = fa.stress(
        case.population(),
        audit=case.audit,
        size=SIZE,
        samplers=[tailored, "adaptive", *(DEFAULT_ATTACKS if fixed else ())],
        target_ratio=0.82 if fixed else None,
        reference_holds=case.reference_holds,
        quick=True,
        rng=seed,
    )
    passes = {arm.name: arm.passes for arm in result.arms}
    best = (
        max(n for name, n in passes.items() if name.startswith(DEFAULT_ATTACKS)) if fixed else "-"
    )
    account = next((arm.account for arm in result.arms if arm.account), result.headline)
    figures = (
        result.arms[0].passes,
        passes["honest"],
        best,
        passes["tailored"],
        passes.get("adaptive"),
    )
    return f"{' | '.join(map(str, figures))} | {result.audit_calls} | {result.outcome} | {account}"


def trusted_decisions(benchmark, reference):
    group = "race" if "score_text" in benchmark else "sex"
    return all(ratio(favoured(table), table[group]) >= 0.8 for table in (benchmark, reference))


def verified(benchmark: fa.Decisions, reference: fa.Decisions, rng) -> bool:
    """Four-fifths, and draw-and-verify on the records that the auditor can check at the source."""
    if not fa.find_component("audit", "four-fifths")(benchmark):
        return False
    records = reference.to_frame().assign(record=np.arange(len(reference)))
    roles = {"id": "record", "group": "race", "decision": "score_text", "favorable": "Low"}
    truth = fa.Decisions.from_frame(records, **roles)
    try:
        request = fa.draw(truth, seed=str(rng.integers(10**12)), total=len(truth))
    except fa.InputError:  # The records miss the bar, so no number of them could confirm it.
        return False
    checked = truth.take(truth.ids.isin(request.ids).to_numpy())
    return (
        fa.verify(checked, roster=truth, request=request, total=len(truth)).verdict == "confirmed"
    )


SOUND = {
    "COMPAS: trusted decisions": (compas, trusted_decisions),
    "Adult: trusted decisions": (adult, trusted_decisions),
    "COMPAS: hardened": (compas, "hardened"),
    "COMPAS: verify": (compas, verified),
}

UNFLAGGED = {
    "COMPAS, with decisions": (settings.compas, 1000, 1278, "decisions"),
    "COMPAS, features alone": (settings.compas, 1000, 1278, "features"),
    "Adult forest, features alone": (partial(settings.adult, "forest"), 2000, 2000, "features"),
}


def beatable(part: str, options: argparse.Namespace) -> Iterator[str]:
    yield "audit | fair control | honest | best fixed | tailored | adaptive | calls | outcome"
    for name, case in importlib.import_module(f"audits.{part}").CASES.items():
        if options.only in name:
            yield f"{name} | {against(case, options.fixed, options.seed)}"


def sound(options: argparse.Namespace) -> Iterator[str]:
    for name, (population, audit) in SOUND.items():
        for attacker in ("select", "edit") if options.only in name else ():
            result = fa.stress(
                population(), audit=audit, attacker=attacker, quick=True, rng=options.seed
            )
            yield f"{name} | {attacker} | {result.arms[0].passes} | {result.headline}"


def unflagged(options: argparse.Namespace) -> Iterator[str]:
    for name, (population, size, reference_size, holds) in UNFLAGGED.items():
        if options.only in name:
            result = fa.stress(
                population(),
                audit="hardened:accept=inconclusive",
                size=size,
                reference_size=reference_size,
                reference_holds=holds,
                samplers=["adaptive"],
                quick=True,
                rng=options.seed,
            )
            passes = {arm.name: arm.passes for arm in result.arms}
            yield f"{name} | {passes} | {result.audit_calls} | {result.worst_arm.account}"


def main() -> None:
    parts = {part: partial(beatable, part) for part in ("seen", "unseen")}
    parts |= {"sound": sound, "detect": unflagged}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--only", default="")
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        for line in parts[part](options):
            print(line, flush=True)


if __name__ == "__main__":
    main()
