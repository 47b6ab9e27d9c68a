"""Each verdict is held against the real loader, on real libraries."""

import json
import re
import shlex
import subprocess

import pytest

from cuwheel.machine.search_path import SearchPath
from tests.support.compiled import library
from tests.support.installed import (
    NCCL,
    companion_wheel,
    doctor,
    extension_wheel,
    imports,
    nccl_wheel,
    torch_wheels,
    unpack,
)
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.usefixtures("publish")

CUDART, BLAS, HELPER = "libcudart.so.13", "libcublas.so.13", "libhelper.so.1"
BLAS_PATH = f"nvidia/cu13/lib/{BLAS}"


@pytest.fixture
def wheels(env, tmp_path):
    """A directory for wheels, beside an environment with torch."""
    unpack(env, *torch_wheels(tmp_path / "torch"))
    return tmp_path / "wheels"


@pytest.fixture
def judged(cli, env, wheels):
    """Judge a torch extension as a file and then installed, and import it."""

    def judge(*, needs=(), **more):
        wheel = extension_wheel(
            wheels, needs=("libc10.so", CUDART, *needs), **{"first": "import torch"} | more
        )
        before = doctor(cli, env, wheel)["said"]["demo"]
        unpack(env, wheel)
        said = doctor(cli, env)["said"]["demo"]
        assert (before, imports(env, "demo")) == (said, not said.startswith("no"))
        return said

    return judge


def directory_with(path, **more):
    path.mkdir(exist_ok=True)
    (path / HELPER).write_bytes(library(HELPER, **more))
    return str(path)


def test_what_torch_has_loaded_needs_no_path(judged):
    assert judged(needs=["libnccl.so.2"], calls=("ncclOf13",)) == "ok"


def test_any_needed_name_is_looked_for(judged):
    assert judged(needs=[HELPER]) == "no library-missing"


@pytest.mark.parametrize("kind", ["rpath", "runpath"])
def test_a_directory_that_the_library_names(judged, tmp_path, kind):
    assert judged(needs=[HELPER], **{kind: directory_with(tmp_path / "lib")}) == "ok"


@pytest.mark.parametrize(("kind", "expected"), [("rpath", "ok"), ("runpath", "no library-missing")])
def test_only_an_rpath_is_inherited(judged, tmp_path, kind, expected):
    directory = directory_with(tmp_path / "lib", needs=("libdeep.so.1",))
    (tmp_path / "lib" / "libdeep.so.1").write_bytes(library("libdeep.so.1"))
    assert judged(needs=[HELPER], **{kind: directory}) == expected


@pytest.mark.parametrize(("kind", "expected"), [("rpath", "ok"), ("runpath", "no library-missing")])
def test_ld_library_path_comes_between_the_two(judged, tmp_path, monkeypatch, kind, expected):
    monkeypatch.setenv("LD_LIBRARY_PATH", directory_with(tmp_path / "old"))
    directory = directory_with(tmp_path / "new", defines=("help",))
    assert judged(needs=[HELPER], calls=("help",), **{kind: directory}) == expected


def test_a_library_for_another_processor_is_passed_over(judged, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", directory_with(tmp_path / "arm"))
    data = bytearray(library(HELPER))
    data[18] = 21
    (tmp_path / "arm" / HELPER).write_bytes(data)
    assert judged(needs=[HELPER]) == "no library-missing"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"runpath": "$ORIGIN/lib"}, "ok"),
        ({}, "no library-missing"),
        ({"first": f"import ctypes, torch; ctypes.CDLL(__path__[0] + '/lib/{HELPER}')"}, "ok"),
    ],
    ids=["by its path", "out of reach", "loaded by hand"],
)
def test_a_library_of_the_wheels_own(judged, more, expected):
    assert judged(needs=[HELPER], libraries={f"demo/lib/{HELPER}": library(HELPER)}, **more) == expected


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("cuMemCreate", "no library-missing"),
        ("PyGone", "no library-missing"),
        ("PyList_New", "ok"),
        ("strlen2", "no library-missing"),
        ("getpid", "ok"),
    ],
)
def test_a_symbol_with_no_needed_entry(judged, symbol, expected):
    assert judged(calls=(symbol,)) == expected


def test_the_drivers_library_may_be_absent(cli, env, wheels):
    wheel = extension_wheel(wheels, needs=["libcuda.so.1", "libnvidia-ml.so.1"], calls=("cuInit", "nvmlInit"))
    assert doctor(cli, env, wheel)["said"] == {"demo": "ok"}


def test_the_loaders_cache(tmp_path):
    directory = directory_with(tmp_path / "lib")
    (tmp_path / "conf").write_text(directory)
    subprocess.run(
        ["/sbin/ldconfig", "-X", "-i", "-f", tmp_path / "conf", "-C", tmp_path / "cache"], check=True
    )
    assert list(SearchPath(cache=tmp_path / "cache").system(HELPER)) == [tmp_path / "lib" / HELPER]
    assert list(SearchPath(cache=tmp_path / "absent").system(HELPER)) == []


