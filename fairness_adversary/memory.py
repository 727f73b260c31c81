"""How much memory this process may use."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_bytes() -> int:
    """The least of the machine's memory, a container's limit, and the limits that `ulimit` sets."""
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, the file is absent or says "max".
            limits.append(int(Path(path).read_bytes()))
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(cap)[0] for cap in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)
