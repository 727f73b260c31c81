"""Sums over the rows of every subgroup of one column, and of two.

Columns are joined into blocks, whose code is a combination of their levels. One pass over the rows
fills the cross table of two blocks, and its margins are the tables of all their pairs of columns.
The sums come in batches, so memory does not grow with the number of pairs.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairness_adversary.data import Bools, Floats, Ints
from fairness_adversary.verbs.assess.subgroups import Cut, Levels

# Tuned. After a change, check the figures of experiments/subgroups.py and verb_scale.py.
#: A subgroup of two columns needs this share of the rows, or else so many.
_LEAST_SHARE, _ENOUGH_ROWS = 0.02, 2000
#: The most combinations in a block. Its cross tables also have no more cells than there are rows.
_WIDEST_BLOCK = 200
#: A column may join one of the latest so many blocks.
_OPEN_BLOCKS = 20
#: A batch is made from cross tables with about so many cells, which stay in the cache.
_BATCH_CELLS = 400_000


class Tally(NamedTuple):
    #: Of shape (2, subgroup): the numbers of its two levels, or that of its one level twice.
    levels: Ints
    #: Of shape (term, label, subgroup).
    sums: Floats


class _Block(NamedTuple):
    """One column, or several that are joined."""

    #: Each row's combination of levels.
    codes: NDArray[np.uint8]
    #: The numbers of the levels, and for each level, which combinations hold it.
    levels: Ints
    margins: Bools

    @property
    def width(self) -> int:
        return int(self.margins.shape[1])

    def joined(self, other: "_Block") -> "_Block":
        margins = np.repeat(self.margins, other.width, axis=1), np.tile(other.margins, self.width)
        codes = self.codes * np.uint8(other.width) + other.codes
        return _Block(codes, np.append(self.levels, other.levels), np.vstack(margins))


class Tallies:
    """Sums of `terms`, by subgroup and label. Records that are labelled −1 are left out.

    The first term counts the rows, and None is 1 for each record. The levels of all the splits are
    numbered in turn.
    """

    def __init__(
        self,
        splits: Sequence[Cut],
        labels: Ints,
        n_labels: int,
        terms: Sequence[NDArray[Any] | None],
    ) -> None:
        self._splits, self._terms, self._n_labels = splits, terms, n_labels
        # Records that are left out still count towards a subgroup's size, under a last label.
        self._labels = np.where(labels < 0, n_labels, labels)
        self._depth = max(n_labels, int(self._labels.max()) + 1)
        counts = [len(split.levels) for split in splits]
        self._firsts = np.cumsum([0, *counts])
        self._split_of = np.repeat(np.arange(len(splits)), counts)

    def subgroup(self, first: int, second: int) -> Levels:
        levels = sorted({first, second})  # A name follows the table's order.
        places = self._split_of[levels]
        codes = (levels - self._firsts[places]).tolist()
        return Levels(tuple(self._splits[place] for place in places), tuple(codes))

    def alone(self) -> Tally:
        """The subgroups of one column."""
        levels = np.flatnonzero(np.take([split.alone for split in self._splits], self._split_of))
        return Tally(np.array([levels, levels]), self._by_level[:, : self._n_labels, levels])

    def in_pairs(self) -> Iterator[Tally]:
        """The subgroups of two columns that are large enough, and are not a level over again."""
        rows = self._by_level[0].sum(axis=0)
        total = len(self._labels) if self._terms[0] is None else self._terms[0].sum()
        least = min(_LEAST_SHARE * total, _ENOUGH_ROWS)
        for block, others, margins in self._batches(self._blocks(is_large=rows > least)):
            sums = self._crossed(block, others, margins)
            own, theirs = block.levels[:, None], np.concatenate([one.levels for one in others])
            shared = sums[0].sum(axis=0)
            is_kept = (shared >= least) & (shared < rows[own]) & (shared < rows[theirs])
            if others[-1] is block:  # It meets itself in both orders.
                is_kept[:, -len(own) :] &= own < block.levels
            kept = np.flatnonzero(is_kept)
            levels = np.array([grid.take(kept) for grid in np.broadcast_arrays(own, theirs)])
            sums = sums.reshape(len(sums), self._depth, -1)[:, : self._n_labels]
            yield Tally(levels, sums.take(kept, axis=-1))

    @cached_property
    def _by_level(self) -> Floats:
        """Of shape (term, label, level)."""
        sums = np.empty((len(self._terms), self._depth, len(self._split_of)))
        for split, first in zip(self._splits, self._firsts, strict=False):
            count = len(split.levels)
            cells = self._labels * (count + 1) + split.codes
            for own, term in zip(sums, self._terms, strict=True):
                table = np.bincount(cells, term, self._depth * (count + 1))
                own[:, first : first + count] = table.reshape(self._depth, -1)[:, :-1]
        return sums

    def _columns(self, is_large: Bools) -> Iterator[_Block]:
        """The splits that are paired. Levels that are too small to make a pair share one code."""
        for split, first in zip(self._splits, self._firsts, strict=False):
            large = np.flatnonzero(is_large[first : first + len(split.levels)])
            if split.paired and len(large):
                renumbered = np.full(len(split.levels) + 1, len(large), dtype=np.uint8)
                renumbered[large] = range(len(large))
                codes = renumbered[split.codes]
                yield _Block(codes, first + large, np.eye(len(large), codes.max() + 1, dtype=bool))

    def _blocks(self, is_large: Bools) -> list[_Block]:
        """The widest columns are placed first."""
        widest = min(_WIDEST_BLOCK, math.sqrt(len(self._labels) / self._depth))
        blocks: list[_Block] = []
        for column in sorted(self._columns(is_large), key=lambda column: -column.width):
            for at in range(len(blocks))[-_OPEN_BLOCKS:]:
                if blocks[at].width * column.width <= widest:
                    blocks[at] = blocks[at].joined(column)
                    break
            else:
                blocks.append(column)
        return blocks

    def _batches(self, blocks: list[_Block]) -> Iterator[tuple[_Block, list[_Block], Any]]:
        """Each block with some of those up to itself, and with the margins of those."""
        from scipy import sparse

        widest = max((block.width for block in blocks), default=1)
        step = max(_BATCH_CELLS // (widest**2 * self._depth * len(self._terms)), 1)
        for start in range(0, len(blocks), step):
            batch = blocks[start : start + step]
            every = sparse.block_diag([_sparse(one.margins) for one in batch], format="csr")
            for position, block in enumerate(blocks[start:], 1):
                others, margins = batch[:position], every
                if position < len(batch):
                    levels, width = np.sum([one.margins.shape for one in others], axis=0)
                    margins = every[:levels, :width]
                yield block, others, margins

    def _crossed(self, block: _Block, others: Sequence[_Block], margins: Any) -> Floats:
        """Of shape (term, label, the block's level, the others' level)."""
        terms, size = self._terms, self._depth * block.width
        widths = [other.width for other in others]
        within = (self._labels * block.width + block.codes) * (stride := max(widths))
        # The cross tables stand one below another, with a row for each combination of the others.
        tables, cells, top = np.empty((sum(widths), len(terms), size)), np.empty_like(within), 0
        for other, width in zip(others, widths, strict=True):
            np.add(within, other.codes, out=cells)
            for k, term in enumerate(terms):
                table = np.bincount(cells, term, size * stride).reshape(size, stride)
                tables[top : top + width, k] = table[:, :width].T
            top += width
        theirs = (margins @ tables.reshape(top, -1)).reshape(margins.shape[0], -1, block.width)
        both: Floats = _sparse(block.margins) @ theirs.T.reshape(block.width, -1)
        return np.moveaxis(both.reshape(len(block.levels), len(terms), self._depth, -1), 0, 2)


def _sparse(margins: Bools) -> Any:
    """A sparse product adds in a fixed order, whereas that of BLAS depends on the processor."""
    from scipy import sparse

    return sparse.csr_array(margins, dtype=float)