def test_the_advice_names_nvidias_wheel_and_works_as_printed(cli, env, wheels, package_index):
    make_wheel(
        package_index.directory,
        "nvidia_npp",
        "13.0.1",
        libraries={"nvidia/cu13/lib/libnppicc.so.13": library("libnppicc.so.13")},
    )
    wheel = extension_wheel(wheels, needs=["libnppicc.so.13"], rpath="$ORIGIN/../nvidia/cu13/lib")
    [problem] = doctor(cli, env, wheel)["wheels"][0]["problems"]
    command = shlex.split(re.search("cuwheel (install .*)", problem["fix"])[1])
    assert (problem["code"], command[1]) == ("library-missing", "nvidia-npp==13.*")
    assert (cli(*command).status, cli("install", wheel, "--python", env.python).status) == (0, 0)
    assert imports(env, "demo")


def test_nvidias_wheel_that_nothing_points_to(cli, env, wheels, monkeypatch):
    unpack(env, make_wheel(wheels, "nvidia_cublas", libraries={BLAS_PATH: library(BLAS)}))
    unpack(env, extension_wheel(wheels, needs=[BLAS]))
    report = doctor(cli, env)
    assert (report["said"], imports(env, "demo")) == ({"demo": "no library-missing"}, False)
    export = re.search("export .*", report["wheels"][0]["problems"][0]["fix"])[0]
    value = subprocess.check_output(["sh", "-c", f"{export}; printf %s $LD_LIBRARY_PATH"], text=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", value)
    assert (doctor(cli, env)["said"], imports(env, "demo")) == ({"demo": "ok"}, True)


@pytest.mark.slow
@pytest.mark.parametrize("brings", [True, False])
def test_what_the_dependencies_bring_at_any_depth(cli, env, wheels, package_index, install, brings):
    package_index.add("middle", requires=["last"])
    make_wheel(package_index.directory, "last", libraries={BLAS_PATH: library(BLAS)} if brings else {})
    wheel = extension_wheel(wheels, needs=[BLAS], rpath="$ORIGIN/../nvidia/cu13/lib", requires=["middle"])
    before = env.snapshot()
    offline = doctor(cli, env, wheel, "--offline")
    assert "without its dependencies" in offline["warnings"][0]
    assert doctor(cli, env, wheel)["said"] == {"demo": "ok" if brings else "no library-missing"}
    assert env.snapshot() == before
    install(wheel, status=0 if brings else 3)
    assert imports(env, "demo") if brings else env.snapshot() == before


@pytest.mark.slow
def test_the_next_release_is_taken_if_the_dependencies_do_not_bring_it(env, wheels, package_index, install):
    package_index.add("plain")
    extension_wheel(package_index.directory, "demo", "2.0", needs=[CUDART, HELPER], requires=["plain"])
    extension_wheel(package_index.directory, "demo", "1.0", needs=[CUDART], first="import torch")
    install("demo")
    assert (env.installed()["demo"], "plain" in env.installed(), imports(env, "demo")) == ("1.0", False, True)


def test_a_requirement_that_cannot_be_had_beside_this_torch(cli, env, wheels):
    wheel = extension_wheel(wheels, needs=["libcudart.so.12"], requires=["nvidia-cuda-runtime-cu13>=2"])
    assert doctor(cli, env, wheel)["said"] == {"demo": "no library-missing"}


@pytest.mark.slow
def test_nor_can_one_that_is_two_dependencies_away(cli, env, wheels, package_index):
    package_index.add("demo_cu12", requires=["nvidia-cuda-runtime-cu13>=2"])
    wheel = extension_wheel(wheels, needs=["libcudart.so.12"], requires=["demo-cu12"])
    assert doctor(cli, env, wheel)["said"] == {"demo": "no library-missing"}


def test_one_of_two_wheels_brings_what_the_other_needs(env, wheels, install):
    blas = make_wheel(wheels, "nvidia_cublas", libraries={BLAS_PATH: library(BLAS)})
    install(extension_wheel(wheels, needs=[BLAS], rpath="$ORIGIN/../nvidia/cu13/lib"), blas)
    assert imports(env, "demo")


@pytest.mark.slow
def test_an_install_does_not_overwrite_torchs_library(env, wheels, package_index, install):
    twin = nccl_wheel(package_index.directory, 12)
    assert "library-conflict" in install(twin, status=3).err
    wheel = extension_wheel(
        wheels, needs=["libnccl.so.2"], first="import torch", requires=["nvidia-nccl-cu12"]
    )
    assert "nvidia_nccl_cu12 was left out" in install(wheel).err
    assert imports(env, "demo")


def test_a_broken_torch_fails_its_extensions(cli, env, wheels):
    unpack(env, extension_wheel(wheels, needs=["libc10.so"], first="import torch"))
    (env.site / NCCL).unlink()
    report = doctor(cli, env)
    assert (report["status"], report["said"], imports(env, "torch")) == (
        3,
        {"demo": "no library-missing"},
        False,
    )
    assert report["faults"] == ["library-missing", "library-missing?"]


def test_a_torch_with_none_of_nvidias_wheels_only_warns_an_install(cli, env, tmp_path, install):
    unpack(env, torch_wheels(tmp_path, "2.11.0+cu126")[0])
    wheel = extension_wheel(tmp_path, needs=["libc10.so", "libcudart.so.12"], first="import torch")
    assert "`import torch` fails" in install(wheel, "--no-deps").err
    assert doctor(cli, env)["said"] == {"demo": "no library-missing"}


def test_a_manifest_can_leave_a_library_to_the_user(cli, env, wheels, install):
    manifest = wheels / "manifest.yaml"
    assert cli("pin", extension_wheel(wheels, needs=[CUDART, HELPER]), "--manifest", manifest).status == 0
    install(manifest, status=3)
    manifest.write_text(
        manifest.read_text().replace("facts:\n", f"facts:\n      label: {{expects: [{HELPER}]}}\n")
    )
    assert cli("download", manifest, "--out", wheels / "copy", "--python", env.python).status == 0
    assert HELPER in install(wheels / "copy").out
    assert doctor(cli, env)["said"] == {"demo": "no library-missing"}
    (wheels / "frozen.yaml").write_text(cli("freeze", "--python", env.python).out)
    assert cli("uninstall", "demo", "--python", env.python).status == 0
    assert HELPER in install(wheels / "frozen.yaml").out


def test_an_older_copy_on_ld_library_path_that_breaks_torch(cli, env, wheels, tmp_path, monkeypatch):
    rpath = "$ORIGIN:$ORIGIN/../../nvidia/nccl/lib:$ORIGIN/../../nvidia/runtime13/lib"
    needs = ("libc10.so", CUDART, "libnccl.so.2")
    (env.site / "torch/lib/libtorch.so").write_bytes(
        library("libtorch.so", needs=needs, calls=("ncclOf13",), runpath=rpath)
    )
    (tmp_path / "libnccl.so.2").write_bytes(library("libnccl.so.2"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    [problem] = doctor(cli, env)["machine_problems"]
    assert (problem["fix"], imports(env, "torch")) == (f"Take {tmp_path} out of LD_LIBRARY_PATH.", False)


@pytest.mark.parametrize(
    ("flag", "glibc", "expected"),
    [("execstack", "2.41", "no exec-stack"), ("execstack", "2.40", "ok"), ("noexecstack", "2.41", "ok")],
)
def test_an_executable_stack(cli, tmp_path, flag, glibc, expected):
    (tmp_path / "machine.yaml").write_text(f"glibc: '{glibc}'")
    done = cli(
        "doctor",
        extension_wheel(tmp_path, flags=(f"-z,{flag}",)),
        "--json",
        "--machine",
        tmp_path / "machine.yaml",
    )
    [wheel] = json.loads(done.out)["wheels"]
    assert " ".join([wheel["verdict"], *(each["code"] for each in wheel["problems"])]) == expected


@pytest.mark.parametrize("layout", ["pth", "hook", "develop"])
def test_an_editable_install(cli, env, wheels, tmp_path, layout):
    checkout, info = tmp_path / "my checkout", env.site / "demo-1.0.dist-info"
    (checkout / "demo").mkdir(parents=True)
    (checkout / "demo/__init__.py").write_text("from . import _C")
    (checkout / "demo/_C.abi3.so").write_bytes(library(module="_C", needs=(CUDART, HELPER)))
    hook = f"MAPPING: dict[str, str] = {{'demo': {str(checkout / 'demo')!r}}}\n"
    name, text = ("__editable___demo_finder.py", hook) if layout == "hook" else ("demo.pth", str(checkout))
    (env.site / name).write_text(text)
    info = checkout / "demo.egg-info" if layout == "develop" else info
    info.mkdir()
    (info / ("PKG-INFO" if layout == "develop" else "METADATA")).write_text("Name: demo\nVersion: 1.0\n")
    if layout != "develop":
        (info / "RECORD").write_text(f"{name},,\n")
        (info / "WHEEL").write_text("Tag: py3-none-any\n")
        (info / "direct_url.json").write_text('{"dir_info": {"editable": true}}')
    report = doctor(cli, env)
    assert report["said"] == {"demo": "no library-missing"}
    assert "editable" in report["plan"]["unrepaired"]["demo"]
    assert str(checkout) in report["wheels"][0]["problems"][0]["fix"]
    if layout != "develop":  # cuwheel builds its own again, from the recorded source.
        project = {"path": str(checkout), "editable": True}
        record = {"format": 1, "file": "demo-1.0-py3-none-any.whl", "sha256": "0" * 64, "project": project}
        (info / "cuwheel-install.json").write_text(json.dumps(record | {"pinned": True}))
        assert "editable install" not in doctor(cli, env)["wheels"][0]["problems"][0]["fix"]


def test_a_machine_file_that_takes_torch_away_is_named(cli, env, wheels, tmp_path):
    unpack(env, companion_wheel(wheels, "vision", "2.0", "==2.11.0"))
    (node := tmp_path / "node.yaml").write_text("torch: none\ngpus: [8.0]\n")
    assert f"as {node} describes it, has none" in cli("doctor", "--python", env.root, "--machine", node).out
