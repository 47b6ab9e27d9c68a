"""A wrong refusal is as much a fault as a wrong pass."""

import re
from dataclasses import replace

import pytest

from cuwheel.fit.format import details
from cuwheel.fit.judge import fit
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.read import read_wheel
from tests.support.binaries import NEW_ABI_SYMBOL, elf, fatbin, torch_extension
from tests.support.wheels import make_wheel

TAG = "cp311-cp311-linux_x86_64"
MACHINE = {"python": "3.11", "platform": "linux_x86_64", "glibc": "2.31", "torch": "2.7.0+cu126"}
MACHINE |= {"cxx11abi": True, "driver_cuda": "13.0"}


def machine(gpus="8.9", **changes):
    return Machine(**MACHINE | changes, gpus=tuple(map(Arch.parse, gpus.split())))


def output(verdict):
    return " ".join([verdict.level, *(each.code for each in verdict.problems + verdict.warnings)])


@pytest.fixture
def wheel(tmp_path):
    def make(*library, label="", **more):
        more.setdefault("libraries", {f"demo/_C{i}.so": data for i, data in enumerate(library)})
        return read_wheel(make_wheel(tmp_path, version=f"1.0{label}", **{"tag": TAG} | more))

    return make


@pytest.mark.parametrize("torch", ["2.7.0+cu126", "2.7.1+cu128", "2.7.1"])
def test_the_cuda_minor_and_the_torch_patch_may_differ(wheel, torch):
    built = wheel(torch_extension(), label="+cu128torch2.7.0", requires=["torch==2.7.*"])
    assert output(fit(built, machine(torch=torch))) == "native"


@pytest.mark.parametrize("torch", [ABSENT, "2.7.0+cpu", "2.4.0+cu118", "2.7.0+cu126"])
def test_a_wheel_without_torch_does_not_mind_it(wheel, torch):
    library = elf(fatbin(isa="9.0", compression="zstd"), needed=["libcusparse.so.12"])
    solver = wheel(library, label="+cu130", requires=["nvidia-cusparse>=12.6,<13"])
    verdict = fit(solver, machine("12.0", torch=torch))
    assert (output(verdict), verdict.unchecked) == ("jit", ())
    assert output(fit(solver, machine(torch=torch, driver_cuda="12.9"))) == "no driver"


def test_a_blackwell_cubin_does_not_tell_its_cuda_major(wheel):
    assert output(fit(wheel(elf(fatbin(["12.0"], [])), label="+cu130"), machine("12.0"))) == "native"


def test_a_runtime_that_nothing_supplies_is_named(wheel):
    verdict = fit(wheel(elf(fatbin(), needed=["libcublas.so.11", "libm.so.6"])), machine())
    assert (verdict.level, dict(verdict.gpus)) == ("ok", {Arch(8, 9): "native"})
    assert ["(libcublas.so.11)" in gap for gap in verdict.unchecked] == [True]


def test_a_bundled_or_required_runtime_of_another_major_only_warns(wheel):
    newer = machine(torch="2.11.0+cu130")
    bundling = {"demo/_C.so": torch_extension(), "demo.libs/libcudart.so.12": elf()}
    assert output(fit(wheel(libraries=bundling), newer)) == "native cuda-major"
    assert (
        output(fit(wheel(torch_extension(), requires=["nvidia-cuda-runtime-cu12"]), newer))
        == "native cuda-major"
    )
    only_elsewhere = [
        "nvidia-cuda-runtime-cu12; sys_platform == 'win32'",
        "nvidia-cuda-runtime-cu12; extra == 'a'",
    ]
    assert output(fit(wheel(torch_extension(), requires=only_elsewhere), newer)) == "no cuda-major"


