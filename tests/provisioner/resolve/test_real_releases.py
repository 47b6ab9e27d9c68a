"""A name is met by a real release for this machine, and never by a placeholder or a wheel far behind."""

import io
import re
import shlex
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.wheel.payload import payload_of
from tests.support.binaries import NEW_ABI_SYMBOL, elf, torch_extension
from tests.support.channels import SimpleIndex
from tests.support.installed import doctor, unpack
from tests.support.machines import add_torch
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.wheels import THIS_TAG, kernel_wheel

HERE = THIS_TAG.split("-")[2]
CODE = "def work(): pass\n"


def empty_wheel(directory, name, version, module=None, **more):
    return pure_wheel(directory, name, version, files={f"{name}/__init__.py": module}, **more)


def real_wheel(directory, name, version, **more):
    return pure_wheel(directory, name, version, files={f"{name}/__init__.py": CODE}, **more)


def sdist(directory, name, version, files):
    directory.mkdir(exist_ok=True)
    with tarfile.open(path := directory / f"{name}-{version}.tar.gz", "w:gz") as archive:
        for file, text in files.items():
            member = tarfile.TarInfo(f"{name}-{version}/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
@pytest.mark.parametrize(
    ("version", "module", "more"),
    [
        ("0.0.0", None, {"requires": ["helper"]}),
        ("0.0.1", "raise RuntimeError('Install the real one')", {}),
        ("0.0.0a0", "", {}),
        ("1.0", None, {}),
        ("3.0", "__version__ = '3.0'", {"metadata": {"Summary": "This name is reserved"}}),
    ],
)
def test_a_placeholder_is_refused_also_as_a_dependency(
    install, env, public, wheels, version, module, more, flags
):
    public.add(empty_wheel(wheels, "kern", version, module, **more))
    public.offer("helper")
    public.offer("app", requires=["kern"])
    for name in ("kern", "app"):
        assert (
            f"kern-{version}-py3-none-any.whl from package index is an empty placeholder"
            in install(name, *flags, status=3).err
        )
    assert env.installed() == {}


def test_a_dry_run_sees_a_placeholder_though_the_index_serves_metadata(install, public, wheels):
    public.metadata = True
    public.add(empty_wheel(wheels, "kern", "0.0.0"))
    assert "placeholder" in install("kern", "--dry-run", status=3).err


def test_a_list_of_requirements_and_a_small_package_are_no_placeholders(install, env, public, wheels):
    public.add(empty_wheel(wheels, "alias", "0.0.2", requires=["small"]))
    public.add(real_wheel(wheels, "small", "0.0.0"))
    install("alias")
    assert env.installed() == {"alias": "0.0.2", "small": "0.0.0"}


def test_the_real_dependency_comes_from_its_makers_or_the_refusal_names_them(
    install, env, public, publish, channels, wheels
):
    public.add(real_wheel(wheels, "app", "1.0", requires=["mslk"]))
    public.add(empty_wheel(wheels, "mslk", "0.0.0"))
    public.add(sdist(wheels, "mslk", "0.0.0", {"setup.py": ""}))
    error = install("app", status=3).err
    assert ("app 1.0 needs mslk" in error, "on the channel pytorch" in error, "--build" in error) == (
        True,
        True,
        False,
    )

    channels(publish(SimpleIndex, kernel_wheel(wheels, "mslk", "1.1")).entry("pytorch", packages=["mslk"]))
    install("app")
    assert env.installed() == {"app": "1.0", "mslk": "1.1"}


def test_an_installed_placeholder_is_seen_and_replaced(cli, install, env, public, wheels):
    add_torch(env.python)
    placeholder = public.add(empty_wheel(wheels, "kern", "0.0.0"))
    unpack(env, placeholder, public.add(real_wheel(wheels, "app", "1.0", requires=["torch", "kern"])))
    assert doctor(cli, env)["said"] == {"kern": "no placeholder"}
    assert "placeholder" in install("app", status=3).err
    public.add(real_wheel(wheels, "kern", "1.0"))
    install("app")
    assert env.installed()["kern"] == "1.0"


@pytest.mark.parametrize(
    ("wheel", "later", "is_taken"),
    [
        ("0.3.1.dev5", ["demo-0.3.1.tar.gz"], False),
        ("0.3", ["demo-0.18.tar.gz"], False),
        ("1.0", ["demo-3.0.tar.gz"], False),
        ("1.0", [f"demo-1.0.{patch}.tar.gz" for patch in range(1, 6)], False),
        ("1.0", ["demo-4.0-cp312-cp312-macosx_11_0_arm64.whl"], False),
        ("1.0", ["demo-1.1.tar.gz", "demo-2.0.tar.gz"], True),
        ("1.0", ["demo-9.0rc1.tar.gz"], True),
    ],
)
def test_a_pure_wheel_far_behind_is_not_taken_unless_asked_for(
    install, env, public, wheels, wheel, later, is_taken
):
    public.add(real_wheel(wheels, "demo", wheel))
    public.offer("app", requires=["demo"])
    for file in later:
        public.add(file)
    if not is_taken:
        assert "far behind" in install("app", status=3).err
        assert f"ask for demo=={wheel}." in install("demo", "--dry-run", status=3).err
    install("demo" if is_taken else f"demo=={wheel}")
    assert env.installed() == {"demo": wheel}


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ("demo-9.0.tar.gz", 3),
        (f"demo-9.0-cp37-cp37m-{HERE}.whl", 3),
        ("demo-9.0-cp312-cp312-macosx_11_0_arm64.whl", 0),
        (f"demo-9.0-cp399-cp399-{HERE}.whl", 0),
    ],
)
def test_a_compiled_wheel_stays_good_where_this_platform_or_python_was_dropped(
    install, public, wheels, later, status
):
    public.add(kernel_wheel(wheels))
    public.add(later)
    install("demo", status=status)


