"""A stand-in for the user's project, in which one fixed path holds the benchmark.

Each call of a program gets a fresh copy of the project, which is thrown away afterwards. So what
the program writes reaches neither the user's files nor a later call. Only environments, and what
the user names as read-only, are links to the originals.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from fairness_adversary.errors import InputError
from fairness_adversary.janitor import is_scratch

#: A run may call its audit a thousand times, and each call has its own copy.
_MOST_BYTES, _MOST_FILES = 250_000_000, 10_000
#: These hold paths into the original.
_CACHES = ("__pycache__", ".pytest_cache")


class StandIn:
    """What a stand-in is made of. All paths are the originals', and absolute.

    Parameters
    ----------
    fixed
        The path from which the program reads its data.
    named
        The other files and folders that the program is known to need.
    read_only
        What the user lets us link, which the option `read_only_option` names.
    """

    def __init__(
        self, fixed: Path, named: Sequence[Path], read_only: Sequence[Path], read_only_option: str
    ) -> None:
        self._working, self._fixed = Path.cwd(), fixed
        self._read_only, self._option = set(map(_real, read_only)), read_only_option
        #: These are never linked, as something in them must be the stand-in's own.
        self._on_the_way = {
            folder for end in (self._working, fixed, _real(fixed)) for folder in (end, *end.parents)
        }
        self._is_read_only = cache(self._find_read_only)
        self._folders, self._files, self._linked = set[Path](), set[Path](), set[Path]()
        #: The user's own links, each with its target. They lead to the target's stand-in.
        self._aliases: dict[Path, Path] = {}
        self._survey([*self._projects([fixed, *named]), *read_only])

    def build(self, root: Path) -> Path:
        """Make the stand-in beneath `root`. Returns the place of the benchmark, which is empty."""
        links = {path: path for path in self._linked}
        links |= {alias: place_in(root, target) for alias, target in self._aliases.items()}
        targets = [path for path in self._aliases.values() if not self._is_linked(path)]
        held = (*self._files, *links, *targets, _real(self._fixed))
        try:
            for folder in {*self._folders, *(path.parent for path in held)}:
                place_in(root, folder).mkdir(parents=True, exist_ok=True)
            for file in self._files:
                with suppress(FileNotFoundError, PermissionError):  # Nor could the program read it.
                    shutil.copy2(file, place_in(root, file))
            for path, target in links.items():  # They come last, so nothing is written through one.
                with suppress(FileExistsError):
                    place_in(root, path).symlink_to(target, path.is_dir())
            benchmark = _real(place_in(root, self._fixed))
            benchmark.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"A stand-in for {self._working} cannot be made: {error}.") from error
        return benchmark

    def redirected(self, root: Path, word: str) -> str:
        """The word, with each absolute path into the project replaced by that into the stand-in."""
        if not Path(word).is_absolute():  # Such as --out=PATH, or a line for a shell.
            return self._tops.sub(lambda top: str(place_in(root, Path(top[0]))), word)
        path = _real(Path(word))
        is_copied = path in self._files or self._folders.intersection((path, *path.parents))
        is_ours = (is_copied and not self._is_linked(path)) or path == _real(self._fixed)
        return str(place_in(root, path)) if is_ours else word

    @cached_property
    def _tops(self) -> re.Pattern[str]:
        """Matches the outermost folders that are copied, and the fixed path."""
        tops = [self._fixed, *(one for one in self._folders if one.parent not in self._folders)]
        return re.compile(rf"(?<![/\\])({'|'.join(re.escape(str(top)) for top in tops)})(?![\w.-])")

    def environment(self, root: Path) -> dict[str, str]:
        """The variables under which a program stays in the stand-in."""
        variables = dict(os.environ, PWD=str(self._working))
        if sources := [*map(str, self._installed_sources())]:
            given = variables.get("PYTHONPATH")
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [given, *sources]))
        (temporary := root.with_name("temporary")).mkdir()
        return {
            name: os.pathsep.join(self.redirected(root, part) for part in value.split(os.pathsep))
            for name, value in variables.items()
        } | {
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)),
            "PYTHONDONTWRITEBYTECODE": "1",  # Else Python would write into what is linked.
        }

    def _projects(self, paths: Sequence[Path]) -> Iterator[Path]:
        """The repository or else the working folder, widened to hold each of these paths."""
        around = (self._working, *self._working.parents)
        repositories = (p for p in around if (p / ".git").exists() and not _holds_all_sorts(p))
        yield (project := next(repositories, self._working))
        for path in paths:
            common = (folder for folder in (path, *path.parents) if project.is_relative_to(folder))
            candidates = (next(common, path.parent), path.parent)
            yield next((folder for folder in candidates if not _holds_all_sorts(folder)), path)

    def _survey(self, tops: Sequence[Path]) -> None:
        """Sort out everything beneath these paths, and stop as soon as it is too much to copy."""
        pending, seen = [(top, top) for top in tops], {_real(self._fixed)}
        total_bytes, burdens = 0, Counter[Path]()
        while pending:
            path, branch = pending.pop()
            while self._is_linked(path.parent):
                path = path.parent
            if path in seen or path.name in _CACHES or is_scratch(path):
                continue
            seen.add(path)
            size = 0
            with suppress(OSError):  # It has just gone, or is closed to the program too.
                if path.is_symlink():
                    self._aliases[path] = _real(path)
                    pending.append((_real(path), branch))
                elif self._is_linked(path) or path.is_char_device():
                    self._linked.add(path)
                elif path.is_dir():
                    self._folders.add(path)
                    is_top = path in tops or path in self._on_the_way
                    pending += [(entry, entry if is_top else branch) for entry in path.iterdir()]
                elif path.is_file() and not _leads_to_repository(path):
                    size = path.stat().st_size
                    self._files.add(path)
            total_bytes += size
            burdens[branch] += max(size, _MOST_BYTES // _MOST_FILES)
            if total_bytes > _MOST_BYTES or len(seen) > _MOST_FILES:
                raise InputError(
                    "Each call of the audit gets a copy of your project, which may hold up to "
                    f"{_MOST_BYTES // 10**6} MB and {_MOST_FILES:,} files. Yours holds more, "
                    f"above all in {max(burdens, key=burdens.__getitem__)}. Name what the program "
                    f"never writes to with {self._option}, and it is linked instead."
                )

    def _is_linked(self, path: Path) -> bool:
        return path not in self._on_the_way and self._is_read_only(path)

    def _find_read_only(self, path: Path) -> bool:
        """What is said of a folder holds for all beneath it, but not for the working folder."""
        if path in self._read_only or path in (self._working, path.parent):
            return path in self._read_only
        return self._is_read_only(path.parent) or _is_environment(path)

    def _installed_sources(self) -> Iterator[Path]:
        """The project's code, if `pip install -e` would have Python import it from the original."""
        layouts = ("lib/*/site-packages", "Lib/site-packages")
        libraries = [found for one in self._linked for at in layouts for found in one.glob(at)]
        for library in (*libraries, *map(Path, sys.path)):
            lines = [
                line for one in library.glob("*.pth") for line in one.read_bytes().splitlines()
            ]
            listed = [Path(os.fsdecode(line)) for line in lines if os.path.isabs(line)]  # noqa: PTH117 (bytes)
            yield from (own := [one for one in map(_real, listed) if one in self._folders])
            for record in library.glob("*.dist-info/direct_url.json"):  # See PEP 610.
                origin = json.loads(record.read_bytes())
                project = _real(Path(url2pathname(urlparse(origin["url"]).path)))
                is_listed = any(one.is_relative_to(project) for one in own)
                # Where no folder is listed, a hook finds the packages in the project's root.
                if origin.get("dir_info", {}).get("editable") and not is_listed:
                    yield from {project} & self._folders


