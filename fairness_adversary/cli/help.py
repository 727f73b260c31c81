"""`--help` shows the few flags that most users need, and `--help-all` every flag that works."""

import copy
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

#: The flags that say how to read a table's decisions, alone and as an example gives them.
COLUMNS = "--group --decision --favorable"
ROLES = "--group sex --decision decision --favorable approved"


@dataclass(frozen=True)
class Help:
    """What a command's help shows. Flags are separated by spaces."""

    #: The flags of `--help`, in order.
    first: str
    #: What follows the command's name in a typical call.
    example: str
    #: Flags that are never listed. They are still parsed, so that the error can say why.
    refused: str = "--short"


def _show_all(context: typer.Context, asked: bool) -> None:
    if asked:
        context.meta["help_all"] = True
        print(context.get_help())
        raise typer.Exit


HelpAll = Annotated[
    bool,
    typer.Option(
        "--help-all", help="Show every option.", metavar="", is_eager=True, callback=_show_all
    ),
]


class HelpfulCommand(TyperCommand):
    """Lists its flags as the `Help` on its callback says."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        described: Help = self.callback.help  # type: ignore[union-attr]
        shown = copy.copy(self)
        shown.epilog = f"Example: fairness-adversary {self.name} {described.example}"
        if ctx.meta.get("help_all"):
            refused = described.refused.split()
            shown.params = [one for one in self.params if one.opts[0] not in refused]
        else:
            by_flag = {flag: one for one in self.params for flag in one.opts}
            flags = [*described.first.split(), "--help-all"]
            arguments = [one for one in self.params if one.param_type_name == "argument"]
            shown.params = [*arguments, *(_without_panel(by_flag[flag]) for flag in flags)]
        TyperCommand.format_help(shown, ctx, formatter)

    def get_help_option(self, ctx: Any) -> Any:
        if (flag := super().get_help_option(ctx)) is not None:
            flag.metavar = ""  # typer would show <bool>.
        return flag


def _without_panel(flag: Any) -> Any:
    flag = copy.copy(flag)
    flag.rich_help_panel = None
    return flag
