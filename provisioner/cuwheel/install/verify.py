"""Check every file that cuwheel has installed against its hash."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cuwheel.errors import IntegrityError
from cuwheel.install.damage import Damage, find_damage
from cuwheel.install.environment import Environment
from cuwheel.install.installed import Installed
from cuwheel.install.journal import Journal
from cuwheel.install.receipt import RECEIPT_NAME
from cuwheel.install.record import is_installed_by_cuwheel
from cuwheel.machine.interpreter import read_interpreter


@dataclass(frozen=True)
class Checked:
    name: str
    version: str
    pinned: bool
    files: int
    damage: tuple[Damage, ...]


def verify_installed(python: str | Path | None = None) -> list[Checked]:
    """One result for each package that cuwheel installed in the environment of `python`."""
    environment = Environment(read_interpreter(python))
    if Journal(environment.places).is_half_done():
        raise IntegrityError(
            "An install into this environment is under way, or was cut short.",
            "Run `cuwheel install` again. It first puts back what was moved.",
        )

    def check(package: Installed) -> Checked:
        damage = tuple(find_damage(package, environment.own, hashes=True))
        pinned = package.receipt is None or package.receipt.pinned
        return Checked(package.name, str(package.version), pinned, len(package.rows or ()), damage)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(check, filter(_is_ours, environment.own)))


def _is_ours(package: Installed) -> bool:
    """By either mark, since one of them may be what is damaged."""
    return is_installed_by_cuwheel(package.folder) or (package.folder / RECEIPT_NAME).exists()
