"""Results as HTML, with no scripts and nothing to fetch.

Pictures are inline SVG beside the table rows that they show. The browser thus sets every name,
in any script and at any length, and a long picture breaks across printed pages.
"""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairness_adversary.reports import finding, sections, story_of
from fairness_adversary.reports.layout import Axis
from fairness_adversary.reports.notation import capitalised
from fairness_adversary.reports.provenance import columns_by_use, options_set
from fairness_adversary.results.base import Result
from fairness_adversary.wording import printable


def render_page(result: Result) -> str:
    """A whole document. The same result gives the same bytes."""
    return _render("page.html.jinja", result)


def render_fragment(result: Result) -> str:
    """For a notebook: every style is scoped to the report, and the small print is folded away."""
    return _render("fragment.html.jinja", result)


def _render(template: str, result: Result) -> str:
    parts = {"result": result, "story": story_of(result), "sections": sections(result, lay=True)}
    return _environment().get_template(template).render(parts, finding=finding(result, lay=True))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "across": _across,
        "up": _up,
        "capitalised": capitalised,
        "columns_by_use": columns_by_use,
        "options_set": options_set,
    }
    return environment


def _visible(value: Any) -> Any:
    """Spells out control characters, which could hide or reorder the text around them."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _across(value: float, axis: Axis) -> str:
    return f"{axis.position(value):.2%}"


def _up(value: float, axis: Axis) -> str:
    return f"{1 - axis.position(value):.2%}"
