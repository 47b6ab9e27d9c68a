"""The judge's advice and the builder read one table, so they agree."""

import re
from dataclasses import replace

import pytest

from cuwheel.errors import InputError
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.wheel.facts import facts_from_name
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.policy import require_buildable, torch_backend

PAIRS = [(torch, cuda) for torch in releases.TORCH_RELEASES for cuda in releases.torch_builds(torch)]
TARGET = Target(load_recipe("gsplat"), "linux_x86_64", "3.12", "2.11.0", "13.0")


@pytest.mark.parametrize(("torch", "cuda"), PAIRS)
def test_the_builder_accepts_what_the_advice_says(torch, cuda):
    machine = Machine(python="3.12", torch=f"{torch}.0+cu{cuda.replace('.', '')}")
    (problem,) = fit(facts_from_name("gsplat-1+torch1.13-cp312-cp312-linux_x86_64.whl"), machine).problems
    advised = re.search(r"cuwheel build .* --torch (\S+) --cuda (\S+)", problem.fix)
    assert bool(advised) == (cuda != "11.8")
    if advised:
        target = replace(TARGET, torch=advised[1], cuda=advised[2], platform="win_amd64")
        require_buildable(target)
        assert target.cuda[:2] == cuda[:2]
        assert torch_backend(target) in [
            f"cu{each.replace('.', '')}" for each in releases.torch_builds(torch)
        ]


def test_a_pair_that_pytorch_does_not_build_is_refused_before_any_download():
    with pytest.raises(
        InputError, match=r"torch 2\.7\.0 has no build for CUDA 13\.\nChoose CUDA 12\.6 or 12\.8"
    ):
        require_buildable(replace(TARGET, torch="2.7.0"))


def test_a_torch_newer_than_the_table_is_tried():
    assert torch_backend(replace(TARGET, torch="9.0.0", cuda="12.8")) == "cu128"
