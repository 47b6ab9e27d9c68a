"""The gate, on real builds that go wrong in the ways that real packages do."""

import pytest

from cuwheel.wheel.read import read_wheel
from tests.support.recipes import MODULE, WHEEL, kernel, make_recipe

pytestmark = pytest.mark.toolchain

ITS_OWN_NVCC = (
    'nvcc = ["../tc/bin/nvcc", "-gencode=arch=compute_{0},code=sm_{0}"]; os.environ["CUWHEEL_LAUNCHED"] = "1"'
)
NO_UNIT_EXPECTED = {"runtime_kernels": True}  # or a build without a CUDA unit would not reach the gate
HOPPER = {
    "hopper.cu": kernel("hopper"),
    "prepare.py": 'flags["hopper.cu"] = ["-gencode", "arch=compute_90a,code=sm_90a"]',
}


@pytest.fixture
def refusal(quick_build, tmp_path):
    def refused(files=None, **changes):
        result = quick_build(make_recipe(tmp_path, files, **changes))
        assert result.status == 6, result.err
        assert not (tmp_path / "dist").exists()
        return result.err

    return refused


def test_missing_ptx(refusal):
    output = refusal({"prepare.py": ITS_OWN_NVCC.format(86)}, build=NO_UNIT_EXPECTED)
    assert "has cubin for sm_86 and no PTX, not cubin for sm_86 and PTX for sm_86" in output


def test_a_unit_for_another_architecture(refusal):
    output = refusal(HOPPER)
    assert "has cubin for sm_90a and no PTX in hopper.cu, not cubin for sm_86" in output
    assert "not compiled in this build" not in output


def test_a_listed_unit_keeps_its_architecture(quick_build, tmp_path):
    assert quick_build(make_recipe(tmp_path, HOPPER, build={"own_arch": ["hop*.cu"]})).status == 0
    groups = read_wheel(tmp_path / "dist" / WHEEL).own_fatbins
    assert sorted(str(arch) for group in groups for arch in group.cubin) == ["sm_86", "sm_90a"]


def test_no_device_code(refusal):
    assert "It has no device code" in refusal({"one.cu": "int only_on_the_host() { return 1; }\n"})


def test_a_ready_binary_with_the_right_architectures(refusal, toolchain, tmp_path):
    (tmp_path / "source/small").mkdir(parents=True)
    (tmp_path / "ready.cu").write_text(kernel("ready"))
    archs = "-gencode=arch=compute_86,code=[sm_86,compute_86]"
    toolchain.nvcc(
        archs, "-shared", "-Xcompiler=-fPIC", tmp_path / "ready.cu", "-o", tmp_path / "source/small/ready.so"
    )
    output = refusal({"one.cu": None}, build=NO_UNIT_EXPECTED)
    assert "small/ready.so: 1 of its 1 fatbins were not compiled in this build" in output
    assert output.count("\n- ") == 1


def test_another_version_than_the_recipes(refusal):
    assert "built small 1.0, but the recipe says small 1.1" in refusal(version="1.1")


def test_every_problem_is_reported_together(refusal):
    output = refusal(
        {
            "module.cpp": MODULE + "void absent(); void call() { absent(); }",
            "prepare.py": 'libraries.append("gomp")',
            "LICENSE": None,
            # Discovery takes this field for a licence text, and the recipe's expression then replaces it.
            "setup.cfg": "[metadata]\nlicense = Anyone\n    may use this.\n",
        },
        check={"modules": ["small._native"], "libraries": ["small.libs/libz*"], "preload": "a.so"},
    )
    assert "undefined symbol: _Z6absentv" in output
    assert "small.libs/libz* does not load: the wheel has no such library" in output
    assert "site-packages/a.so does not load" in output
    assert "It bundles small.libs/libgomp-" in output
    assert "no licence text" in output


def test_a_cuda_library_that_nothing_would_bring(refusal):
    output = refusal({"prepare.py": 'libraries[0] = "cudart"'})
    assert "It needs libcudart.so.13" in output


def test_the_driver_is_stubbed_and_a_listed_library_bundled(quick_build, tmp_path):
    files = {
        "module.cpp": MODULE + "#include <cuda.h>\nint start() { return cuInit(0); }",
        "prepare.py": 'libraries += ["cuda", "gomp"]',
    }
    check = {"libraries": ["small/_native*.so"]}
    result = quick_build(make_recipe(tmp_path, files, build={"bundle": ["libgomp"]}, check=check))
    assert result.status == 0, result.err
    bundled, own = sorted(read_wheel(tmp_path / "dist" / WHEEL).libraries, key=lambda each: not each.bundled)
    assert bundled.name.startswith("libgomp-")
    assert "libcuda.so.1" in own.needed
    assert own.rpath == ("$ORIGIN/../small.libs",)


def test_a_native_file_that_is_no_library(refusal):
    output = refusal({"small/other.so": "a line of text\n"})
    assert "small/other.so is named as a library, but is not a 64-bit shared library" in output


def test_an_unlisted_library_that_does_not_load_is_a_warning(quick_build, tmp_path):
    files = {
        "extra.c": "void absent(void); void call(void) { absent(); }",
        "prepare.py": 'subprocess.run("gcc -shared -fPIC extra.c -o small/libextra.so".split(), check=True)',
    }
    result = quick_build(make_recipe(tmp_path, files))
    assert result.status == 0, result.err
    assert "warning: Not listed under the recipe's check: small/libextra.so does not load" in result.err
