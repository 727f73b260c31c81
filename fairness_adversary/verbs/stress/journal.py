"""Saved runs: JSON Lines, with a header and then one line for each finished trial."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from fairness_adversary.data import Decisions
from fairness_adversary.errors import InputError
from fairness_adversary.results.base import plain
from fairness_adversary.seeds import Seeds
from fairness_adversary.tables import atomic_path
from fairness_adversary.verbs.stress.trial import Trial

FORMAT = 1
_KIND = "fairness-adversary stress run"


def data_identity(rows: Decisions) -> dict[str, Any]:
    """What must not change. The fingerprint samples a long table's features, so all are added."""
    features = [rows.features[name] for name in sorted(rows.features)]
    hashes = b"".join(pd.util.hash_pandas_object(f).to_numpy().tobytes() for f in features)
    return {
        "data": hashlib.sha256(rows.fingerprint.encode() + hashes).hexdigest(),
        "columns": {column.name: column.use for column in rows.columns},
    }


@dataclass(frozen=True)
class Journal:
    """The finished trials. Without a path they are kept in memory alone."""

    path: Path | None
    seeds: Seeds
    trials: dict[tuple[str, int], Trial] = field(default_factory=dict)

    @classmethod
    def start(cls, path: Path | None, settings: Mapping[str, Any], seeds: Seeds) -> Self:
        if path is not None:
            if path.exists():
                raise InputError(f"{path} exists. Resume it, or save this run under another name.")
            header = {"format": FORMAT, "kind": _KIND, **plain(seeds), "settings": settings}
            with atomic_path(path) as temporary:
                temporary.write_text(json.dumps(header) + "\n", encoding="utf-8")
        return cls(path, seeds)

    @classmethod
    def resume(cls, path: Path, settings: Mapping[str, Any], seeds: Seeds | None) -> Self:
        """Reopen a run with the same settings. Without `seeds`, it keeps its own."""
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot resume {path}: {error.strerror}.") from error
        # A line counts once its newline is there; a kill may have cut the last one short.
        whole = content[: content.rfind(b"\n") + 1]
        try:
            header, *lines = map(json.loads, whole.splitlines())
            if header["kind"] != _KIND:
                raise ValueError(header["kind"])
            version = header["format"]
            if version == FORMAT:
                saved, before = Seeds(header["entropy"], header["seed"]), dict(header["settings"])
                trials = [Trial(**line | {"notes": tuple(line["notes"])}) for line in lines]
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path} is not a saved stress run, or it is damaged.") from error
        if version != FORMAT:
            raise InputError(f"{path} has format {version}, which needs a newer release.")

        # A setting that a later release adds is absent from older runs, and is not compared.
        changed = [name for name, value in before.items() if settings.get(name) != value]
        if seeds is not None and seeds.entropy != saved.entropy:
            changed.append("seed")
        if changed:
            raise InputError(
                f"Cannot resume {path}, because these have changed: {', '.join(changed)}."
            )
        if len(whole) < len(content):
            with path.open("r+b") as file:
                file.truncate(len(whole))
        return cls(path, saved, {(trial.arm, trial.split): trial for trial in trials})

    def add(self, trial: Trial) -> None:
        self.trials[trial.arm, trial.split] = trial
        if self.path is not None:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(plain(trial)) + "\n")

    def of(self, arm: str) -> list[Trial]:
        """One arm's trials in order, whichever worker finished first."""
        return [self.trials[key] for key in sorted(key for key in self.trials if key[0] == arm)]