def place_in(root: Path, path: Path) -> Path:
    """Where an absolute path lies in the stand-in beneath `root`."""
    return root.joinpath(path.drive.strip(":\\"), *path.parts[1:])


def forget_reading(path: Path) -> bool:
    """Reset a file's time of last access. Returns whether its file system keeps that time."""
    os.utime(path, (0, modified := path.stat().st_mtime))
    with path.open("rb") as file:
        file.read(1)
    keeps = was_read(path)
    os.utime(path, (0, modified))
    return keeps


def was_read(path: Path) -> bool:
    return not path.exists() or path.stat().st_atime > 0


def _is_environment(path: Path) -> bool:
    """Whether it holds the installed packages of Python, conda, Node or R."""
    if path.name in ("site-packages", "node_modules") or path.match("renv/library"):
        return True
    return any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110 (never raises)


def _leads_to_repository(path: Path) -> bool:
    """The .git file of a worktree names the original repository, which git would then change."""
    return path.name == ".git" and Path(path.read_text().removeprefix("gitdir: ")).is_absolute()


def _holds_all_sorts(folder: Path) -> bool:
    """The home folder, the temporary folder and those above them are no project."""
    places = (os.path.expanduser("~"), tempfile.gettempdir())  # noqa: PTH111 (never raises)
    return any(_real(Path(place)).is_relative_to(folder) for place in places)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
