"""Time and peak memory of the default detectors, each case in a process of its own."""

import numpy as np

import fairness_adversary as fa
import settings
from measuring import in_new_process, print_header, print_row, timed

CASES = {
    "Adult, one-hot": (2000, 18_000, lambda rows: settings.adult("forest", coded=False)),
    "generated × 14": (100_000, 1_000_000, lambda rows: settings.generated(rows, 0)),
}


def run(case: str, labelled: bool) -> tuple[float, str, int]:
    size, reference_size, load = CASES[case]
    rows = load(reference_size + 5 * size)
    ours, theirs = np.split(np.random.default_rng(0).permutation(len(rows)), [-reference_size])
    forged = fa.forge(rows.take(ours), size=size, sampler="case-control", distances=(), rng=0)
    reference = rows.take(theirs) if labelled else rows.take(theirs).without_decisions()
    result, seconds = timed(fa.detect, forged.decisions, reference, rng=0)
    return seconds, result.verdict, sum("Used a random" in note for note in result.notes)


def main() -> None:
    print_header("data", "rows", "reference holds", "seconds", "GB", "verdict", "subsampled")
    for case, (size, reference_size, _) in CASES.items():
        for labelled in (True, False):
            (seconds, *rest), peak = in_new_process(run, case, labelled)
            holds = "decisions" if labelled else "features"
            rows = f"{size:,} against {reference_size:,}"
            print_row(case, rows, holds, f"{seconds:.1f}", f"{peak:.2f}", *rest)


if __name__ == "__main__":
    main()
