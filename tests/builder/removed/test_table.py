"""The table of removed APIs, and how a compiler's output is read."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import BuildError
from cuwheel.fit.torch_builds import nearest_to_build_with
from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel_builder.launcher.command import parse, render
from cuwheel_builder.launcher.diagnostics import missing_headers, missing_names
from cuwheel_builder.launcher.restore import with_restored
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.removed import table
from cuwheel_builder.removed.explain import explained
from cuwheel_builder.removed.shadows import restoration_of
from cuwheel_builder.toolchain.stacks import nearest_target

APIS = table.removed_apis()
TARGET = Target(load_recipe("gsplat"), "linux_x86_64", "3.12", "2.16.0", "13.2")


def test_each_entry_is_whole():
    for api in APIS.values():
        assert api.symptom.missing or api.symptom.error
        assert bool(api.instead) != api.is_restorable
        if api.header:
            assert Path(table.__file__).with_name("headers").joinpath(api.header).is_file()
            assert Path(__file__).with_name("sources").joinpath(api.test).is_file()
    assert max(Counter(name for api in APIS.values() for name in api.after).values()) == 1


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ('a.cu(3): error: identifier "AT_CHECK" is undefined', "AT_CHECK"),
        ('a.cu(3): error: namespace "wrapped::cub" has no member "Sum"', "cub::Sum"),
        ('a.cu(3): error: namespace "cub::CUB_300001_SM_860" has no member "Max"', "cub::Max"),
        ('a.cu(3): error: class "cudaDeviceProp" has no member "clockRate"', "cudaDeviceProp::clockRate"),
        ("a.cu(3): error: texture is not a template", "texture"),
        ("a.cpp:3:1: error: \u2018FLT_MAX\u2019 was not declared in this scope", "FLT_MAX"),
        ("a.cpp:3:1: error: 'uint32_t' does not name a type", "uint32_t"),
        ("a.cpp:3:1: error: 'iota' is not a member of 'std'", "std::iota"),
        (
            "a.cpp:3:1: error: 'const class at::Tensor' has no member named 'is_variable'",
            "Tensor::is_variable",
        ),
        ("a.cpp(3): error C3861: 'AT_CHECK': identifier not found", "AT_CHECK"),
        ('a.cpp(3): error C2065: "FLT_MAX": nichtdeklarierter Bezeichner', "FLT_MAX"),
        ("a.cpp(3): error C2039: 'iota': is not a member of 'std'", "std::iota"),
        ("a.cpp(3): warning: identifier 'x' is undefined", None),
    ],
)
def test_a_missing_name(line, name):
    assert missing_names(f"first\n{line}\r\nlast") == {name} - {None}


@pytest.mark.parametrize(
    "line",
    [
        "a.cpp:4:10: fatal error: THC/THC.h: No such file or directory",
        "a.cpp(4): fatal error C1083: Cannot open include file: 'THC/THC.h': No such file or directory",
    ],
)
def test_a_missing_header(line):
    assert missing_headers(line) == {"THC/THC.h"}


@given(
    st.lists(st.sampled_from(["error", ": ", '"', "'", "cub", "::", "identifier ", " is undefined", "\n"]))
)
def test_a_name_that_is_read_is_in_the_output(words):
    output = "".join(words)
    assert all(part in output for name in missing_names(output) for part in name.split("::"))


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ("nvcc", "-Isrc/own -Irestored/thc -Isite/torch -O2 -include restored/at_check.h"),
        ("cl", "-Isrc/own -Irestored/thc -Isite/torch -O2 -FIrestored/at_check.h"),
    ],
)
def test_shadows_hide_torchs_headers_and_not_the_sources(tool, expected):
    flags = parse(tool, ["-Isrc/own", "-Isite/torch", "-O2"], Path())
    chosen = [restoration_of(APIS[name]) for name in ("at-check", "thc")]
    assert " ".join(render(tool, with_restored(tool, flags, chosen))) == expected


@pytest.mark.parametrize(
    ("error", "arch", "expected"),
    [
        ('class "at::Tensor" has no member "is_variable"', "8.6", ("2.13.0", "13.0")),
        ("'torch::linalg' has not been declared", "8.6", ("2.5.1", "12.4")),
        ("'torch::linalg' has not been declared", "12.0", None),
        ('class "cudaDeviceProp" has no member "clockRate"', "8.6", ("2.14.1", "12.6")),
        ('class "cudaDeviceProp" has no member "clockRate"', "12.0", ("2.13.0", "12.9")),
        ("texture is not a template", "8.6", None),
    ],
)
def test_the_newest_versions_that_still_have_an_api(error, arch, expected):
    target = replace(TARGET, recipe=replace(TARGET.recipe, arch=ArchList.parse(arch)))
    failure = explained(BuildError("It failed.", "See the log."), f"a.cu(1): error: {error}", target)
    nearest = nearest_target(target, failure.accepts)
    assert "That is gone since" in failure.message
    assert (nearest and (nearest.torch, nearest.cuda)) == expected


def test_another_error_is_left_as_it_is():
    failure = BuildError("It failed.", "See the log.")
    assert explained(failure, 'a.cu(1): error: identifier "typo" is undefined', TARGET) is failure


@pytest.mark.parametrize(
    ("torch", "gpu", "expected"),
    [
        ("2.4.1+cu118", "8.6", "2.4.1+cu121"),
        ("1.13.1+cu117", "8.6", "2.1.2+cu121"),
        ("2.0.1+cu118", "12.0", "2.7.1+cu128"),
    ],
)
def test_the_nearest_torch_with_a_toolchain(torch, gpu, expected):
    machine = Machine(platform="linux_x86_64", python="3.10", torch=torch, gpus=(Arch.parse(gpu),))
    assert str(nearest_to_build_with(machine)) == expected
