"""Runs trials in this process, in local workers, or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import version
from itertools import repeat
from queue import SimpleQueue
from statistics import median
from typing import Any

from fairness_adversary.errors import InputError
from fairness_adversary.host.registry import files_in_use, using_files
from fairness_adversary.janitor import SCRATCH_VARIABLE, scratch_folder
from fairness_adversary.memory import usable_bytes
from fairness_adversary.options import flags_in_use, naming_flags
from fairness_adversary.progress import listening
from fairness_adversary.trials.arms import Trial
from fairness_adversary.trials.experiment import Experiment
from fairness_adversary.trials.task_queue import Task, TaskQueue

#: Runs tasks, and yields each trial as it ends.
Runner = Callable[[Sequence[Task]], Iterable[Trial]]

_CONNECT_SECONDS, _EXIT_SECONDS = 10, 3
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
#: What a worker is taken to need: its libraries and solvers, and copies of the encoded rows.
_WORKER_BYTES, _WORKER_BYTES_PER_CELL = 1_000_000_000, 48

# Tuned. After a change, check the figures of experiments/command_speed.py.
#: Workers take about this long to start, so a run that may choose does without them if it looks no
#: longer. It goes by so many of its latest trials.
_SECONDS_ALONE, _RECENT = 1.5, 15
#: With another version of one of these, a worker could draw other rows from the same seed.
_SAME_EVERYWHERE = ("fairness-adversary", "numpy")


@contextmanager
def open_workers(
    experiment: Experiment, jobs: int | None, scheduler: str | None
) -> Iterator[Runner]:
    """`jobs` is a number of processes, -1 for all cores, or None to suit the run."""
    with ExitStack() as opened:
        if scheduler is not None:
            yield opened.enter_context(_cluster(scheduler, _Shipment(experiment)))
        elif jobs is None and experiment.is_safe_in_parallel:
            yield _Unhurried(experiment, opened)
        elif jobs is not None and (count := _worker_count(experiment, jobs)) > 1:
            yield opened.enter_context(_local_workers(count, _Shipment(experiment)))
        else:
            yield partial(_run_here, experiment)


@dataclass(frozen=True)
class _Workers:
    """Other processes, which have the shipment with this token."""

    executors: Iterable[Executor]
    token: str
    #: The error with which an executor reports a dead process.
    lost: type[Exception]
    waking: list[Future[None]] = field(default_factory=list)

    def __call__(self, tasks: Sequence[Task]) -> Iterator[Trial]:
        return self.work_off(TaskQueue(tasks))

    def are_ready(self) -> bool:
        """The first call wakes them."""
        if not self.waking:
            self.waking.extend(one.submit(_unpack, self.token) for one in self.executors)
        return all(future.done() for future in self.waking)

    def work_off(self, queue: TaskQueue, at_once: int = 1) -> Iterator[Trial]:
        """Keep each worker supplied with so many tasks."""
        running: dict[Future[Trial], tuple[int, Executor]] = {}

        def feed(number: int, executor: Executor) -> bool:
            if task := queue.take(number):
                running[executor.submit(_run_shipped, self.token, task)] = number, executor
            return bool(task)

        try:
            for _ in range(at_once):
                for worker in enumerate(self.executors):
                    if not feed(*worker):
                        break
            while running:
                done, _ = wait(running, return_when=FIRST_COMPLETED)
                # Finished trials are handed over before anything that can raise.
                yield from (f.result() for f in done if not f.cancelled() and not f.exception())
                for future in done:
                    future.result()
                    feed(*running.pop(future))
        except (self.lost, CancelledError) as error:
            raise InputError(
                "A worker was lost: the audit crashed it, or memory ran out. A saved run resumes "
                "from its finished trials."
            ) from error


class _Unhurried:
    """Runs trials in this process. If the run looks long, workers join in on the other cores."""

    def __init__(self, experiment: Experiment, opened: ExitStack) -> None:
        self._experiment, self._opened = experiment, opened
        #: Feeds the workers while this thread is busy. It is closed after them, which frees it.
        self._feeder = opened.enter_context(ThreadPoolExecutor(1))
        #: Of each trial that was run here.
        self._seconds: list[float] = []

    def __call__(self, tasks: Sequence[Task]) -> Iterator[Trial]:
        queue, helpers = TaskQueue(tasks), None
        ended: SimpleQueue[Trial | BaseException] = SimpleQueue()
        for _ in tasks:
            # A worker's trial is handed over first, so that a saved run has it.
            task = queue.take(self) if ended.empty() else None
            if helpers is None and (helpers := self._ready_helpers(len(queue))):
                # The feeder waits for this thread's turn at the GIL, so it keeps a task ahead.
                self._feeder.submit(_relay, helpers.work_off(queue, at_once=2), ended)
            try:
                trial = self._run(task) if task else ended.get()
            except BaseException:
                # Workers may have finished many trials during this one.
                finished = [ended.get() for _ in range(ended.qsize())]
                yield from (one for one in finished if not isinstance(one, BaseException))
                raise
            if isinstance(trial, BaseException):
                raise trial
            yield trial

    def _run(self, task: Task) -> Trial:
        start = time.monotonic()
        trial = _run_quietly(self._experiment, task)
        self._seconds.append(time.monotonic() - start)
        return trial

    def _ready_helpers(self, trials_left: int) -> _Workers | None:
        if trials_left and self._looks_long(trials_left) and self._helpers:
            return self._helpers if self._helpers.are_ready() else None
        return None

    def _looks_long(self, trials_left: int) -> bool:
        # The first trial of each attack loads its solver, so the mean would foretell too much.
        usual = median(self._seconds[-_RECENT:] or [0])
        return "_helpers" in vars(self) or sum(self._seconds) + trials_left * usual > _SECONDS_ALONE

    @cached_property
    def _helpers(self) -> _Workers | None:
        if (count := _worker_count(self._experiment, None)) > 1:
            with suppress(InputError):  # What cannot be sent to workers runs here.
                shipment = _Shipment(self._experiment)
                return self._opened.enter_context(_local_workers(count, shipment, beside_us=True))
        return None


def _relay(trials: Iterable[Trial], ended: SimpleQueue[Trial | BaseException]) -> None:
    try:
        for trial in trials:
            ended.put(trial)
    except BaseException as error:
        ended.put(error)


def _run_here(experiment: Experiment, tasks: Sequence[Task]) -> Iterator[Trial]:
    return (_run_quietly(experiment, task) for task in tasks)


def _worker_count(experiment: Experiment, jobs: int | None) -> int:
    # A daemon, such as a worker of Dask or of multiprocessing, may not have children.
    if jobs == 1 or multiprocessing.current_process().daemon:
        return 1
    from loky import cpu_count

    if jobs is not None:
        return int(cpu_count()) if jobs == -1 else jobs
    cells = len(experiment.rows) * len(experiment.rows.point_columns)
    return min(int(cpu_count()), usable_bytes() // (_WORKER_BYTES + _WORKER_BYTES_PER_CELL * cells))


class _Shipment:
    """An experiment on its way to the workers. It travels once; tasks carry only its token."""

    def __init__(self, experiment: Experiment) -> None:
        import cloudpickle

        self.token = f"fairness-adversary-{uuid.uuid4().hex}"
        self.plugin_files, self.other_files = files_in_use(), experiment.files
        self.flags = flags_in_use()
        self.versions = {name: version(name) for name in _SAME_EVERYWHERE}
        try:
            self.pickled: bytes = cloudpickle.dumps(experiment)
        except Exception as error:
            raise InputError(
                f"The audit or a component cannot be sent to workers ({error}). "
                "Give it as file.py:function, or use one job."
            ) from error

    @cached_property
    def experiment(self) -> Experiment:
        for name, ours in self.versions.items():
            if version(name) != ours:
                raise InputError(
                    f"A worker has {name} {version(name)}, and this run has {ours}. Install the "
                    "same version everywhere, so that one seed gives one result."
                )
        try:
            for file in (*self.plugin_files, *self.other_files):
                file.load()
            experiment: Experiment = pickle.loads(self.pickled)
        except Exception as error:
            raise InputError(
                f"A worker cannot load the audit or a component: {type(error).__name__}: {error}. "
                "Whatever they import must be installed there."
            ) from error
        return experiment


@contextmanager
def _local_workers(
    count: int, shipment: _Shipment, *, beside_us: bool = False
) -> Iterator[_Workers]:
    """Each worker has an executor of its own, which starts it when it gets its first task.

    If they work `beside_us`, this process is one of the `count`.
    """
    from loky import ProcessPoolExecutor, cpu_count
    from loky.backend.context import LokyContext

    threads = str(max(1, cpu_count() // count))
    defaults = {f"{pool}_NUM_THREADS": threads for pool in _THREAD_POOLS} | {
        "VECLIB_MAXIMUM_THREADS": threads,
        # Loading the solvers would look like a leak, for which loky restarts a worker.
        "LOKY_MAX_MEMORY_LEAK_SIZE": str(max(_WORKER_BYTES, usable_bytes() // count)),
    }
    with ThreadPoolExecutor(count) as closers, scratch_folder() as folder:
        start = pickle.dumps(_WorkerStart(shipment))
        workers = [
            ProcessPoolExecutor(
                max_workers=1,
                context=LokyContext(),  # By name, we might get that of joblib's own copy of loky.
                initializer=pickle.loads,
                initargs=(start,),
                env=defaults | dict(os.environ) | {SCRATCH_VARIABLE: str(folder)},
            )
            for _ in range(count - beside_us)
        ]
        started, unfinished = _Workers(workers, shipment.token, BrokenExecutor), True
        try:
            yield started
            unfinished = not all(future.done() for future in started.waking)
        finally:
            closing = [closers.submit(w.shutdown, kill_workers=unfinished) for w in workers]
            # A worker waits for whatever the audit left running, so the janitor ends a slow one.
            wait(closing, timeout=_EXIT_SECONDS)


class _WorkerStart:
    """Sets a worker up when it is unpickled.

    An ordinary initializer would be imported while we wait, so workers would start one by one.
    """

    def __init__(self, shipment: _Shipment) -> None:
        self.shipment = shipment

    def __reduce__(self) -> tuple[Any, ...]:
        return _start_worker, (self.shipment,)


@contextmanager
def _cluster(address: str, shipment: _Shipment) -> Iterator[Runner]:
    try:
        from distributed import Client, KilledWorker, WorkerPlugin
    except ImportError:
        raise InputError("A scheduler needs Dask: install this package's extra [dask].") from None

    class Courier(WorkerPlugin):  # A plugin also reaches workers that join or restart later.
        def setup(self, worker: object) -> None:
            _receive(shipment)

        def teardown(self, worker: object) -> None:
            _forget(shipment.token)

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        client.register_plugin(Courier(), name=shipment.token)
        try:
            executor = client.get_executor(pure=False)
            _wait_for_a_worker(client, executor)
            yield _Workers(repeat(executor), shipment.token, KilledWorker)
        finally:
            with suppress(OSError):  # The scheduler may be what was lost.
                client.unregister_worker_plugin(shipment.token)


def _wait_for_a_worker(client: Any, executor: Executor) -> None:
    if not client.nthreads():
        try:
            executor.submit(int).result(_CONNECT_SECONDS)  # Work wakes an adaptive cluster.
        except TimeoutError as error:
            raise InputError("The Dask scheduler has no workers.") from error


# The rest runs in the workers.

_received: dict[str, _Shipment] = {}
_unpacking = threading.Lock()


def _start_worker(shipment: _Shipment) -> None:
    # Ctrl-C is for the main process to act on. SIG_IGN would pass on to an audit's programs.
    signal.signal(signal.SIGINT, lambda *_: None)
    warnings.filterwarnings("ignore", "invalid escape sequence")  # In POT's docstrings.
    _receive(shipment)


def _receive(shipment: _Shipment) -> None:
    _received[shipment.token] = shipment


def _forget(token: str) -> None:
    _received.pop(token, None)


@contextmanager
def _unpacked(token: str) -> Iterator[Experiment]:
    shipment = _received[token]
    with using_files(*shipment.plugin_files), naming_flags(shipment.flags):
        with _unpacking:  # A second thread would find the user's file half loaded.
            experiment = shipment.experiment
        yield experiment


def _unpack(token: str) -> None:
    with _unpacked(token):
        pass


def _run_shipped(token: str, task: Task) -> Trial:
    with _unpacked(token) as experiment:
        return _run_quietly(experiment, task)


def _run_quietly(experiment: Experiment, task: Task) -> Trial:
    with listening(None):
        return experiment.run(*task)
