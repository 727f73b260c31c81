"""What happens around every command: plugins, progress, output, errors and the exit status."""

import contextlib
import dataclasses
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

import fairness_adversary as fa
from fairness_adversary.cli.options import CommonOptions
from fairness_adversary.progress import Advance, listening
from fairness_adversary.wording import printable

BAD_INPUT, FINDING, INCONCLUSIVE, INTERRUPTED = 2, 3, 4, 130
_STATUS = {
    **dict.fromkeys(["fooled", "unrepresentative", "gap_shown", "broken"], FINDING),
    **dict.fromkeys(["inconclusive", "too_little_data"], INCONCLUSIVE),
}
_CONCLUSION = {"stress": "outcome", "detect": "verdict", "assess": "finding", "check": "outcome"}
_METAVARS = {bool: "", bool | None: "", list[str] | None: "VALUE", list[Path] | None: "FILE"}


def command(verb: Callable[..., Any]) -> Callable[..., None]:
    """Make a command of a function that returns a result.

    A parameter whose type is a dataclass becomes one flag for each of its fields. The flags
    `html` and `exit_code` are declared by the function and acted on here.
    """
    own = inspect.signature(verb).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    groups["common"] = CommonOptions

    @wraps(verb)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        common = given.pop("common")
        try:
            result = _compute(verb, given, common)
            _show(result, common.json)
            if given.get("html"):
                result.to_html(given["html"])
                _say(f"Wrote {given['html']}.")
        except fa.InputError as error:
            _say(f"Error: {error}{_hint(error, given)}")
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            _say("Interrupted." + " Add --resume to go on." * bool(given.get("save")))
            raise typer.Exit(INTERRUPTED) from None
        if given.get("exit_code") or result.command == "check":
            raise typer.Exit(_STATUS.get(getattr(result, _CONCLUSION[result.command]), 0))

    parameters = [p for name, p in own.items() if name not in groups]
    parameters += [p for g in groups.values() for p in inspect.signature(g).parameters.values()]
    keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
    for parameter in keywords:
        # typer would show <bool> after a switch, which takes no value, and Python's list types.
        kind, flag = get_args(parameter.annotation)
        flag.metavar = flag.metavar or _METAVARS.get(kind)
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in keywords}
    return run


def _compute(verb: Callable[..., Any], given: dict[str, Any], common: CommonOptions) -> Any:
    from fairness_adversary.tables import check_output

    paths = {name: path for name, path in given.items() if isinstance(path, Path)}
    for output in paths.keys() & {"html", "out", "save"}:
        others = [path for name, path in paths.items() if name != output]
        if paths[output].resolve() in map(Path.resolve, others):
            raise fa.InputError(
                f"--{output} {paths[output]} would replace another file of this run."
            )
        check_output(paths[output], [*others, *(common.plugin or []), *_audit_files(given)])
    with _stdout_to_stderr(), _progress_bars(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "invalid escape sequence")  # In POT's docstrings.
        warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
        with fa.use_plugins(*common.plugin or []):
            return verb(**given)


def _audit_files(given: dict[str, Any]) -> list[Path]:
    """The user's code, which is as much an input as the data."""
    words = [(given.get("audit") or "").rpartition(":")[0]]
    if given.get("audit_command"):
        words += fa.AuditCommand(given["audit_command"]).arguments
    return [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113 (never raises)


def _hint(error: Exception, given: dict[str, Any]) -> str:
    table = given.get("table")
    values = [*table.group, *(table.favorable or []), *(table.keep_groups or [])] if table else []
    listed_with_commas = any("," in value and value in str(error) for value in values)
    return " To give several values, repeat the flag." * listed_with_commas


def _show(result: Any, as_json: bool) -> None:
    from fairness_adversary.reports.terminal import remarks, render

    if as_json:
        print(result.to_json())
    else:
        # What the terminal cannot encode is escaped, rather than a reason to lose the result.
        getattr(sys.stdout, "reconfigure", lambda **_: None)(errors="backslashreplace")
        Console(width=None if sys.stdout.isatty() else 100).print(render(result))
    if lines := remarks(result):
        _say("\n" + "\n".join(lines))


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Whatever an audit, its children or a worker prints must not end up in the JSON."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


@contextlib.contextmanager
def _progress_bars() -> Iterator[None]:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    progress = Progress(
        *columns, TimeRemainingColumn(), console=console, transient=True, redirect_stdout=False
    )

    @contextlib.contextmanager
    def bar(description: str, total: int | None) -> Iterator[Advance]:
        task = progress.add_task(description, total=total)
        try:
            yield partial(progress.advance, task)
        finally:
            progress.remove_task(task)

    with contextlib.ExitStack() as stack:
        if console.is_terminal:
            stack.enter_context(progress)
            stack.enter_context(listening(bar))
        yield
