"""Which torch sync chooses, with a stand-in for PyTorch's index and described machines."""

import pytest

from cuwheel.variants import releases
from tests.support.binaries import elf, fatbin, pe
from tests.support.installed import companion_wheel, extension_wheel, imports, torch_wheels
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.server import Reply
from tests.support.syncing import plain_torch
from tests.support.wheels import THIS_TAG, kernel_wheel, make_wheel

pytestmark = pytest.mark.slow

GTX_10 = {"gpus": ["6.1"], "driver_cuda": "13.0"}
RTX_30 = {"gpus": ["8.6"], "driver_cuda": "13.0"}
RTX_30_ON_12_4 = {"gpus": ["8.6"], "driver_cuda": "12.4"}
RTX_50 = {"gpus": ["12.0"], "driver_cuda": "12.8"}


@pytest.fixture
def every_torch(pytorch, wheels):
    """Each build of 2.8 to 2.12."""
    for release in map(releases.torch_release, ("2.8", "2.9", "2.10", "2.11", "2.12")):
        for cuda in release.builds:
            pytorch.offer(plain_torch(wheels, f"{release.latest}+cu{cuda.replace('.', '')}"))
    return pytorch


def kernels(wheels, *labels):
    """Each has a cubin for the three cards."""
    library = (pe if "-win" in THIS_TAG else elf)(fatbin(["6.1", "8.6", "12.0"], ()))
    return [make_wheel(wheels, "demo", f"1.0+{each}", libraries={"demo/_C.so": library}) for each in labels]


@pytest.mark.parametrize(
    ("machine", "torch", "wheel"),
    [
        (GTX_10, "2.11.0+cu126", "cu126torch2.11"),
        (RTX_30, "2.11.0+cu130", "cu130torch2.11"),
        (RTX_30_ON_12_4, "2.11.0+cu126", "cu126torch2.11"),
        (RTX_50, "2.11.0+cu128", "cu126torch2.11"),
    ],
)
def test_the_choice_suits_the_wheels_the_gpu_and_the_driver(
    pipeline, every_torch, wheels, machine, torch, wheel
):
    pipeline.write(*kernels(wheels, "cu126torch2.11", "cu130torch2.11", "cu128torch2.9"), torch=">=2.8")
    pipeline.machine = machine
    assert pipeline.sync().torch == torch
    assert pipeline.env.installed() == {"torch": torch, "demo": f"1.0+{wheel}"}
    assert [name.split("-")[1] for name in every_torch.touched()] == [torch]


def test_an_older_torch_is_taken_where_only_its_wheel_serves_the_driver(pipeline, every_torch, wheels):
    pipeline.write(*kernels(wheels, "cu130torch2.11", "cu128torch2.9"))
    pipeline.machine = RTX_50
    assert pipeline.sync("--dry-run").torch == "2.9.1+cu128"
    assert not pipeline.env.root.parent.exists()


@pytest.mark.parametrize(
    ("machine", "code", "cause"),
    [
        ({"gpus": ["8.6"], "driver_cuda": "12.4"}, "driver", "2.11.0+cu130 needs a driver for CUDA 13.0"),
        ({"gpus": ["6.1"], "driver_cuda": "13.0"}, "gpu-arch", "2.11.0+cu130 has no code for GTX 10"),
        ({"gpus": ["9.0"], "driver_cuda": "13.0"}, "gpu-arch", "With the nearest, 2.11.0+cu130"),
    ],
)
def test_a_machine_that_nothing_serves_is_told_why_before_any_request(
    pipeline, every_torch, package_index, wheels, machine, code, cause
):
    pipeline.write(*kernels(wheels, "cu130torch2.11"), requirements=["pillow"])
    pipeline.machine = machine
    error = pipeline.sync(status=3)
    assert (error.code, error.plan) == (code, None)
    assert cause in error.message
    assert ",  (" not in error.message
    assert error.fix
    assert every_torch.requests == package_index.requests == []
    assert not pipeline.env.root.parent.exists()


@pytest.mark.parametrize(
    ("keys", "torch"),
    [
        ({"torch": "*"}, "2.12.1+cu130"),
        ({"torch": 2.9}, "2.9.1+cu128"),
        ({"torch": "2.10"}, "2.10.0+cu128"),
        ({"torch": "==2.11.0+cu126"}, "2.11.0+cu126"),
        ({"torch": ">=2.8", "requirements": ["Torch<2.10"]}, "2.9.1+cu128"),
    ],
)
@linux_only
def test_the_manifest_bounds_torch(pipeline, every_torch, keys, torch):
    """On Linux the package index's own CUDA comes first."""
    pipeline.write(**keys)
    assert pipeline.sync("--dry-run").torch == torch


@linux_only
def test_the_package_index_serves_its_own_build(pipeline, package_index, wheels):
    plain_torch(package_index.directory, "2.11.0+cu130", named="2.11.0", requires=["sympy"])
    package_index.add("sympy")
    pipeline.write(*kernels(wheels, "cu130torch2.11"))
    assert pipeline.sync().did == dict.fromkeys(["demo", "sympy", "torch"], "installed")


