"""Results as text. Users' words are never read as markup or as control codes."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from fairness_adversary.reports.layout import Section
from fairness_adversary.reports.provenance import columns_used
from fairness_adversary.reports.sections import sections
from fairness_adversary.wording import printable

if TYPE_CHECKING:
    from fairness_adversary.results.base import Result

_WIDEST_NUMBER_HEADER = 12


def render(result: Result) -> RenderableType:
    parts: list[RenderableType] = [_text(result.headline, "bold")]
    for section in sections(result, lay=False):
        parts += ["", *_section(section)]
    return Group(*parts)


def remarks(result: Result) -> list[str]:
    """The notes, the columns used and the seed, which go beside a result rather than in it."""
    provenance = result.provenance
    lines = [f"Note: {note}" for note in result.notes] + [*map(columns_used, provenance.inputs)]
    if provenance.seed is not None:
        lines.append(f"Seed {provenance.seed}.")
    return [printable(line) for line in lines]


def render_text(result: Result, width: int = 100) -> str:
    output = io.StringIO()
    console = Console(file=output, width=width, force_jupyter=False, color_system=None)
    console.print(render(result))
    if lines := remarks(result):
        console.print(Text("\n" + "\n".join(lines)))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _section(section: Section) -> Iterator[RenderableType]:
    yield _text(section.title, "bold cyan")
    if section.rows:
        if section.subtitle:
            yield _text(section.subtitle, "dim")
        yield _table(section)
    yield from map(_text, section.sentences)


def _table(section: Section) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(section.header):
        is_text = position < section.text_columns
        if not is_text and len(name) > _WIDEST_NUMBER_HEADER:
            # rich breaks lines at spaces alone.
            name = name.replace("-", "-\n", 1)
        table.add_column(_text(name), justify="left" if is_text else "right", overflow="fold")
    for row in section.rows:
        first, *others = row.cells
        table.add_row(*map(_text, [f"{first} ({row.tag})" if row.tag else first, *others]))
    return table


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)
