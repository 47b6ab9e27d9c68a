"""Check every file that cuwheel has installed against its hash."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from cuwheel.core.errors import IntegrityError
from cuwheel.environment.damage import Damage, find_damage
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.install_record import INSTALL_RECORD
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.model import Environment
from cuwheel.environment.record import is_installed_by_cuwheel
from cuwheel.installing.journal import Journal


@dataclass(frozen=True)
class VerifiedPackage:
    name: str
    version: str
    pinned: bool
    files: int
    damage: tuple[Damage, ...]


def verify_environment(interpreter: Interpreter) -> list[VerifiedPackage]:
    environment = Environment(interpreter)
    if Journal(environment.scheme).is_unfinished():
        raise IntegrityError(
            "An install into this environment is under way, or was interrupted.",
            "Run `cuwheel install` again. It first puts back what was moved.",
        )

    def check(package: Distribution) -> VerifiedPackage:
        damage = tuple(find_damage(package, environment.own, hashes=True))
        pinned = package.install_record is None or package.install_record.pinned
        return VerifiedPackage(package.name, str(package.version), pinned, len(package.entries or ()), damage)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(check, filter(_is_ours, environment.own)))


def _is_ours(package: Distribution) -> bool:
    """Whether cuwheel installed it. Either mark counts, since one of them may be what is damaged."""
    return is_installed_by_cuwheel(package.directory) or (package.directory / INSTALL_RECORD).exists()