def test_a_later_release_that_is_only_an_sdist_is_named(install, public):
    public.offer("demo", "1.0")
    public.add("demo-1.1.tar.gz")
    assert "demo 1.1 is later, and has no wheel" in install("demo").err


@pytest.mark.parametrize("files", [{"a.cu": ""}, {"a.c": "#include <cuda_runtime.h>"}])
def test_a_source_with_cuda_code_is_not_built_unasked(install, public, wheels, files):
    setup = "import setuptools\nraise SystemExit('ran')\nsetuptools.setup(ext_modules=['cuda'])"
    public.add(sdist(wheels, "demo", "1.0", files | {"setup.py": setup}))
    error = install("demo", status=3).err
    assert "--build" in error
    assert "Check the name" not in error


@linux_only
def test_advice_keeps_the_pin_and_the_flags(cli, install, env, public, publish, wheels, tmp_path):
    add_torch(env.python, "2.11.0+cu130")
    (gpu := tmp_path / "gpu.yaml").write_text("gpus: [8.6]\ndriver_cuda: '13.0'")
    public.add("flash_attn-2.8.3.tar.gz")
    flags = ["--machine", str(gpu), "--python", str(env.python)]

    error = install("flash-attn==2.8.3", "--dry-run", *flags[:2], status=3).err
    assert shlex.split(re.search("cuwheel (.*--build)", error)[1]) == [
        "install",
        "flash-attn==2.8.3",
        *flags,
        "--build",
    ]
    assert (
        "cuwheel build flash_attn==2.8.3 "
        in cli("download", "flash-attn==2.8.3", "--out", tmp_path / "out", *flags).err
    )

    index = publish(SimpleIndex, kernel_wheel(wheels, version="1.0+cu130torch2.9"))
    words = shlex.split(
        re.search("cuwheel (doctor .*)", install("demo", *index.flags, *flags[:2], status=3).err)[1]
    )
    assert words[4:] == [*index.flags, *flags[2:], *flags[:2]]


class DatedIndex(SimpleIndex):
    as_json = True

    def _file(self, entry):
        return super()._file(entry) | {"upload-time": self.dates[entry["name"].split("-")[1]]}


