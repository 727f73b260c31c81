"""Finds the seam that stealthy sampling leaves at a score's threshold.

The cheapest way to raise a group's rate is to trade its rows just below the threshold for its rows
just above. So the mix of groups jumps there. An honest sample's does not, if the population's mix
changes smoothly with the score. This is the balance check of a regression discontinuity design.

For each group, a local logistic regression gives its share of the rows near the threshold, as a
smooth function of the score. Rao's score test then asks whether a jump is missing from that model.
Rows with one score may be one kind of person, as in a tree's leaf, with a mix of their own. The
variance allows for that, as Lee and Card's does.

Coarse scores need a wide window. There only a jump against the trend counts, since a steep climb
looks like a jump along it. If the reference has enough scores, or shows a jump itself, rows are
shuffled between the tables instead.

References
----------
Lee and Card (2008). Regression discontinuity inference with specification error. *Journal of
    Econometrics* 142.
McCrary (2008). Manipulation of the running variable in the regression discontinuity design: a
    density test. *Journal of Econometrics* 142.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

import fairness_adversary as fa
from fairness_adversary_detectors.common import needs, shared_strata
from fairness_adversary_detectors.logistic import Logistic
from fairness_adversary_detectors.shifts import counts_by_level, shifts_pvalue

Floats = NDArray[np.float64]

# Tuned. After a change, check the figures of experiments/cutoff.py.
#: Of n rows, the window reaches this times n ** 0.75 to either side. A wider one has more power,
#: but takes a steep or winding mix for a jump. As n grows, it holds an ever smaller share.
_BANDWIDTH = 0.63
#: Each side of the window needs so many different scores. For that it may grow so many times.
_FEWEST_SCORES, _MOST_GROWTH = 3, 6
#: A group is tested if the window has so many of its rows, and so many others.
_FEWEST_ROWS = 15
#: From this share of the benchmark's rows on, comparing with a reference loses no power.
_ENOUGH_REFERENCE = 1 / 3
#: A smaller reference is used only if it shows a jump of its own, at this level.
_OWN_JUMP = 0.1
#: The picture, and the comparison with a reference, reach so many times as far as the window.
_WIDER, _BINS = 3, 6
#: The window takes at most this share of the smaller side, since a mix is steepest at the far end.
_MOST_OF_A_SIDE = 0.7
#: From so many digits on, rounding moves too few rows to matter.
_FINE = 4
#: In judging how lumpy the scores are, no one score counts for more rows than this.
_HEAVIEST = 50


@needs("nothing")
def cutoff(
    benchmark: fa.Decisions,
    reference: fa.Decisions | None,
    *,
    context: fa.Context,
    rng: np.random.Generator,
) -> fa.Evidence:
    """Does the mix of groups jump at the score's threshold? It needs no reference.

    If the reference has scores, the benchmark is compared with those. A jump that the population
    has too is then no evidence.
    """
    name, sign, threshold = _deciding_score(benchmark)
    favoured = fa.require_column(benchmark, "decision")
    ours = _Rows.of(benchmark, sign * _scores(benchmark, name, benchmark), favoured)
    theirs = None
    if reference is not None:
        scores = sign * _scores(reference, name, benchmark)
        decided = reference.decision
        theirs = _Rows.of(reference, scores, scores > threshold if decided is None else decided)
    has_own_jump = theirs is not None and theirs.jump()[0] <= _OWN_JUMP
    is_compared = (
        theirs is not None
        and _are_alike(ours, theirs, threshold)
        and (has_own_jump or len(theirs.score) >= _ENOUGH_REFERENCE * len(ours.score))
    )
    if theirs is not None and is_compared:
        pvalue, statistic, group = _beside(ours, theirs, threshold, context.n_resamples, rng)
    elif has_own_jump:
        raise fa.NotApplicable("The reference jumps too, and its scores are of another kind.")
    else:
        pvalue, statistic, group = ours.jump()
    if group is None:
        raise fa.NotApplicable(
            "Too few rows of two groups, or too few scores, are near the cut-off."
        )
    label = benchmark.group_names[group]
    bins = [replace(one, score=sign * one.score) for one in ours.bins(group)]
    finding = f"Near the cut-off of {name!r}, group {label!r} lies otherwise than in the reference."
    if not is_compared:
        finding = f"The mix of groups jumps at the cut-off of {name!r}, most of all for {label!r}."
    profile = fa.Profile(group=label, column=name, bins=tuple(bins))
    return fa.Evidence(statistic=statistic, pvalue=pvalue, finding=finding, profile=profile)


def _applies(benchmark: fa.Decisions) -> bool:
    try:
        return bool(_deciding_score(benchmark))
    except fa.NotApplicable:
        return False


cutoff.applies = _applies  # type: ignore[attr-defined]


def _deciding_score(table: fa.Decisions) -> tuple[str, int, float]:
    """The column, the sign that makes its high values favourable, and the threshold after that.

    Rounded scores may have both decisions at the threshold itself.
    """
    if (favoured := table.decision) is None or favoured.all() or not favoured.any():
        raise fa.NotApplicable("It needs yes-or-no decisions of both kinds.")
    roles = table.roles
    named = [roles.score, roles.decision if roles.threshold is not None else None]
    numbers = (str(name) for name, cells in table.features.items() if cells.dtype == float)
    for name in (*filter(None, named), *numbers):
        for sign in (1, -1):
            scores = sign * _scores(table, name, table)
            highest, lowest = np.fmax.reduce(scores[~favoured]), np.fmin.reduce(scores[favoured])
            if highest <= lowest and np.nanmin(scores) < highest:
                return name, sign, (highest + lowest) / 2
    raise fa.NotApplicable("It needs a score on which one threshold gives every decision.")


def _scores(table: fa.Decisions, name: str, benchmark: fa.Decisions) -> Floats:
    """Those that stand for this column of the benchmark. NaN if the table lacks them."""
    if (
        name == benchmark.roles.decision
        and table.roles.decision
        and table.roles.threshold is not None
    ):
        return table.thresholded
    if name in (benchmark.roles.score, table.roles.score) and table.score is not None:
        return table.score
    if name in table.features and table.features[name].dtype == float:
        return np.asarray(table.features[name])
    return np.full(len(table), np.nan)


def _are_alike(ours: _Rows, theirs: _Rows, threshold: float) -> bool:
    """Whether the reference's scores have the benchmark's scale and rounding."""

    def digits(scores: Floats) -> int:
        return next(
            (d for d in range(_FINE) if np.allclose(scores.round(d), scores, 1e-9, 0)), _FINE
        )

    is_clear = theirs.score != threshold
    # The benchmark places the threshold only to within a few rows.
    agrees = (theirs.score > threshold)[is_clear] == theirs.favoured[is_clear]
    has_both = 0 < np.count_nonzero(theirs.score > threshold) < len(theirs.score)
    return bool(has_both and agrees.mean() > 0.98 and digits(ours.score) == digits(theirs.score))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Those with a group and a score."""

    score: Floats
    favoured: NDArray[np.bool_]
    group: NDArray[np.intp]

    @classmethod
    def of(cls, table: fa.Decisions, score: Floats, favoured: NDArray[np.bool_]) -> _Rows:
        known = (table.group >= 0) & np.isfinite(score)
        return cls(score[known], favoured[known], table.group[known])

    @cached_property
    def place(self) -> Floats:
        """How many rows lie between each and the threshold. It is negative for a refusal."""
        import pandas as pd

        place = np.empty(len(self.score))
        place[self.favoured] = pd.Series(self.score[self.favoured]).rank() - 0.5
        place[~self.favoured] = 0.5 - pd.Series(-self.score[~self.favoured]).rank()
        return place

    @property
    def bandwidth(self) -> float:
        return float(_BANDWIDTH * len(self.score) ** 0.75)

    def jump(self) -> tuple[float, float, int | None]:
        """The adjusted p-value, the largest z-score, and its group. None if none can be tested."""
        from scipy.special import stdtr

        sides = [np.unique(np.abs(self.place[self.favoured == side])) for side in (False, True)]
        if min(map(len, sides)) < _FEWEST_SCORES:
            return 1.0, 0.0, None
        smaller = min(self.favoured.sum(), (~self.favoured).sum())
        usual = min(self.bandwidth, _MOST_OF_A_SIDE * smaller)
        # The last of the fewest scores on a side gets at least a third of the full weight.
        bandwidth = max(usual, *(1.5 * places[_FEWEST_SCORES - 1] for places in sides))
        near = np.abs(self.place) < bandwidth
        sizes = np.bincount(self.group[near])
        tested = np.flatnonzero(np.minimum(sizes, near.sum() - sizes) >= _FEWEST_ROWS)
        if not len(tested) or bandwidth > _MOST_GROWTH * self.bandwidth:
            return 1.0, 0.0, None
        place, score = self.place[near] / bandwidth, self.score[near]
        # A mix may be simple in the ranks or in the scores themselves, so the model has both.
        smooth = np.column_stack([place, place**2, (score - score.mean()) / score.std()])
        members = self.group[near] == tested[:, None]
        lumps = [self._lumpiness(int(group)) for group in tested]
        jumps = np.array(
            [_rao_z(m, smooth, place, rho) for m, (rho, _) in zip(members, lumps, strict=True)]
        )
        if bandwidth > usual:
            # Between coarse scores, a steep climb looks like a jump in its own direction. A forger
            # must work against the trend.
            within = place - np.where(place > 0, place[place > 0].mean(), place[place < 0].mean())
            jumps[jumps * (members @ within) > 0] = 0
        # Of two groups, the one's jump is the other's. The one that gains is named.
        is_pair = np.count_nonzero(sizes) == 2
        best = int(np.argmax(jumps if is_pair else np.abs(jumps)))
        z = abs(jumps[best])
        # Where most of the window is tied, the variance rests on few differences.
        is_lumpy = 2 * len(np.unique(place)) < len(place)
        tail = float(stdtr(max(lumps[best][1], 1) if is_lumpy else len(place), -z))
        return min(1.0, 2 * tail * (1 if is_pair else len(tested))), z, int(tested[best])

    def _lumpiness(self, group: int) -> tuple[float, int]:
        """The intraclass correlation of membership among rows with one score, and its freedom.

        It comes from the differences between neighbouring tied scores, never across the threshold.
        """
        places, codes, sizes = np.unique(self.place, return_inverse=True, return_counts=True)
        shares = np.bincount(codes, self.group == group) / sizes
        places, shares, sizes = places[tied := sizes > 1], shares[tied], sizes[tied]
        noise, counts = shares * (1 - shares) / (sizes - 1), np.minimum(sizes, _HEAVIEST)
        weights = (places[1:] * places[:-1] > 0) / (1 / counts[1:] + 1 / counts[:-1])
        if not weights.any():
            return 0.0, 0
        excess = np.average(np.diff(shares) ** 2 - noise[1:] - noise[:-1], weights=weights) / 2
        return float(np.clip(excess / np.var(self.group == group), 0, 1)), int(
            np.count_nonzero(weights)
        )

    def bins(self, group: int) -> Iterator[fa.ProfileBin]:
        place = self.place
        codes = np.floor(place * _BINS / (_WIDER * self.bandwidth))
        nearest = codes[place < 0].max(initial=-np.inf), codes[place > 0].min(initial=np.inf)
        for code in np.unique(codes):
            if -_BINS <= code < _BINS or code in nearest:
                rows = codes == code
                yield fa.ProfileBin(
                    place=float(place[rows].mean() / len(place)),
                    score=float(self.score[rows].mean()),
                    members=int(np.sum(self.group[rows] == group)),
                    rows=int(rows.sum()),
                )


