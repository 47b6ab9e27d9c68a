"""Load a wheel of torch's stable ABI beside the newest torch, as it was loaded beside the oldest."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cuwheel.core.progress import Listener, Progress
from cuwheel.machine.read import read_machine
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.finish.context import FinishContext, unpack
from cuwheel_builder.gate import rules
from cuwheel_builder.gate.loading import loading
from cuwheel_builder.recipe.model import BuildSettings
from cuwheel_builder.recipe.sets import buildable_pythons, default_toolkit, latest_patch
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.install import ensure_toolchain


def beside_the_newest_torch(
    wheel: Path, facts: WheelFacts, context: FinishContext, listener: Listener
) -> Iterator[str]:
    needed = (name for library in facts.libraries for name in library.needed)
    target = newest_target(context.target, links_cuda=any(map(linked.cuda_runtime, needed)))
    if target is None:
        return
    listener(Progress("note", f"loading it beside torch {target.torch}"))
    chain = ensure_toolchain(
        replace(target, recipe=replace(target.recipe, build=BuildSettings(), is_draft=True)), listener
    )
    (directory := context.directory / "newest").mkdir()
    context = replace(context, target=target, directory=directory, python=chain.python, site=chain.site)
    problems = [
        *rules.verdict(facts, target, read_machine(chain.python, driver=False)),
        *loading(facts, unpack(wheel, directory / "gated"), context),
    ]
    yield from (f"Beside torch {target.torch}: {problem}" for problem in problems)


def newest_target(built: Target, *, links_cuda: bool) -> Target | None:
    """The newest torch that the wheel serves. One that links NVIDIA's libraries needs their CUDA major."""
    for torch in map(latest_patch, reversed(releases.TORCH_RELEASES)):
        if version_tuple(torch)[:2] <= version_tuple(str(built.torch))[:2]:
            break
        cuda = default_toolkit(torch, built.platform)
        later = (
            python
            for python in buildable_pythons(torch)
            if version_tuple(python) >= version_tuple(built.python)
        )
        python = next(later, None)
        is_served = not links_cuda or version_tuple(cuda)[0] == version_tuple(built.cuda)[0]
        if python and is_served and (built.is_abi3 or python == built.python.removesuffix("t")):
            return replace(built, torch=torch, cuda=cuda, python=python if built.is_abi3 else built.python)
    return None
