"""Following the advice ends the problem, and never leads to the same advice again."""

import re
import shlex
from dataclasses import replace

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from packaging.version import Version

from cuwheel.fit.device_rules import torch_problems
from cuwheel.fit.judge import fit
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Contents, Fatbins, Library, facts_from_name

TORCHES = [f"{minor}.{patch}" for minor in releases.TORCH_RELEASES for patch in (0, 1)]
LEFT_BY_A_BUILD = ("driver", "torch-missing", "torch-cpu")
GPUS = st.sampled_from(["5.2", "6.1", "7.0", "7.5", "8.6", "9.0", "12.0"]).map(Arch.parse)


def with_torch(machine, torch):
    cuda = Machine(torch=torch).torch_cuda
    abi = releases.has_cxx11abi(Version(torch).base_version, cuda) if torch != ABSENT else None
    return replace(machine, torch=torch, torch_cuda=None, cxx11abi=abi)


@st.composite
def machines(draw):
    torch = draw(st.sampled_from(TORCHES))
    builds = [f"{torch}+cu{cuda.replace('.', '')}" for cuda in releases.torch_builds(torch)]
    machine = Machine(
        python=draw(st.sampled_from(["3.10", "3.12", "3.14"])),
        platform="linux_x86_64",
        glibc="2.35",
        driver_cuda=draw(st.sampled_from([None, "11.8", "12.2", "12.8", "13.0", "13.2"])),
        gpus=tuple(draw(st.lists(GPUS, max_size=2))),
    )
    return with_torch(machine, draw(st.sampled_from([*builds, f"{torch}+cpu", ABSENT])))


@st.composite
def wheels(draw):
    torch = draw(st.sampled_from(TORCHES))
    cuda, minor = draw(st.sampled_from(releases.torch_builds(torch))), torch.rpartition(".")[0]
    label = draw(st.sampled_from(["", f"+cu{cuda.replace('.', '')}torch{minor}"]))
    requires = draw(st.sampled_from(["torch", f"torch=={torch}", f"torch>={torch}", f"torch=={minor}.*"]))
    library = Library(
        "demo/_C.so",
        "linux_x86_64",
        needed=("libtorch_cuda.so", f"libcudart.so.{cuda[:2]}"),
        cuda=cuda[:2],
        torch_abi="full",
        cxx11abi=releases.has_cxx11abi(torch, cuda),
        fatbins=(Fatbins(tuple(draw(st.lists(GPUS, min_size=1, max_size=3))), (Arch(7, 5),), "7.8"),),
    )
    contents = Contents(requirements=(requires,), libraries=(library,))
    return facts_from_name(f"gsplat-1{label}-py3-none-linux_x86_64.whl", contents)


def findings(wheel, machine):
    verdict = fit(wheel, machine)
    return [*verdict.problems, *verdict.warnings, *torch_problems(machine)]


def outcomes(fix, wheel, machine):
    """The wheel and the machine after each way out that a fix names."""
    for torch in re.findall(r"cuwheel doctor --fix --torch (\S+)", fix):
        yield "torch", wheel, with_torch(machine, torch)
    for series in re.findall(r"Update the NVIDIA driver to (\d+)", fix):
        levels = (f"{major}.{minor}" for major in (11, 12, 13) for minor in range(10))
        cuda = next(each for each in levels if releases.driver_branch(each) == int(series))
        yield "driver", wheel, replace(machine, driver_cuda=cuda)
    for command in re.findall(r"cuwheel build gsplat\S* (.*)", fix):
        flags = dict(zip(*[iter(shlex.split(command))] * 2, strict=True))
        archs = (
            tuple(map(Arch.parse, flags.get("--arch", "").removesuffix("+PTX").split(";")))
            if "--arch" in flags
            else None
        )
        [old], cuda = wheel.libraries, flags.get("--cuda", "12.8")[:2]
        code = (Fatbins(archs, archs[-1:], "7.8"),) if archs else old.fatbins
        new = replace(
            old,
            needed=("libtorch_cuda.so", f"libcudart.so.{cuda}"),
            cuda=cuda,
            cxx11abi=machine.cxx11abi,
            fatbins=code,
        )
        yield (
            "build",
            facts_from_name("gsplat-1-py3-none-linux_x86_64.whl", Contents(libraries=(new,))),
            machine,
        )


@settings(max_examples=400)
@given(machines(), wheels())
def test_no_advice_leads_back_to_itself(machine, wheel):
    """Each way out is followed, and then those of what is left, four deep."""

    def follow(wheel, machine, given_before):
        for problem in findings(wheel, machine) if len(given_before) < 4 else ():
            for kind, *after in outcomes(problem.fix, wheel, machine):
                event(kind)
                step = (
                    kind,
                    after[0].libraries
                    if kind == "build"
                    else after[1].torch
                    if kind == "torch"
                    else after[1].driver_cuda,
                )
                assert step not in given_before
                assert problem not in findings(*after)
                if kind == "torch":
                    assert list(torch_problems(after[1])) == []
                if kind == "torch" and "Or change torch" in problem.fix:
                    assert fit(*after).fits
                if kind == "build":
                    assert all(
                        left.is_torchs_fault or left.code in LEFT_BY_A_BUILD for left in fit(*after).problems
                    )
                follow(*after, [*given_before, step])

    follow(wheel, machine, [])


@pytest.mark.parametrize(
    ("torch", "gpu"),
    [("2.9.1+cu128", "6.1"), ("2.11.0+cu130", "7.0"), ("2.11.0+cu128", "7.0"), ("2.7.1+cu128", "7.0")],
)
def test_old_cards_get_the_build_that_has_code_for_them(torch, gpu):
    machine = Machine(python="3.12", platform="linux_x86_64", torch=torch, gpus=(Arch.parse(gpu),))
    [problem] = torch_problems(machine)
    assert problem.fix.endswith(f"cuwheel doctor --fix --torch {torch.partition('+')[0]}+cu126")


def test_a_pinned_patch_release_is_advised_exactly():
    wheel = facts_from_name("demo-1-py3-none-any.whl", Contents(requirements=("torch==2.9.0",)))
    [problem] = fit(wheel, Machine(python="3.12", platform="linux_x86_64", torch="2.9.1+cu128")).problems
    assert problem.fix.endswith("--torch 2.9.0+cu128")


def test_no_build_is_advised_for_a_cuda_without_a_toolchain():
    wheel = facts_from_name("gsplat-1+torch2.7-py3-none-any.whl")
    [problem] = fit(wheel, Machine(python="3.12", torch="2.5.1+cu118")).problems
    assert "cuwheel build" not in problem.fix
