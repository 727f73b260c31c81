"""Reads a result back from its JSON."""

import json
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from fairness_adversary.errors import InputError
from fairness_adversary.results import assess, check, detect, forge, plugins, stress, verify  # noqa: F401
from fairness_adversary.results.base import FORMAT, Result


class _Header(BaseModel):
    format: int
    command: str


def load_result(path: str | Path) -> Result:
    """The result that `--json` or `to_json` wrote, or that a provenance file holds.

    It has the type and the fields of the original, except for rows of data, which JSON lacks.
    """
    kinds = {kind.command: kind for kind in Result.__subclasses__()}
    try:
        content = Path(path).expanduser().read_bytes()
        text = content.decode(json.detect_encoding(content))
        header = _Header.model_validate_json(text)
        if header.format > FORMAT or header.command not in kinds:
            raise InputError(f"{path} was written by a newer release. Upgrade to open it.")
        return TypeAdapter(kinds[header.command]).validate_json(text, strict=True)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as a result: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is no result, or is damaged. In {place}: {first['msg']}."
        ) from None
