"""Users' words as matplotlib text: never read as mathematics, and never drawn as empty boxes."""

import textwrap
from functools import cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from fairness_adversary.wording import printable

_MOST_LINES = 3


def lettering(words: list[str], width: int) -> tuple[list[str], dict[str, Any]]:
    """The words wrapped to a width, and the text properties to draw them with.

    A character that no installed font has is spelt as its code, which keeps names apart.
    """
    words = [printable(text) for text in words]
    fonts = {c: _family_with(c) for c in sorted(set("".join(words))) if not c.isascii()}
    codes = {ord(c): ascii(c)[1:-1] for c, family in fonts.items() if family is None}
    families = dict.fromkeys([*FontProperties().get_family(), *filter(None, fonts.values())])
    properties = {"parse_math": False, "usetex": False, "fontfamily": list(families)}
    return [_wrapped(text.translate(codes), width) for text in words], properties


def _wrapped(text: str, width: int) -> str:
    lines = textwrap.wrap(text, width)
    if len(lines) > _MOST_LINES:
        # Long names tend to differ at their ends.
        lines = [*lines[: _MOST_LINES - 1], "…" + text[1 - width :]]
    return "\n".join(lines)


@cache
def _family_with(character: str) -> str | None:
    usual = get_font(findfont(FontProperties())).family_name
    upright = {f.name for f in fontManager.ttflist if f.style == "normal" and f.weight == 400}
    for family in [usual, *sorted(upright)]:
        # The font of last resort has a box for every character.
        if "Last Resort" not in family:
            font = get_font(findfont(FontProperties(family=[family])))
            if font.get_char_index(ord(character)):
                return family
    return None