@pytest.mark.parametrize(
    ("torch", "gpu", "expected"),
    [
        ("2.7.0+cu118", "7.0", "native"),
        ("2.7.0+cu126", "7.0", "native"),
        ("2.7.0+cu128", "7.0", "no gpu-arch gpu-arch"),
        ("2.7.0+cu128", "12.0", "native"),
        ("2.11.0+cu130", "12.0", "native"),
        ("2.11.0+cpu", "12.0", "ok"),
    ],
)
def test_of_a_library_for_each_cuda_only_one_is_loaded(wheel, torch, gpu, expected):
    cards = {"118": "7.0", "126": "7.0", "128": "12.0", "130": "12.0"}
    libraries = {
        f"demo/libdemo_cuda{cuda}.so": elf(fatbin([card], []), needed=[f"libcudart.so.{cuda[:2]}"])
        for cuda, card in cards.items()
    }
    libraries["demo/libdemo_cpu.so"] = elf()
    libraries["demo/libdemo_xpu.so"] = elf(needed=["libsycl.so.8"], versions=["GLIBC_2.38"])
    assert (
        output(fit(wheel(libraries=libraries, requires=["torch>=2.4"]), machine(gpu, torch=torch)))
        == expected
    )


def test_alternatives_need_not_be_named_so(wheel):
    both = wheel(torch_extension(cuda=12), torch_extension(cuda=13))
    assert output(fit(both, machine(driver_cuda="12.6"))) == "native"
    assert output(fit(both, machine(torch="2.7.0+cu118"))) == "no cuda-major"


@pytest.mark.parametrize(
    ("torch", "expected"), [("2.8.0", "no torch-version"), ("2.9.0", "native"), ("2.14.0.dev1", "native")]
)
def test_the_stable_abi_fits_later_torches(wheel, torch, expected):
    stable = elf(fatbin(), needed=["libtorch_cpu.so"], imports=["aoti_torch_f", "_ZNSs4swapERSs"])
    assert output(fit(wheel(stable, label="+torch2.9"), machine(torch=f"{torch}+cu126"))) == expected


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("torch (==2.9.1)", "no torch-version"),
        ("torch==2.7.0+cu128", "native"),
        ("torch>=2.9; python_version >= '3.13'", "native"),
        ("torch >= not a version", "native"),
    ],
)
def test_the_torch_requirement(wheel, requirement, expected):
    assert output(fit(wheel(torch_extension(), requires=[requirement]), machine())) == expected


def test_a_missing_torch(wheel):
    verdict = fit(
        wheel(torch_extension(), label="+torch2.7"), machine(torch=ABSENT, executable="C:\\My App\\py")
    )
    assert output(verdict) == "no torch-missing"
    assert '--python "C:\\My App\\py"' in verdict.problems[0].fix


def test_an_extension_for_the_cpu_takes_a_cpu_torch(wheel):
    library = elf(needed=["libtorch_cpu.so"], imports=[NEW_ABI_SYMBOL])
    assert output(fit(wheel(library), machine(torch="2.7.0+cpu", torch_exports={NEW_ABI_SYMBOL}))) == "ok"


def test_kernels_for_one_card_make_it_partial(wheel):
    mixed = wheel(torch_extension(fatbin(), fatbin(["9.0a"], [])))
    assert [output(fit(mixed, machine(gpu))) for gpu in ("8.9", "9.0", "7.5")] == [
        "partial gpu-arch",
        "jit",
        "no gpu-arch",
    ]


def test_stubs_and_bundled_code_neither_help_nor_harm(wheel):
    libraries = {
        "demo/_C.so": elf(fatbin(), fatbin(["7.5"], [], kernel=False)),
        "demo.libs/libnvjpeg-0123abcd.so.12": elf(fatbin(["7.5"], [])),
    }
    assert output(fit(wheel(libraries=libraries), machine("7.5"))) == "no gpu-arch"
    assert output(fit(wheel(libraries=libraries), machine("8.9"))) == "native"


def test_a_projects_own_kernels_may_lie_among_the_bundled(wheel):
    libraries = {"demo/_C.so": elf(), "demo.libs/libkernels-0123abcd.so": elf(fatbin())}
    assert output(fit(wheel(libraries=libraries), machine("7.5"))) == "no gpu-arch"


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [("8.9 8.9", "native"), ("8.9 9.0", "jit"), ("6.1 8.9", "partial gpu-arch"), ("", "ok")],
)
def test_every_gpu_counts_but_one_is_enough(wheel, gpus, expected):
    assert output(fit(wheel(elf(fatbin())), machine(gpus))) == expected


