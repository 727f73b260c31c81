"""Turns declared options into flags, and what was typed or configured back into keywords."""

import dataclasses
import inspect
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from fairness_adversary.cli.help import HelpfulCommand
from fairness_adversary.folders import anchored
from fairness_adversary.options import Declared, declared

#: The options that were given, by their keyword. The others keep the verb's own defaults.
Keywords = dict[str, Any]

# typer would show <bool> after a switch, which takes no value, and Python's list types.
_METAVARS = {bool: "", bool | None: "", list[str] | None: "VALUE", list[Path] | None: "FILE"}
_KEYWORD = inspect.Parameter.KEYWORD_ONLY


class Flags:
    """The flags of one command: the function's own parameters, and those of its sets of options."""

    def __init__(self, function: Callable[..., Any], **more: type) -> None:
        own = dict(inspect.signature(function).parameters)
        self._wants_overwrite = own.pop("overwrite", None) is not None
        sets = {
            n: get_args(p.annotation)[1]
            for n, p in own.items()
            if Keywords in get_args(p.annotation)
        }
        self._own = [p.replace(kind=_KEYWORD) for name, p in own.items() if name not in sets]
        self._sets = {
            name: [one for one in declared(options) if one.option.typed is not None]
            for name, options in (sets | more).items()
        }
        for name in (name for name in sets if "optional" in get_args(own[name].annotation)):
            self._sets[name] = [
                one._replace(default=None) if one.default is dataclasses.MISSING else one
                for one in self._sets[name]
            ]
        # Only `overwrite` belongs to two sets. Any other name twice is refused by `Signature`.
        self._options = [
            one
            for name, options in self._sets.items()
            for one in options
            if one.name != "overwrite" or name in more
        ]

    @property
    def parameters(self) -> list[inspect.Parameter]:
        parameters = [*self._own, *map(_parameter, self._options)]
        for parameter in parameters:
            kind, flag = get_args(parameter.annotation)
            flag.metavar = flag.metavar or _METAVARS.get(kind)
        return parameters

    @property
    def spellings(self) -> dict[str, str]:
        """The flags that are not spelt like their keywords."""
        return {"rng": "--seed"} | {o.name: o.flags[0] for o in self._options if o.option.flags}

    def given(self, context: typer.Context, typed: Keywords) -> Keywords:
        """The function's arguments, with a dictionary for each set of options."""

        def is_given(name: str) -> bool:
            source = context.get_parameter_source(name)
            return source is not None and source.name != "DEFAULT"

        arguments = {parameter.name: typed[parameter.name] for parameter in self._own}
        for name, options in self._sets.items():
            arguments[name] = {
                one.name: one.option.parse(typed[one.name]) if one.option.parse else typed[one.name]
                for one in options
                if is_given(one.name)
            }
        return arguments | ({"overwrite": typed["overwrite"]} if self._wants_overwrite else {})

    def files(self, typed: Keywords) -> tuple[dict[str, Path], list[Path]]:
        """The files that the run writes, by their flags, and those that it reads."""
        written = {one.name: one.flags[0] for one in self._options if one.option.writes}
        written["out"] = "--out"
        read = [
            path
            for name, value in typed.items()
            for path in (value if isinstance(value, list) else [value])
            if isinstance(path, Path) and name not in written
        ]
        return {spelt: typed[name] for name, spelt in written.items() if typed.get(name)}, read


def _parameter(one: Declared) -> inspect.Parameter:
    option = one.option
    kind = one.kind if option.typed is ... else option.typed
    is_list = any(getattr(part, "__origin__", None) is list for part in (kind, *get_args(kind)))
    text = f"{option.help} Repeatable." if is_list else option.help
    flag = typer.Option(*one.flags, help=text, metavar=option.metavar, rich_help_panel=option.panel)
    default: Any = inspect.Parameter.empty if one.default is dataclasses.MISSING else one.default
    if one.default is not dataclasses.MISSING and (
        option.parse or not isinstance(default, str | int | float)
    ):
        default = None  # It is only shown: a flag that is not given is not passed on.
    return inspect.Parameter(one.name, _KEYWORD, default=default, annotation=Annotated[kind, flag])


class StrictCommand(HelpfulCommand):
    """Refuses a repeated flag that takes one value, and takes its defaults from `--config`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        for flag in order:
            takes_one = not (flag.multiple or getattr(flag, "is_flag", False))
            if takes_one and order.count(flag) > 1:
                ctx.fail(f"{flag.opts[0]} is given more than once, but takes one value.")
        if isinstance(path := values.get("config"), str):
            try:
                with anchored(path).open(encoding="utf-8-sig") as file:
                    ctx.default_map = _configured(tomllib.loads(file.read()), ctx)
            except (OSError, ValueError) as error:
                ctx.fail(f"Cannot use {path}: {getattr(error, 'strerror', None) or error}.")
        return super().parse_args(ctx, args)


def _configured(settings: Mapping[str, Any], context: Any) -> Keywords:
    """A key serves each command that has that flag, and a section serves the command it names."""
    keys = {name: _keys(command) for name, command in context.parent.command.commands.items()}
    sections = {name: settings[name] for name in keys if isinstance(settings.get(name), dict)}
    shared = {key: value for key, value in settings.items() if key not in sections}
    unknown = [key for key in shared if not any(key in own for own in keys.values())]
    unknown += [
        f"{name}.{key}" for name in sections for key in sections[name] if key not in keys[name]
    ]
    if unknown:
        raise ValueError(f"no flag is called {unknown[0]!r}")
    own = keys[context.info_name]
    chosen = [*shared.items(), *sections.get(context.info_name, {}).items()]
    return {own[key].name: _as_typed(key, value, own[key]) for key, value in chosen if key in own}


def _keys(command: Any) -> dict[str, Any]:
    """Each flag under its keyword and its spellings, with hyphens or underscores."""
    return {
        spelling.removeprefix("--").replace(*marks): flag
        for flag in command.params
        if flag.param_type_name == "option" and flag.name not in ("config", "help_all")
        for spelling in (flag.name, *flag.opts)
        for marks in (("-", "_"), ("_", "-"))
    }


def _as_typed(key: str, value: Any, flag: Any) -> Any:
    values = value if isinstance(value, list) else [value]
    if flag.is_flag:
        if not isinstance(value, bool):
            raise ValueError(f"{key!r} takes true or false")
        return value
    if any(isinstance(one, list | dict) for one in values) or (
        len(values) != 1 and not flag.multiple
    ):
        raise ValueError(f"{key!r} takes {'a list of values' if flag.multiple else 'one value'}")
    return list(map(str, values)) if flag.multiple else str(values[0])
