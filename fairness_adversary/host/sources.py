"""Users' Python files, held as text so that they also run on workers that cannot see the file."""

import hashlib
import sys
import tokenize
import types
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fairness_adversary.errors import InputError
from fairness_adversary.folders import anchored


@dataclass(frozen=True)
class SourceFile:
    path: Path
    text: str = field(repr=False)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        try:
            place = anchored(path)
            with tokenize.open(place) as file:
                return cls(place.resolve(), file.read())
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"Cannot read {path} as Python: {error}") from error

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def load(self) -> types.ModuleType:
        """Run the file as a module, once in each process. It may import its neighbours."""
        key = hashlib.sha256(f"{self.path}\0{self.text}".encode()).hexdigest()
        name = f"_user_{key[:16]}"
        if name not in sys.modules:
            if str(self.path.parent) not in sys.path:
                sys.path.append(str(self.path.parent))
            module = sys.modules[name] = types.ModuleType(name)
            module.__file__ = str(self.path)
            try:
                exec(compile(self.text, self.path, "exec", dont_inherit=True), module.__dict__)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
