"""Temporary folders and child processes that do not outlive us, even if we are killed.

No process can tidy up after SIGKILL. So a second one, the janitor, runs this file and waits on a
pipe from us. The pipe closes when we end, however that happens, and the janitor then tidies up.

Our processes are known by the folder's name in their environment, which a process can only
inherit. So no process id is ever taken on trust, and no signal goes to a whole group.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

#: Set it to a scratch folder for a child process. The child and all that it starts then end with
#: that folder, and the child puts its own scratch folders inside.
SCRATCH_VARIABLE = "FAIRNESS_ADVERSARY_SCRATCH"
_PREFIX = "audit-"
_CLOCK_SLACK_SECONDS = 2


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder. It ends with the block, and so does each process marked with it."""
    outer = os.environ.get(SCRATCH_VARIABLE)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=outer)).absolute()
        try:
            if outer is None:
                stack.enter_context(_janitor(folder))
            yield folder
        finally:
            _tidy(folder)


def is_scratch(path: Path) -> bool:
    """Whether this is a scratch folder, of this run or of another."""
    return path.name.startswith(_PREFIX) and path.parent == Path(tempfile.gettempdir()).resolve()


def end_program(program: "subprocess.Popen[bytes]") -> None:
    """End a child and its descendants, which may have cleared their environment."""
    if program.poll() is None:  # Until it is reaped, its id cannot pass to another process.
        _end(_with_descendants(psutil.Process(program.pid)))
    program.wait()


@contextmanager
def _janitor(folder: Path) -> Iterator[None]:
    # It stands apart, so that a signal to our whole group or console does not reach it.
    with subprocess.Popen(
        [sys.executable, "-P", __file__, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as janitor:
        try:
            yield
        finally:
            if not folder.exists():
                janitor.kill()  # It has nothing to do, and may still be starting.


def _tidy(folder: Path) -> None:
    ended: set[psutil.Process] = set()
    while found := [p for p in _marked_with(folder) if p not in ended]:  # One may just have forked.
        _end(found)
        ended.update(found)
    shutil.rmtree(folder, ignore_errors=True)


def _marked_with(folder: Path) -> list[psutil.Process]:
    """Those that inherited the folder's name, or that of one inside it, and their descendants."""
    we, found = psutil.Process(), list[psutil.Process]()
    spared = {0, 1, we.pid, *(parent.pid for parent in we.parents())}
    for pid in sorted(set(psutil.pids()) - spared):
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process in found or process.create_time() < we.create_time() - _CLOCK_SLACK_SECONDS:
                continue
            if Path(process.environ().get(SCRATCH_VARIABLE, "")).is_relative_to(folder):
                found += _with_descendants(process)
    return found


def _with_descendants(root: psutil.Process) -> list[psutil.Process]:
    """A parent comes first, so that it does not live to report its child's death."""
    with suppress(psutil.NoSuchProcess):
        return [root, *root.children(recursive=True)]
    return []


def _end(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()  # psutil first checks that the id still belongs to this process.
            if sys.platform == "win32":  # Its open files cannot be removed until it is gone.
                process.wait(5)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _tidy(Path(sys.argv[1]))
