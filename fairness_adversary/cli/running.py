"""What happens around every command: plugins, progress, output, errors and the exit status."""

import contextlib
import inspect
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

import fairness_adversary as fa
from fairness_adversary.cli.endings import BAD_INPUT, Stopped
from fairness_adversary.cli.flags import Flags, Keywords, StrictCommand
from fairness_adversary.cli.help import Help, HelpAll
from fairness_adversary.cli.progress_bars import showing_progress
from fairness_adversary.folders import anchored
from fairness_adversary.options import Option, naming_flags
from fairness_adversary.wording import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _output(text: str, **more: Any) -> Option:
    return Option(text, panel="Output", **more)


def _named_texts(entries: list[str]) -> list[tuple[str, str]]:
    pairs = [entry.partition("=") for entry in entries]
    if not all(equals and name.strip() for name, equals, _ in pairs):
        raise fa.InputError(f"Write each --about as NAME=TEXT; got {entries}.")
    return [(name.strip(), text.strip()) for name, _, text in pairs]


@dataclass(frozen=True)
class _CommonFlags:
    json: Annotated[bool, _output("Print one JSON object instead of tables.")] = False
    details: Annotated[bool, _output("Print every table, and each column's use.")] = False
    html: Annotated[
        Path | None, _output("Also write a self-contained page.", metavar="FILE", writes=True)
    ] = None
    short: Annotated[bool, _output("Put on the page only what a bias audit publishes.")] = False
    overwrite: Annotated[bool, _output("Replace a file that would otherwise be kept.")] = False
    exit_code: Annotated[bool, _output("Exit with 3 on a finding, 4 if inconclusive.")] = False
    config: Annotated[Path | None, Option("Take flags from this TOML file.")] = None
    plugin: Annotated[list[Path] | None, Option("Load a Python file as a plugin.")] = None


@dataclass(frozen=True)
class _CoverFlags:
    title: Annotated[str | None, _output("The result's title, on its page and in its JSON.")] = None
    period: Annotated[str | None, _output("The time that the data cover, such as 2025.")] = None
    date: Annotated[str | None, _output("The page's date, shown as you write it.")] = None
    about: Annotated[
        list[str] | None,
        _output("A field of your own on the page.", metavar="NAME=TEXT", parse=_named_texts),
    ] = None


def command(described: Help) -> Callable[[Callable[..., "fa.Result"]], Callable[..., None]]:
    """Make a command of a function that returns a result.

    A parameter declared as `Annotated[Keywords, SomeOptions]` becomes a flag for each of those
    options, and gets the ones that were given. One named `overwrite` gets that common flag.
    """
    return lambda verb: _command(verb, described)


def _command(verb: Callable[..., "fa.Result"], described: Help) -> Callable[..., None]:
    flags = Flags(verb, common=_CommonFlags, cover=_CoverFlags)

    @wraps(verb)
    def run(context: typer.Context, **typed: Any) -> None:
        try:
            with naming_flags(flags.spellings), contextlib.ExitStack() as locks:
                given = flags.given(context, typed)
                common, cover = _CommonFlags(**given.pop("common")), given.pop("cover")
                outputs, inputs = flags.files(typed)
                _reserve(verb.__name__, outputs, inputs, locks)
                page = _page(verb.__name__, described, inputs, common, cover)
                if common.plugin:  # It may change the working folder before these are used.
                    given = _anchored(given)
                with _computing(), fa.use_plugins(*common.plugin or []):
                    result = verb(**given).titled(**cover)
                _show(result, common)
                if page:
                    page(result)
        except fa.InputError as error:
            _say(f"Error: {error}{_hint(error, typed)}")
            raise typer.Exit(BAD_INPUT) from None
        except SystemExit as error:
            _say(f"Error: A plugin called sys.exit({error.code!r}) before the work was finished.")
            raise typer.Exit(BAD_INPUT) from None
        except MemoryError:
            _say(
                "Error: Memory ran out. Choose fewer columns with --features or --ignore, or use "
                "a random sample of the rows."
            )
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt as stop:
            _say("Interrupted. Add --resume to go on." if typed.get("save") else "Interrupted.")
            number = stop.number if isinstance(stop, Stopped) else signal.SIGINT
            raise typer.Exit(128 + number) from None
        if common.exit_code or result.command == "check":
            raise typer.Exit(result.exit_status)

    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    help_all = context.replace(name="help_all", default=False, annotation=HelpAll)
    parameters = [context, *flags.parameters, help_all]
    run.help = described  # type: ignore[attr-defined]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return app.command(cls=StrictCommand)(run)


def _reserve(
    name: str, outputs: dict[str, Path], inputs: list[Path], locks: contextlib.ExitStack
) -> None:
    """Check the run's outputs before any work, and keep other commands from them until it ends."""
    from fairness_adversary.tables import Output, provenance_path

    for spelt, path in outputs.items():
        others = [
            p for s, one in outputs.items() if s != spelt for p in (one, provenance_path(one))
        ]
        if anchored(path).resolve() in (anchored(other).resolve() for other in others):
            raise fa.InputError(f"{spelt} {path} would replace another file of this run.")
        (output := Output(path, name, inputs=inputs)).check_place()
        locks.enter_context(output.locked())


def _page(
    name: str, described: Help, inputs: list[Path], common: _CommonFlags, cover: Keywords
) -> Callable[["fa.Result"], None] | None:
    """What writes the page, if there is one. What could not be written is refused now."""
    from fairness_adversary.tables import PageFile

    if common.short and "--short" in described.refused.split():
        raise fa.InputError(
            "--short is the short form of a bias audit: give it to assess or report."
        )
    if common.html is None:
        if common.short or (cover and not common.json):
            spelt = "short" if common.short else next(iter(cover))
            raise fa.InputError(f"--{spelt} goes on a page: add --html FILE.")
        return None
    path, inputs = anchored(common.html), list(map(anchored, inputs))
    PageFile(common.html, name, overwrite=common.overwrite).check()

    def write(result: "fa.Result") -> None:
        record = replace(result.provenance, files=[*result.provenance.files, *inputs])
        replace(result, provenance=record).to_html(
            path, short=common.short, overwrite=common.overwrite
        )
        _say(f"Wrote {common.html}.")

    return write


def _anchored(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _anchored(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_anchored, value))
    return anchored(value) if isinstance(value, Path) else value


@contextlib.contextmanager
def _computing() -> Iterator[None]:
    with _stdout_to_stderr(), showing_progress(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "invalid escape sequence")  # In POT's docstrings.
        warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
        yield


def _hint(error: Exception, typed: Keywords) -> str:
    values = [v for name in ("group", "favorable", "keep_groups") for v in typed.get(name) or ()]
    listed_with_commas = any("," in value and value in str(error) for value in values)
    return " To give several values, repeat the flag." if listed_with_commas else ""


def _show(result: "fa.Result", common: _CommonFlags) -> None:
    from fairness_adversary.reports.terminal import remarks, render

    sheet = result._sheet()
    if common.json:
        print(result.to_json())
    else:
        # What the terminal cannot encode is escaped, rather than a reason to lose the result.
        getattr(sys.stdout, "reconfigure", lambda **_: None)(errors="backslashreplace")
        Console(width=None if sys.stdout.isatty() else 100).print(
            render(sheet, details=common.details), crop=False
        )
    if lines := remarks(sheet, details=common.details):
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
