"""Temporary folders and child processes that do not outlive us, even if we are killed.

No process can tidy up after SIGKILL. So a second one, the janitor, runs this file and waits on a
pipe from us. The pipe closes when we end, however that happens, and the janitor then tidies up.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

#: Tells a child process of a scratch folder that has a janitor. The child puts its own inside.
SCRATCH_VARIABLE = "FAIRNESS_ADVERSARY_SCRATCH"
_RECORD = ".watched"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder. It ends with the block, and so does each process watched in it."""
    outer = os.environ.get(SCRATCH_VARIABLE)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="audit-", dir=outer)).absolute()
        try:
            if outer is None:
                stack.enter_context(_janitor(folder))
            yield folder
        finally:
            _tidy(folder)


def watch(folder: Path, pid: int) -> None:
    """Have a process and its descendants ended along with a scratch folder."""
    with suppress(psutil.NoSuchProcess):
        started = psutil.Process(pid).create_time()
        (folder / f"{_RECORD} {pid} {started}").touch()


def end_program(program: "subprocess.Popen[bytes]") -> None:
    """End a program that has a session of its own, with everything that it started."""
    if program.poll() is None:
        _end_tree(psutil.Process(program.pid))
    _end_group(program.pid)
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
    with suppress(OSError):  # Once the name is gone, nobody can add a record or a file.
        folder = folder.rename(folder.with_name(f"{folder.name}-ended"))
    # The outermost come first, so that a parent does not live to report its child's death.
    for record in sorted(folder.rglob(f"{_RECORD} *"), key=lambda path: len(path.parts)):
        _, pid, started = record.name.split()
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(int(pid))
            if abs(process.create_time() - float(started)) < 2:  # Else the number was reused.
                _end_tree(process)
    shutil.rmtree(folder, ignore_errors=True)


def _end_tree(root: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            _end_group(process.pid)
            with suppress(psutil.Error):
                process.kill()
                if sys.platform == "win32":  # Its open files cannot be removed until it is gone.
                    process.wait(5)


def _end_group(leader: int) -> None:
    """A group also holds the orphans, which are no longer anybody's descendants."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for zombies.
            os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _tidy(Path(sys.argv[1]))