def test_the_jit_variables(wheel):
    plain = wheel(elf(fatbin()))
    assert output(fit(plain, machine("8.9", ptx_jit="forced"))) == "jit"
    [problem] = fit(plain, machine("9.0", ptx_jit="disabled")).problems
    assert problem.fix == "Unset CUDA_DISABLE_PTX_JIT."


def test_a_broken_driver_warns(wheel):
    broken = machine("", driver_cuda=None, driver_problem="it hung")
    assert output(fit(wheel(elf(fatbin())), broken)) == "ok driver"


def test_what_the_machine_leaves_out_is_not_checked(wheel):
    verdict = fit(wheel(torch_extension(versions=["GLIBC_2.27", "GLIBCXX_3.4.21"])), Machine())
    subjects = [gap.partition(":")[0] for gap in verdict.unchecked]
    assert output(verdict) == "ok"
    assert subjects == [
        "the platform",
        "Python",
        "torch",
        "glibc",
        "libstdc++",
        "the architecture",
        "the driver",
    ]


@pytest.mark.parametrize(
    ("ending", "changes", "expected"),
    [
        ("-cp39-abi3-manylinux_2_28_x86_64", {}, "ok"),
        ("-py39-none-manylinux2014_x86_64", {}, "ok"),
        ("-py2.py3-none-any", {"platform": "win_amd64"}, "ok"),
        ("-cp312-abi3-linux_x86_64", {}, "no python-tag"),
        ("-cp39-abi3-linux_x86_64", {"python": "3.13t"}, "no python-tag"),
        ("-cp313-cp313t-linux_x86_64", {"python": "3.13t"}, "ok"),
        ("-cp311-cp311-linux_x86_64", {"implementation": "pp"}, "no python-tag"),
        ("-py3-none-manylinux_2_35_x86_64", {}, "no glibc"),
        ("-py3-none-manylinux_2_24_x86_64.manylinux_2_35_x86_64", {}, "ok"),
        ("-py3-none-manylinux_2_28_aarch64", {}, "no platform"),
        ("-py3-none-manylinux_2_28_x86_64", {"musl": True}, "no platform"),
        ("-py3-none-musllinux_1_2_x86_64", {}, "no platform"),
        (f"+cu128torch2.7-{TAG}", {}, "ok"),
        (f"+cu130torch2.7-{TAG}", {}, "no cuda-major"),
        (f"+cu128torch2.8-{TAG}", {}, "no torch-version"),
        (f"+cu128torch2.7-{TAG}", {"torch": "2.7.0+cpu"}, "no torch-cpu"),
        (f"+cu12torch2.7cxx11abiFALSE-{TAG}", {}, "no cxx11abi"),
        ("+cu12torch2.7cxx11abiFALSE-cp311-cp311-win_amd64", {"platform": "win_amd64"}, "ok"),
        (f"+cu130-{TAG}", {"driver_cuda": "12.8"}, "no driver"),
    ],
)
def test_a_name_alone(ending, changes, expected):
    assert output(fit(facts_from_name(f"demo-1.0{ending}.whl"), machine(**changes))) == expected


@pytest.mark.parametrize(
    ("wanted", "expected"), [(">=3.12", "no python-tag"), (">=3.11.4", "ok"), ("?", "ok")]
)
def test_requires_python(wanted, expected):
    facts = replace(facts_from_name("demo-1.0-py3-none-any.whl"), requires_python=wanted)
    assert output(fit(facts, machine())) == expected


@pytest.mark.parametrize(
    ("gpus", "arch"),
    [("8.0", " --arch 8.0+PTX"), ("8.0 7.5 8.0", ' --arch "7.5;8.0+PTX"'), ("7.5 8.9", ""), ("", "")],
)
def test_one_build_command_mends_every_problem(wheel, gpus, arch):
    built = wheel(torch_extension(), label="+cu128torch2.7.0")
    verdict = fit(built, machine(gpus, python="3.12", torch="2.8.0+cu128"))
    assert {"python-tag", "torch-version"} <= {problem.code for problem in verdict.problems}
    assert re.findall("`cuwheel build`, with (.*)", details(verdict)) == [
        f"--python 3.12 --torch 2.8.0 --cuda 12.8{arch}"
    ]