def _rao_z(is_member: NDArray[np.bool_], smooth: Floats, place: Floats, lumpiness: float) -> float:
    """The score statistic for a step at zero, in a logistic model with triangular weights."""
    kernel, model = 1 - np.abs(place), Logistic(C=1000)
    model.fit(smooth, is_member, kernel)
    share = model.predict_proba(smooth)[:, 1]
    variance, terms = share * (1 - share), np.column_stack([smooth, np.ones(len(place))])
    # Only the part of the step that the smooth terms cannot imitate is evidence.
    root, step = np.sqrt(kernel * variance), (place > 0) * 1.0
    imitated = terms @ np.linalg.lstsq(terms * root[:, None], step * root, rcond=1e-6)[0]
    contrast = kernel * (step - imitated)
    spread = contrast * np.sqrt(variance)
    by_score = np.bincount(np.unique(place, return_inverse=True)[1], spread)
    total = (1 - lumpiness) * (spread @ spread) + lumpiness * (by_score @ by_score)
    return float(contrast @ (is_member - share) / np.sqrt(total + 1e-9))


def _beside(
    ours: _Rows, theirs: _Rows, threshold: float, n_resamples: int, rng: np.random.Generator
) -> tuple[float, float, int | None]:
    """Shuffles rows between the tables within groups, which assumes nothing about the mix.

    Rows count for more the nearer they are: upwards above the threshold, and downwards below it.
    """
    scores = np.concatenate([ours.score, theirs.score])
    pooled = _Rows(scores, scores > threshold, np.concatenate([ours.group, theirs.group]))
    bandwidth = _WIDER * ours.bandwidth * len(scores) / len(ours.score)
    nearness = np.sign(scores - threshold) * (1 - np.abs(pooled.place) / bandwidth).clip(0)
    strata = list(shared_strata(ours.group, theirs.group))
    if not (strata and nearness.any()):
        return 1.0, 0.0, None
    tables = [
        counts_by_level(nearness[np.concatenate([a, len(ours.score) + b])], len(a))
        for _, a, b in strata
    ]
    pvalue, squares = shifts_pvalue(tables, n_resamples, rng)
    return pvalue, float(np.sqrt(squares.sum())), strata[int(squares.argmax())][0]
