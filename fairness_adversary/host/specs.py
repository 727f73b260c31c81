"""Turns `name:option=value,…` into a configured component, and back."""

import dataclasses
import sys
import types
import typing
from numbers import Real
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fairness_adversary.annotations import annotations_of
from fairness_adversary.errors import InputError


def name_in(spec: str) -> str:
    return spec.partition(":")[0].strip()


def options_in(spec: str) -> dict[str, str]:
    options = {}
    for item in filter(str.strip, spec.partition(":")[2].split(",")):
        option, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"In {spec!r}, write each option as option=value; got {item!r}.")
        options[option.strip().replace("-", "_")] = value.strip()
    return options


def options_of(component: object) -> dict[str, Any]:
    """The dataclass fields that text can set. One with `repr=False` or `compare=False` is not."""
    if not dataclasses.is_dataclass(component):
        return {}
    fields = (f for f in dataclasses.fields(component) if f.init and f.repr and f.compare)
    values = {f.name: getattr(component, f.name) for f in fields}
    return {name: value for name, value in values.items() if isinstance(value, str | Real | None)}


def configure(component: Any, options: dict[str, str]) -> Any:
    """Return a copy of the component with these options, converted by their annotations."""
    if not options:
        return component
    known = options_of(component)
    for option in options.keys() - known.keys():
        offer = f"its options are {', '.join(known)}" if known else "it takes none"
        raise InputError(f"there is no option {option!r}; {offer}.")
    changes = {}
    for option, text in options.items():
        annotation = _annotation(type(component), option)
        choices = {str(c): c for c in typing.get_args(annotation)} | {"none": None, "None": None}
        given = choices.get(text, text) if annotation is not str else text
        try:
            changes[option] = TypeAdapter(annotation).validate_python(given)
        except ValidationError as error:
            wanted = error.errors()[0]["msg"].removeprefix("Input should be ").split(", unable")[0]
            wanted = wanted.replace("valid ", "").replace("integer", "whole number")
            raise InputError(f"{option} takes {wanted}; got {text!r}.") from None
    return dataclasses.replace(component, **changes)


def _annotation(cls: type, option: str) -> Any:
    """One field's type. Other fields may name types that are imported for checking only."""
    owner = next(base for base in cls.__mro__ if option in annotations_of(base))
    alone = types.SimpleNamespace(__annotations__={option: annotations_of(owner)[option]})
    return typing.get_type_hints(alone, vars(sys.modules[owner.__module__]))[option]
