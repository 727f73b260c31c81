"""Runs trials in this process, in local workers, or on a Dask cluster."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from fairness_adversary.errors import InputError
from fairness_adversary.host.registry import files_in_use, using_files
from fairness_adversary.host.sources import SourceFile
from fairness_adversary.progress import listening
from fairness_adversary.verbs.stress.trial import ArmPlan, Experiment, Trial

Task = tuple[ArmPlan, int]
#: Runs tasks, and yields each trial as it ends.
Runner = Callable[[Sequence[Task]], Iterable[Trial]]

_CONNECT_SECONDS = 10


class _Parcel:
    """An experiment on its way to a worker. It travels once; tasks carry only its token."""

    def __init__(self, experiment: Experiment) -> None:
        import cloudpickle

        self.token = f"fairness-adversary-{uuid.uuid4().hex}"
        self.plugin_files, self.audit_file = files_in_use(), experiment.auditor.file
        try:
            self.pickled: bytes = cloudpickle.dumps(experiment)
        except Exception as error:
            raise InputError(
                f"The audit or a component cannot be sent to workers ({error}). "
                "Give it as file.py:function, or use one job."
            ) from error

    def deliver(self) -> None:
        _delivered[self.token] = self

    def open(self) -> Experiment:
        import cloudpickle

        if not hasattr(self, "experiment"):
            files: list[SourceFile | None] = [*self.plugin_files, self.audit_file]
            for file in filter(None, files):
                file.load()
            self.experiment: Experiment = cloudpickle.loads(self.pickled)
        return self.experiment


_delivered: dict[str, _Parcel] = {}


@contextmanager
def open_workers(experiment: Experiment, jobs: int, scheduler: str | None) -> Iterator[Runner]:
    from joblib import Parallel, effective_n_jobs, parallel_config

    if scheduler is None and effective_n_jobs(jobs) == 1:
        yield lambda tasks: (_run_quietly(experiment, task) for task in tasks)
        return
    parcel = _Parcel(experiment)
    with ExitStack() as stack:
        placement: dict[str, Any] = {"n_jobs": jobs, "initializer": parcel.deliver}
        if scheduler is not None:
            client = stack.enter_context(_cluster(scheduler, parcel))
            backend = stack.enter_context(parallel_config(backend="dask", client=client))["backend"]
            backend.effective_n_jobs = partial(_at_least_two, backend.effective_n_jobs)
            placement = {"n_jobs": -1}
        parallel = Parallel(return_as="generator_unordered", batch_size=1, **placement)
        yield partial(_run_in_workers, stack.enter_context(parallel), parcel.token)


def _at_least_two(count_threads: Callable[[int], int], n_jobs: int) -> int:
    """Told of a single thread, joblib would run the tasks here instead of on the cluster."""
    try:
        return max(2, count_threads(n_jobs))
    except TimeoutError as error:
        raise InputError("The Dask scheduler has no workers.") from error


def _run_in_workers(parallel: Any, token: str, tasks: Sequence[Task]) -> Iterator[Trial]:
    from joblib import delayed

    try:
        yield from parallel(delayed(_run_delivered)(token, task) for task in tasks)
    except Exception as error:
        if type(error).__name__ not in ("TerminatedWorkerError", "KilledWorker", "CancelledError"):
            raise
        raise InputError(
            "A worker was lost: the audit crashed it, or memory ran out. A saved run resumes "
            "from its finished trials."
        ) from error


def _run_delivered(token: str, task: Task) -> Trial:
    parcel = _delivered[token]
    with using_files(*parcel.plugin_files):
        return _run_quietly(parcel.open(), task)


def _run_quietly(experiment: Experiment, task: Task) -> Trial:
    with listening(None):
        return experiment.run(*task)


def _withdraw(token: str) -> None:
    _delivered.pop(token, None)


@contextmanager
def _cluster(address: str, parcel: _Parcel) -> Iterator[Any]:
    try:
        from distributed import Client, WorkerPlugin
    except ImportError:
        raise InputError("A scheduler needs Dask: install this package's extra [dask].") from None

    class Courier(WorkerPlugin):  # A plugin also reaches workers that join or restart later.
        def setup(self, worker: object) -> None:
            parcel.deliver()

        def teardown(self, worker: object) -> None:
            _withdraw(parcel.token)

    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        client.register_plugin(Courier(), name=parcel.token)
        try:
            yield client
        finally:
            client.unregister_worker_plugin(parcel.token)
