"""Only the libraries that would be used count, and an optional one only warns."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.fit.format import headline
from cuwheel.fit.judge import fit
from cuwheel.fit.parts import split
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.machine.read import read_machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Library
from cuwheel.wheel.read import read_wheel
from cuwheel.wheel.sources import PythonSources
from tests.support.binaries import NEW_ABI_SYMBOL, elf, fatbin, torch_extension
from tests.support.pipelines import linux_only
from tests.support.wheels import make_wheel

MACHINE = Machine(python="3.11", platform="linux_x86_64", glibc="2.35", torch="2.9.0+cu128", cxx11abi=True)
MACHINE = replace(MACHINE, torch_exports={NEW_ABI_SYMBOL}, gpus=(Arch(8, 6),), driver_cuda="13.0")
KERNELS, PLAIN = elf(fatbin()), elf()
FOR_THIS_TORCH = elf(needed=["libc10.so"], imports=[NEW_ABI_SYMBOL])
FOR_OTHER_TORCH = elf(needed=["libc10.so"], imports=["_ZN2at4goneEv"])
KERNELS_FOR_OTHER_TORCH = torch_extension(imports=["_ZN2at4goneEv"])


@pytest.fixture
def judge(tmp_path):
    def run(libraries, init="", machine=MACHINE, files=(), **changes):
        files = {"demo/__init__.py": init, **dict(files)}
        wheel = make_wheel(tmp_path, tag="py3-none-linux_x86_64", libraries=libraries, files=files)
        verdict = fit(read_wheel(wheel), replace(machine, **changes))
        return " ".join([verdict.level, *(each.code for each in verdict.problems + verdict.warnings)])

    return run


@pytest.mark.parametrize(
    "path", ["demo/torch-2.{}/lib/libdemo.so", "demo/libaddon_torch2{}-cpu.so", "demo/_C_pt2_{}.so"]
)
def test_a_library_for_each_torch(judge, path):
    family = {path.format(minor): FOR_OTHER_TORCH for minor in (8, 10)}
    assert judge(family | {path.format(9): FOR_THIS_TORCH}) == "ok"
    assert (
        judge(dict.fromkeys(family, FOR_THIS_TORCH) | {path.format(9): FOR_OTHER_TORCH}) == "no torch-symbol"
    )
    assert judge(family) == "ok library-missing"
    assert judge(dict.fromkeys(family, KERNELS_FOR_OTHER_TORCH)) == "no torch-symbol library-missing"


def test_a_family_with_no_library_for_this_cuda(judge):
    family = {f"demo/libdemo_cuda{cuda}.so": KERNELS for cuda in (126, 128)}
    assert (judge(family), judge(family, torch_cuda="12.9")) == ("native", "native library-missing")
    assert judge({f"demo/cu{cuda}/libdemo.so": KERNELS for cuda in (12, 13)}) == "native"


def test_no_headline_says_that_a_wheel_runs_unless_it_is_known_to_load(tmp_path):
    wheel = read_wheel(make_wheel(tmp_path, tag="py3-none-any", libraries={"demo/_C.so": torch_extension()}))
    assert headline(fit(wheel, MACHINE)).endswith(": runs natively")
    assert headline(fit(wheel, replace(MACHINE, torch_exports=None))).endswith("was not checked")


def test_a_module_for_each_python(judge):
    family = {f"demo/_C.cpython-{tag}-x86_64-linux-gnu.so": FOR_OTHER_TORCH for tag in (310, "311t", 312)}
    assert (
        judge(family | {"demo/_C.cpython-311-x86_64-linux-gnu.so": KERNELS}, "from . import _C") == "native"
    )
    assert judge(dict.fromkeys(family, KERNELS), "from . import _C") == "no python-tag"
    assert judge(dict.fromkeys(family, KERNELS), "import ctypes") == "native"


def test_a_twin_for_the_cpu(judge):
    twins = {"demo/libaddon-cpu.so": FOR_THIS_TORCH, "demo/libaddon-cuda.so": torch_extension()}
    assert (judge(twins, torch="2.9.0+cpu", torch_cuda=ABSENT), judge(twins)) == ("ok", "native")


@linux_only
@pytest.mark.parametrize(
    ("present", "expected"), [((), "no library-missing"), ((60,), "ok"), ((59, 61), "ok")]
)
def test_a_library_for_each_version_of_another(judge, tmp_path, monkeypatch, env, present, expected):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    for version in present:
        (tmp_path / f"libavmade.so.{version}").write_bytes(PLAIN)
    family = {
        f"demo/libcore{version - 54}.so": elf(needed=[f"libavmade.so.{version}"]) for version in (59, 60, 61)
    }
    assert judge(family, machine=read_machine(env.python, driver=False)) == expected


@pytest.mark.parametrize(
    ("init", "is_needed"),
    [
        ("", False),
        ("from . import _bridge", True),
        ("from ._bridge import f", True),
        ("import demo._bridge", True),
        ("from .sub import deep", True),
        ("def f():\n from . import _bridge", False),
        ("if x:\n from . import _bridge", False),
        ("try:\n from . import _bridge\nexcept ImportError:\n pass", False),
        ("try:\n from . import _bridge\nexcept ImportError:\n raise OSError", True),
        ("try:\n from . import _bridge\nexcept Exception as e:\n kept = e\nif kept:\n raise kept", True),
        ("\ufefffrom . import _bridge\r\n", True),
        ("from . import _bridge\n) not Python", False),
        ("from ..... import _bridge\n\0", False),
    ],
)
def test_a_module_is_optional_unless_the_package_imports_it(judge, init, is_needed):
    libraries = {"demo/_C.abi3.so": KERNELS, "demo/_bridge.abi3.so": FOR_OTHER_TORCH}
    files = {"demo/sub/__init__.py": "", "demo/sub/deep.py": "from .. import _bridge"}
    level = "no" if is_needed else "partial"
    assert judge(libraries, init, files=files) == f"{level} torch-symbol"
    assert judge(libraries, init, files=files, torch=ABSENT, torch_cuda=None) == f"{level} torch-missing"


def test_a_sole_module_is_optional_only_where_the_package_does_without(judge):
    guarded = "try:\n from demo._C import f\nexcept ImportError:\n f = None"
    assert judge({"demo/_C.so": FOR_OTHER_TORCH}, guarded) == "partial torch-symbol"
    assert judge({"demo/_C.so": FOR_OTHER_TORCH}) == "no torch-symbol"
    assert judge({"demo/_C.so": KERNELS_FOR_OTHER_TORCH}, guarded) == "no torch-symbol"


def test_a_package_most_of_whose_parts_need_another_torch(judge):
    parts = {"demo/config.so": FOR_THIS_TORCH, "demo/ops.so": FOR_OTHER_TORCH}
    assert judge(parts) == "partial torch-symbol"
    assert judge(parts | {"demo/more_ops.so": FOR_OTHER_TORCH}) == "no torch-symbol"


def test_gpu_code_is_never_optional(judge):
    assert (
        judge({"demo/_util.abi3.so": PLAIN, "demo/_gpu.abi3.so": KERNELS_FOR_OTHER_TORCH})
        == "no torch-symbol"
    )


def test_but_that_of_a_second_package_is(judge):
    libraries = {"demo/_C.abi3.so": PLAIN, "demo_extra/_gpu.abi3.so": KERNELS_FOR_OTHER_TORCH}
    files = {"demo_extra/__init__.py": "from . import _gpu"}
    assert judge(libraries, files=files) == "partial torch-symbol"
    assert judge(libraries, "import demo_extra", files=files) == "no torch-symbol"


def test_the_gate_allows_no_part_to_fail(tmp_path):
    libraries = {"demo/_C.abi3.so": KERNELS, "demo/_bridge.abi3.so": FOR_OTHER_TORCH}
    wheel = read_wheel(make_wheel(tmp_path, tag="py3-none-linux_x86_64", libraries=libraries))
    assert fit(wheel, MACHINE, optional_parts=False).codes == {"torch-symbol"}


@pytest.mark.parametrize(
    ("strings", "numpy", "expected"),
    [
        (b"numpy.core._multiarray_umath\0", "2.1.0", "no numpy-abi"),
        (bytes((1 << 20) - 9) + b"numpy.core._multiarray_umath\0", "2.1.0", "no numpy-abi"),
        (b"numpy.core._multiarray_umath\0", "1.26.4", "native"),
        (b"numpy._core._multiarray_umath\0numpy.core._multiarray_umath\0", "2.1.0", "native"),
        (b"numpy.core.multiarray\0", "2.1.0", "native"),
    ],
    ids=range(5),
)
def test_built_for_numpy_1(judge, strings, numpy, expected):
    module = elf(
        fatbin(), imports=["PyImport_ImportModule", "PyCapsule_GetPointer"], sections=[(".rodata", strings)]
    )
    assert judge({"demo/_C.so": module}, numpy=numpy) == expected


def test_linked_against_the_other_c_library(judge):
    for_musl, for_glibc = (elf(needed=[name]) for name in ("libc.musl-x86_64.so.1", "libc.so.6"))
    assert (
        judge({"demo/_C.so": for_musl})
        == judge({"demo/_C.so": for_glibc}, musl=True, glibc=None)
        == "no platform"
    )
    assert judge({"demo/_C.so": for_musl}, musl=True, glibc=None) == "ok"


def test_desktop_cubins_on_a_jetson_only_warn(judge):
    ampere, orin = {"demo/_C.so": elf(fatbin(["8.0"], []))}, (Arch(8, 7),)
    assert judge(ampere, gpus=orin, torch=ABSENT, driver_cuda="12.6") == "partial gpu-arch"
    assert judge(ampere, gpus=orin, torch=ABSENT, driver_cuda="13.2") == "native"
    assert judge({"demo/_C.so": elf(fatbin(["9.0"], []))}, gpus=orin, torch=ABSENT) == "no gpu-arch"


NAMES = st.sampled_from([f"lib{letter}.so" for letter in "abcde"])


@given(st.dictionaries(st.tuples(st.sampled_from("xy"), NAMES), st.lists(NAMES, max_size=3)))
def test_every_library_is_in_a_part(needs):
    libraries = [Library("/".join(path), needed=tuple(names)) for path, names in needs.items()]
    assert {each for part in split(libraries) for each in part.libraries} == set(libraries)


@given(
    st.binary(max_size=80) | st.text("from import .x_\n:try except raise(*,)", max_size=60).map(str.encode)
)
def test_any_source_can_be_read(source):
    sources = PythonSources("demo", ["demo/__init__.py", "demo/_C.so"], lambda _: source)
    assert not sources.is_imported("demo/_C.so")


def test_an_optional_part_is_no_cause_where_the_wheel_is_for_another_torch(tmp_path):
    libraries = {"demo/_C.so": KERNELS, "demo/plugins/libextra.so": FOR_OTHER_TORCH}
    wheel = make_wheel(tmp_path, tag="py3-none-linux_x86_64", libraries=libraries, requires=["torch==2.7.1"])
    assert [each.code for each in fit(read_wheel(wheel), MACHINE).problems] == ["torch-version"]


def test_what_fails_the_import_is_the_cause_and_not_an_optional_part_that_lacks_torch(judge):
    libraries = {"demo/core.abi3.so": elf(versions=["GLIBC_2.38"]), "demo/torch_ops.so": FOR_THIS_TORCH}
    assert judge(libraries, "from . import core", torch=ABSENT) == "no glibc"


@pytest.mark.parametrize(("handler", "level"), [("if strict: raise", "no"), ("pass", "partial")])
def test_one_library_for_another_torch_is_essential_if_the_import_opens_it(tmp_path, handler, level):
    source = f"for name in ['one', 'two', 'last']:\n try: CDLL(name)\n except OSError:\n  {handler}"
    libraries = {f"demo/{name}.so": torch_extension() for name in ("one", "two")}
    libraries["demo/last.so"] = torch_extension(imports=["_ZN2at4goneEv"])
    files, tag = {"demo/__init__.py": source}, "py3-none-linux_x86_64"
    facts = read_wheel(make_wheel(tmp_path, tag=tag, libraries=libraries, files=files))
    assert fit(facts, MACHINE).level == level