@linux_only
def test_a_project_that_names_no_torch_gives_the_release_of_this_torchs_time(install, env, publish, wheels):
    """0.9 has all its symbols in torch 2.8, and would crash beside it. 0.7 is from before it had kernels."""

    def release(version, pybind11, **more):
        state = [(".rodata", f"__pybind11_internals_v{pybind11}_".encode())]
        library = (
            torch_extension(sections=state, **more)
            if more
            else elf(sections=state, needed=["libc10.so"], imports=[NEW_ABI_SYMBOL])
        )
        return kernel_wheel(wheels, version=version, libraries={"demo/_C.so": library})

    torch = add_torch(env.python, "2.8.0+cu128")
    (torch / "lib/libtorch_python.so").write_bytes(elf(sections=[(".rodata", b"__pybind11_internals_v5_")]))
    dates = {"0.6": "2025-05-01", "0.7": "2025-09-08", "0.9": "2025-12-10"}
    dates |= {f"1.{minor}": "2026-06-01" for minor in range(5)}
    newest = [release(f"1.{minor}", 11, imports=["_ZN2at5laterEv"]) for minor in range(5)]
    index = publish(
        DatedIndex, release("0.6", 5), release("0.7", 5), release("0.9", 11), *newest, dates=dates
    )

    assert "built for a later one" in install("demo==0.9", *index.flags, status=3).err
    assert "has no CUDA code" in install("demo", *index.flags).err
    assert env.installed()["demo"] == "0.7"
    assert sorted(name.split("-")[1] for name in index.downloaded()) == ["0.7", "0.9", "1.4"]


def test_a_pure_release_that_holds_a_library_does_not_hide_the_earlier_ones(install, env, public, wheels):
    public.add(kernel_wheel(wheels, version="2.0", tag="py3-none-any", requires=["kern"]))
    public.add(empty_wheel(wheels, "kern", "0.0.0"))
    public.add(real_wheel(wheels, "demo", "1.0"))
    install("demo==2.0", "--no-deps")
    install("demo", "--reinstall")
    assert env.installed() == {"demo": "1.0"}


@pytest.mark.parametrize(("modules", "needs_nvcc"), [(3, True), (150, False)])
def test_a_few_optional_cuda_sources_bring_no_warning(cli, install, env, public, wheels, modules, needs_nvcc):
    add_torch(env.python)
    files = {f"demo/model{number}.py": CODE for number in range(modules)} | {"demo/kernel.cu": ""}
    public.add(pure_wheel(wheels, files=files, requires=["torch"]))
    assert ("needs nvcc" in install("demo").err, "needs nvcc" in doctor(cli, env)["text"]) == (
        needs_nvcc,
    ) * 2


def test_sources_are_no_substitute_for_the_compiled_wheels_of_the_makers(install, public, wheels):
    public.add(pure_wheel(wheels, "exllamav2", files={"exllamav2/kernel.cu": ""}))
    assert "on the channel exllamav2" in install("exllamav2", status=3).err
    install("exllamav2", "--allow-no-kernels")


def test_a_front_whose_libraries_come_only_with_an_extra(install, env, public, wheels):
    files = {"engine/__init__.py": "import ctypes\nctypes.CDLL('libengine.so')"}
    public.add(pure_wheel(wheels, "engine", files=files, requires=['engine_cu13==1.0; extra == "core"']))
    public.add(kernel_wheel(wheels, "engine_cu13"))
    install(re.search("one of these: (.*)", install("engine", status=3).err)[1])
    assert env.installed() == {"engine": "1.0", "engine_cu13": "1.0"}


IDLE = [
    '"""Soon."""',
    "pass",
    "__version__ = '0'",
    "__all__ = []",
    "import warnings",
    "warnings.warn('no')",
    "# x",
]
USEFUL = ["def f(): pass", "class C: pass", "X = 1", "import os", "from . import a", "main()", "def ("]


@given(st.lists(st.lists(st.sampled_from(IDLE + USEFUL), max_size=4), max_size=3), st.booleans())
def test_a_wheel_has_code_exactly_when_some_line_or_file_is_of_use(modules, has_data):
    files = {f"a/m{number}.py": "\n".join(lines).encode() for number, lines in enumerate(modules)}
    names = [*files, "a-1.dist-info/METADATA", "a/README.md", *["a/table.bin"] * has_data]
    is_useful = has_data or any(line in USEFUL for lines in modules for line in lines)
    assert payload_of(names, files.__getitem__) == ("code" if is_useful else "blank" if modules else "none")