def test_a_pipeline_that_needs_no_torch_gets_none(pipeline, every_torch, wheels):
    pipeline.write(kernel_wheel(wheels))
    assert (pipeline.sync().torch, every_torch.requests) == (None, [])


def test_a_requirement_that_needs_torch_brings_one_that_it_allows(pipeline, every_torch, package_index):
    package_index.add("models", requires=["torch<2.9"])
    pipeline.write(requirements=["models"])
    assert pipeline.sync().torch.startswith("2.8.0+")


def test_so_does_a_dependency(pipeline, every_torch, package_index, wheels):
    package_index.add("models", requires=["torch<2.11"])
    pipeline.write(pure_wheel(wheels, requires=["models"]), torch="*")
    assert pipeline.sync().torch.startswith("2.10.0+")


def test_a_misspelt_requirement_is_not_tried_with_every_torch(pipeline, every_torch):
    pipeline.write(requirements=["pilow"], torch="*")
    error = pipeline.sync(status=3)
    assert (error.code, error.package) == ("not-found", "pilow")
    assert len(every_torch.touched()) == 1


def test_an_index_that_fails_is_not_taken_for_a_misfit(pipeline, every_torch, wheels):
    every_torch.fault = lambda request: Reply(500)
    pipeline.write(*kernels(wheels, "cu126torch2.11"))
    error = pipeline.sync(status=5)
    assert error.package == "torch"
    assert "pytorch could not be read" in error.message


def test_a_torch_in_the_manifest_is_the_only_choice(pipeline, every_torch, wheels):
    pipeline.write(plain_torch(wheels, "2.9.1+cu126"), plain_torch(wheels, "2.9.1+cu130"))
    pipeline.machine = RTX_30_ON_12_4
    assert (pipeline.sync().torch, every_torch.requests) == ("2.9.1+cu126", [])


def test_a_new_gpu_gets_another_torch_and_is_told_first(pipeline, every_torch, wheels):
    pipeline.write(*kernels(wheels, "cu126torch2.11"))
    pipeline.machine = GTX_10
    pipeline.sync()
    pipeline.machine = RTX_50
    done = pipeline.sync()
    assert done.did == {"torch": "replaced"}
    kinds = [each.get("phase") or each.get("message") for each in done.events]
    assert kinds.index("The environment gets torch 2.11.0+cu128, in place of 2.11.0+cu126.") < kinds.index(
        "download"
    )


def test_requirements_that_a_server_does_not_show_are_met_after_the_download(
    pipeline, pytorch, package_index, wheels
):
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128", requires=["sympy"]))
    pytorch.ranges = False
    package_index.add("sympy")
    pipeline.write(torch="*")
    assert pipeline.sync().did == {"sympy": "installed", "torch": "installed"}
    assert not pipeline.sync().changed


@linux_only
def test_libraries_load_after_a_change_of_cuda_and_the_old_ones_go(pipeline, pytorch, package_index, wheels):
    package_index.directory.mkdir(exist_ok=True)
    for build, major in (("2.11.0+cu130", 13), ("2.11.0+cu128", 12)):
        torch, *nvidia = torch_wheels(wheels, build)
        pytorch.offer(torch)
        pytorch.offer(companion_wheel(wheels, "torchvision", f"0.26.0{build[6:]}", "==2.11.0", major))
        for each in nvidia:
            each.rename(package_index.directory / each.name)
    pipeline.write(requirements=["torchvision"])
    for machine, major in ((RTX_30, "13"), (RTX_30_ON_12_4, "12"), (RTX_30, "12")):
        pipeline.machine = machine
        pipeline.sync()
        assert imports(pipeline.env, "torchvision")
        assert {name[-2:] for name in pipeline.env.installed() if "nvidia" in name} == {major}


@linux_only
def test_a_wheel_whose_symbols_torch_lacks_is_refused_after_the_download(pipeline, pytorch, wheels):
    pytorch.offer(torch_wheels(wheels, "2.11.0+cpu")[0])
    pipeline.write(
        extension_wheel(wheels, needs=["libc10.so"], calls=("_ZN3c104goneEv",)), torch="2.11.0+cpu"
    )
    error = pipeline.sync(status=3)
    assert (error.code, error.package) == ("torch-symbol", "demo")
    assert not pipeline.env.root.parent.exists()


@linux_only
def test_only_the_module_that_torch_imports_has_to_load(pipeline, wheels):
    def write(lacking):
        modules = {
            f"torch/{name}.abi3.so": elf(needed=["libnccl_ep.so.0"] * (name == lacking))
            for name in ("_C", "_nccl_ep")
        }
        pipeline.write(plain_torch(wheels / lacking, "2.11.0+cu130", libraries=modules), torch=">=2.8")

    write(lacking="_C")
    error = pipeline.sync(status=3)
    assert (error.package, error.code) == ("torch", "library-missing")
    assert "_C.abi3.so needs libnccl_ep.so.0" in error.message
    assert "under `torch` in the manifest" in error.fix
    write(lacking="_nccl_ep")
    assert pipeline.sync().did == {"torch": "installed"}
