import hashlib
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import IntegrityError
from cuwheel.variants.arch import Arch
from cuwheel.wheel import linked, symbols
from cuwheel.wheel.facts import Fatbins
from cuwheel.wheel.library import open_library
from cuwheel.wheel.read import kernel_fatbins, read_library
from tests.support.binaries import NEW_ABI_SYMBOL, OLD_ABI_SYMBOL, elf, fatbin, pe, torch_extension
from tests.support.pipelines import linux_only

ARCHS = st.sets(st.sampled_from(["7.5", "8.6", "9.0", "9.0a", "10.0f", "12.0", "12.1a"]), max_size=4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "demo.so"

    def save(data):
        path.write_bytes(data)
        return path

    return save


def archs(spelled):
    return tuple(sorted(map(Arch.parse, spelled)))


@given(
    st.sampled_from([elf, pe]),
    ARCHS,
    ARCHS.filter(bool),
    st.sampled_from([None, "lz4", "zstd"]),
    st.integers(0, 31),
)
def test_device_code_is_read_as_written(saved, container, cubin, ptx, compression, padding):
    one = fatbin(cubin, ptx, isa="8.8", compression=compression)
    library = read_library(saved(container(one, bytes(8 * padding), one)))
    assert library.fatbins == (Fatbins(archs(cubin), archs(ptx), "8.8", compression, count=2),)


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_a_link_stub_is_listed_but_holds_no_kernel(saved, compression):
    stub = fatbin(["7.5"], ["7.5"], kernel=False, compression=compression)
    library = read_library(saved(elf(stub, fatbin(["8.6"], []))))
    assert library.cubin == archs(["7.5", "8.6"])
    assert [code.cubin for code in library.fatbins] == [archs(["8.6"])]


@pytest.mark.parametrize(
    ("loaded", "inputs", "expected"),
    [
        ([[]], [["8.6"], ["8.6"]], [["8.6"]]),
        ([[]], [["7.5", "8.6"], ["8.6"]], [["8.6"]]),
        ([[]], [["8.6"], []], [[]]),
        ([[], ["7.5"]], [["8.6"]], [["8.6"], ["7.5"]]),
        ([[], []], [["8.6"]], [[], []]),
    ],
)
def test_a_device_link_has_the_ptx_that_all_its_inputs_have(saved, loaded, inputs, expected):
    """On an H100, an sm_86 link ran if each input had PTX, and failed if one had none."""
    relocatable = b"".join(fatbin(["8.6"], ptx) for ptx in inputs)
    fatbins = (fatbin(["8.6"], ptx) for ptx in loaded)
    path = saved(elf(*fatbins, sections=[("__nv_relfatbin", relocatable)]))
    assert [found.code.ptx for found in kernel_fatbins(path)] == list(map(archs, expected))
    assert {code.ptx for code in read_library(path).fatbins} == set(map(archs, expected))


def test_kernel_fatbins_are_digested_whole(saved):
    one, other = fatbin(filler=b"one"), fatbin(["9.0"], filler=bytes(3 << 20))
    found = kernel_fatbins(saved(elf(one, fatbin(kernel=False), other)))
    assert [each.sha256 for each in found] == [hashlib.sha256(each).hexdigest() for each in (one, other)]


def test_links_and_floors(saved):
    versions = ["GLIBC_2.4", "GLIBC_2.27", "GLIBC_PRIVATE", "GLIBCXX_3.4.9", "GLIBCXX_3.4.21"]
    library = read_library(saved(torch_extension(versions=versions, rpath="$ORIGIN:/opt", machine=183)))
    assert (library.glibc, library.glibcxx, library.cuda) == ("2.27", "3.4.21", "12")
    assert (library.platform, library.rpath) == ("linux_aarch64", ("$ORIGIN", "/opt"))


def test_only_what_torch_must_supply_counts_as_its_symbol(saved):
    data = torch_extension(imports=["malloc", "_ZN5other1fEN2at6TensorE"], weak=["_ZN2at4lateEv"])
    assert read_library(saved(data)).torch_symbols == {NEW_ABI_SYMBOL}


def test_pe_names_the_dll_of_each_symbol_however_long(saved):
    long_name = "?" + "x" * 900 + "@at@@YAXXZ"
    imports = {
        "torch_cpu.dll": [long_name],
        "other.dll": ["?f@@YAXVTensor@at@@@Z"],
        "cudart64_110.dll": ["g"],
    }
    library = read_library(saved(pe(imports=imports)))
    assert (library.torch_symbols, library.cuda, library.platform) == ({long_name}, "11", "win_amd64")


def test_every_export_of_a_large_dll_is_read(saved):
    names = [f"symbol{i}" for i in range(9000)]
    with open_library(saved(pe(exports=names))) as (_, reader):
        assert list(reader.exports()) == names


def test_the_stable_interface_is_told_apart(saved):
    data = elf(needed=["libtorch_cpu.so"], imports=["aoti_torch_empty_strided", "torch_library_impl"])
    assert read_library(saved(data)).torch_abi == "stable"


@linux_only
def test_a_real_compilers_output(tmp_path):
    (tmp_path / "a.c").write_text("#include <math.h>\ndouble f(double x) { return exp(x); }")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "a.c", "-lm", "-Wl,-rpath,/x", "-o", "a.so"], cwd=tmp_path, check=True
    )
    library = read_library(tmp_path / "a.so")
    assert ("libm.so.6" in library.needed, "/x" in library.rpath, library.glibc[:2]) == (True, True, "2.")


def test_a_file_of_another_kind_is_named(saved):
    with pytest.raises(IntegrityError, match=r"demo\.so .* neither"):
        read_library(saved(b"INPUT(libdemo.so.1)"))


@pytest.mark.parametrize(
    ("symbol", "abi"),
    [
        (NEW_ABI_SYMBOL, True),
        (OLD_ABI_SYMBOL, False),
        ("_ZN2at7useSse2Ev", None),
        ("_ZN2at4nameB5cxx11Ev", True),
    ],
)
def test_string_abi(symbol, abi):
    assert symbols.string_abi([symbol]) is abi


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (OLD_ABI_SYMBOL, "c10::detail::torchCheckFail"),
        ("_ZN3c105ErrorD2Ev", "c10::Error::~Error"),
        ("?sizes@TensorImpl@c10@@QEBAXXZ", "c10::TensorImpl::sizes"),
        ("aoti_torch_x", "aoti_torch_x"),
    ],
)
def test_readable_symbols(symbol, name):
    assert symbols.readable(symbol) == name


@pytest.mark.parametrize(
    ("name", "majors"),
    [
        ("libcudart.so.11.0", (11,)),
        ("libcudart.e8e8b82a.so.12", (12,)),
        ("libcudart-53d54daa.so.12.6.68", (12,)),
        ("cublasLt64_13.dll", (13,)),
        ("nvrtc64_120_0.dll", (12,)),
        ("libcusparse.so.12", (12, 13)),
        ("libcufft.so.11", (12,)),
        ("libcurand.so.10", ()),
    ],
)
def test_a_soname_is_not_always_the_cuda_major(name, majors):
    assert linked.cuda_runtime(name).majors == majors
