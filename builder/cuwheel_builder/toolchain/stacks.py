"""Find the nearest torch, CUDA and Python with which a build can work, when its own cannot."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cuwheel.core.errors import CuwheelError, InputError
from cuwheel.variants import releases
from cuwheel_builder.recipe.sets import buildable_pythons, latest_patch
from cuwheel_builder.recipe.targets import Target

Accepts = Callable[[str | None, str], bool]
"""Says whether a source can be built with a torch and a CUDA toolkit."""


class OtherStackError(CuwheelError):
    """The target cannot be built, but one with another torch or CUDA might."""

    def __init__(self, message: str, fix: str, target: Target, accepts: Accepts = lambda *_: True) -> None:
        super().__init__(message, fix)
        self.target, self.accepts = target, accepts


class NoToolchainError(OtherStackError, InputError):
    pass


def nearest_target(target: Target, accepts: Accepts) -> Target | None:
    """Keep torch if that can be done, and then the Python. None if nothing compiles the architectures."""

    def distance(other: Target) -> tuple[float, ...]:
        is_default = other.torch and other.cuda == releases.nearest_torch_release(other.torch).default
        pairs = (target.torch, other.torch), (target.python, other.python), (target.cuda, other.cuda)
        torch, python, cuda = (releases.distance(one or "0", another or "0") for one, another in pairs)
        return torch, python, not is_default, cuda

    able = (other for other in _buildable(target) if accepts(other.torch, other.cuda))
    return min(able, key=distance, default=None)


def _buildable(target: Target) -> Iterator[Target]:
    torches = [target.torch, *map(latest_patch, releases.TORCH_RELEASES)] if target.torch else [None]
    for torch in torches:
        builds = releases.torch_builds(torch, target.platform) if torch else releases.toolkits()
        for cuda in filter(None, (releases.toolkit_for(build, target.platform) for build in builds)):
            if set(target.recipe.arch.cubins) <= set(releases.toolkits()[cuda].archs):
                for python in buildable_pythons(torch):
                    yield replace(target, torch=torch, cuda=cuda, python=python, installed_torch=None)
