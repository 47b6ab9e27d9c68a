"""The ways to end a problem, as data. `wording` makes sentences and commands of them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from cuwheel.machine.model import ABSENT, Machine


class TorchBuild(NamedTuple):
    version: str
    cuda: str | None
    """None for a release whose builds the table does not list, and ABSENT for one without CUDA."""

    def __str__(self) -> str:
        if self.cuda == ABSENT:
            return f"{self.version}+cpu"
        return self.version + (f"+cu{self.cuda.replace('.', '')}" if self.cuda else "")


class Text(NamedTuple):
    """A sentence that is not written yet: its key in `wording`, and the values that it quotes."""

    key: str
    values: tuple[tuple[str, object], ...]


def text(key: str, /, **values: object) -> Text:
    return Text(key, tuple(values.items()))


@dataclass(frozen=True)
class OtherWheel:
    kind: Text
    """Finishes "Use a wheel built ..."."""


@dataclass(frozen=True)
class Build:
    recipes: tuple[str, ...]
    """What to build, like `flash_attn==2.8.3`. With none, the user has to bring the source."""
    python: str | None
    torch: str | None
    cuda: str | None
    gpus: tuple[str, ...]
    is_for_windows: bool


TorchReason = Literal["absent", "cpu", "instead", "unserved", "driver"]
"""torch is absent, or is for the CPU; another wheel would do as well; torch fails the GPU or the driver."""


@dataclass(frozen=True)
class ChangeTorch:
    build: TorchBuild
    reason: TorchReason
    machine: Machine


@dataclass(frozen=True)
class UpdateDriver:
    cuda: str


@dataclass(frozen=True)
class Install:
    """Run `cuwheel install` with these arguments."""

    purpose: Text
    arguments: tuple[str, ...]
    machine: Machine


@dataclass(frozen=True)
class Fix:
    """Run `cuwheel doctor --fix`."""

    purpose: Text
    machine: Machine


@dataclass(frozen=True)
class Run:
    """Start the user's program with `cuwheel run`."""

    machine: Machine


Remedy = OtherWheel | Build | ChangeTorch | UpdateDriver | Install | Fix | Run | Text
"""A plain Text is a step for which cuwheel has no command."""


def is_torch_for_one(remedy: Remedy) -> bool:
    """Whether a remedy changes torch to suit one wheel, which may be the wrong torch for the next."""
    return isinstance(remedy, ChangeTorch) and remedy.reason == "instead"
