"""Deals tasks to whoever runs them."""

import threading
from collections import deque
from collections.abc import Hashable, Sequence
from itertools import groupby

from fairness_adversary.trials.arms import ArmPlan

#: An arm, and the number of a split.
Task = tuple[ArmPlan, int]


class TaskQueue:
    """The tasks that nobody has begun. Any thread may take one.

    The arms of a split share work, which a second worker would have to do again. So a split stays
    with one worker while other splits remain.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._splits = deque(deque(own) for _, own in groupby(tasks, key=lambda task: task[1]))
        self._begun: dict[Hashable, deque[Task]] = {}
        self._left, self._lock = len(tasks), threading.Lock()

    def __len__(self) -> int:
        return self._left

    def take(self, worker: Hashable) -> Task | None:
        with self._lock:
            if not self._left:
                return None
            if not self._begun.get(worker):
                self._begun[worker] = (
                    self._splits.popleft() if self._splits else max(self._begun.values(), key=len)
                )
            self._left -= 1
            return self._begun[worker].popleft()
