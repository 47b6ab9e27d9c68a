"""`cuwheel install` on real environments."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import cuwheel
from cuwheel.core.locking import lock_directory
from cuwheel.operations import api
from tests.support.environments import make_env, output_of
from tests.support.pipelines import linux_only, noise, pure_wheel, windows_only, write_manifest

SCRIPT = {
    "demo/cli.py": "def main():\n    print('hello')\n",
    "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo.cli:main\n",
}
EVERY_SCHEME = SCRIPT | {
    "demo-1.0.data/scripts/tool": "#!python\nprint('tool')\n",
    "demo-1.0.data/headers/demo.h": "",
    "demo-1.0.data/data/share/demo.txt": "",
    "demo-1.0.data/platlib/extra.py": "",
}


def files_of(env):
    return {path for path, data in env.snapshot().items() if data is not None}


def test_pip_lists_and_uninstalls_it(env, dist, install):
    before = files_of(env)
    dist.add(files=EVERY_SCHEME)
    assert "installed  demo 1.0" in install(dist).out
    assert not list(env.site.rglob("*.pyc"))
    assert output_of(env.scripts / "demo") == "hello"
    assert os.name == "nt" or output_of(env.scripts / "tool") == "tool"
    assert env.pip("list", "--format=freeze") == "demo==1.0"
    env.pip("uninstall", "--yes", "demo")
    assert files_of(env) == before


@linux_only
def test_uv_lists_and_uninstalls_it(env, dist, install):
    uv = [pytest.importorskip("uv").find_uv_bin(), "pip", "--no-config", "--no-cache", "--offline"]
    before = files_of(env)
    dist.add(files=EVERY_SCHEME)
    install(dist)
    assert output_of(*uv, "freeze", "--python", env.python) == "demo==1.0"
    output_of(*uv, "uninstall", "--python", env.python, "demo")
    assert files_of(env) - {".lock"} == before


def test_it_replaces_what_pip_installed_with_its_bytecode(env, dist, install, tmp_path):
    fresh = make_env(tmp_path / "fresh")
    env.pip(
        "install", "--no-index", pure_wheel(tmp_path, version="0.9", files={"lone.py": "", "demo/a.py": ""})
    )
    dist.add()
    assert "replaced   demo 1.0 (was 0.9)" in install(dist).out
    cuwheel.install_manifest(dist, python=fresh.python)
    assert env.snapshot().keys() == fresh.snapshot().keys()


def test_bytecode_is_compiled_when_asked(env, dist, install):
    dist.add(files={"demo/broken.py": "def ("})
    install(dist, "--compile")
    assert [path.name.split(".")[0] for path in env.site.rglob("*.pyc")] == ["__init__"]


def test_one_flipped_byte_in_the_third_wheel_installs_nothing(env, dist, install):
    wheel = [dist.add(name) for name in "abc"][-1]
    data = bytearray(wheel.read_bytes())
    data[len(data) // 2] ^= 1
    wheel.write_bytes(data)
    before = env.snapshot()
    for flags in ([], ["--force"]):
        assert "does not match its pinned hash" in install(dist, *flags, status=4).err
        assert env.snapshot() == before


def test_a_second_install_does_nothing_and_asks_no_server(env, dist, install, server, cache, tmp_path):
    manifest = write_manifest(tmp_path / "m.yaml", [dist.add()], [server.url])
    install(manifest)
    shutil.rmtree(cache)
    asked, changed = len(server.requests), env.site.joinpath("demo/__init__.py").stat()
    assert "Nothing to do" in install(manifest).out
    assert not cache.exists()
    assert (len(server.requests), env.site.joinpath("demo/__init__.py").stat()) == (asked, changed)


@pytest.mark.parametrize(
    "file", ["demo/__init__.py", "demo-1.0.dist-info/RECORD", "demo-1.0.dist-info/METADATA"]
)
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("")], ids=["missing", "resized"])
def test_a_second_install_repairs(env, dist, install, file, harm):
    dist.add()
    install(dist)
    whole = env.snapshot()
    harm(env.site / file)
    assert "repaired   demo" in install(dist).out
    assert env.snapshot() == whole


def test_verify_finds_a_changed_byte_that_reaches_no_other_environment(env, dist, install, cli, tmp_path):
    other = make_env(tmp_path / "other")
    dist.add(files={"demo/data.txt": "good"})
    install(dist)
    with (env.site / "demo/data.txt").open("r+") as stream:
        stream.write("evil")
    cuwheel.install_manifest(dist, python=other.python)
    assert (other.site / "demo/data.txt").read_text() == "good"
    result = cli("verify", "--installed", "--python", env.python)
    assert (result.status, "changed: " in result.out, "--reinstall" in result.err) == (4, True, True)
    install(dist, "--reinstall")
    assert cli("verify", "--installed", "--python", env.python).status == 0


def test_another_variant_of_the_same_version_is_a_change(env, dist, install):
    for variant in ("one", "two"):
        dist.clear().add(variant=variant, files={f"demo/{variant}.py": ""})
        result = install(dist)
    assert "replaced   demo 1.0" in result.out
    assert sorted(path.name for path in (env.site / "demo").iterdir()) == ["__init__.py", "two.py"]


def test_a_local_version_in_the_file_name_alone_installs_once(env, dist, install):
    dist.add(file="demo-1.0+cu128-py3-none-any.whl")
    install(dist)
    assert env.installed() == {"demo": "1.0"}
    assert "Nothing to do" in install(dist).out


def test_packages_that_share_a_directory_keep_each_others_files(env, dist, install):
    for name in "ab":
        dist.add(name, files={"nvidia/__init__.py": "", f"nvidia/{name}/lib.txt": name})
    install(dist)
    dist.clear().add("a", "2.0")
    install(dist)
    assert sorted(path.name for path in (env.site / "nvidia").rglob("*")) == ["__init__.py", "b", "lib.txt"]


def test_overwriting_a_neighbours_file_warns_and_is_not_repaired_for_ever(env, dist, install, cli):
    dist.add("a", files={"shared.py": "a"})
    install(dist)
    dist.add("b", files={"shared.py": "longer"})
    assert "shared.py of a with other contents" in install(dist).err
    assert "Nothing to do" in install(dist).out
    assert cli("verify", "--installed", "--python", env.python).status == 0


def test_a_users_own_file_in_a_package_is_kept(env, dist, install):
    dist.add()
    install(dist)
    (env.site / "demo/mine.txt").write_text("mine")
    dist.clear().add(version="2.0")
    install(dist)
    assert (env.site / "demo/mine.txt").read_text() == "mine"
    assert env.run("import demo; print(demo.__version__)") == "2.0"


def test_a_file_in_the_way_of_a_directory_changes_nothing(env, dist, install):
    dist.add()
    (env.site / "demo").write_text("mine")
    before = env.snapshot()
    assert "is in the way" in install(dist, status=7).err
    assert env.snapshot() == before


def test_an_old_record_cannot_remove_files_outside_the_environment(env, dist, install, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("mine")
    for version in ("0.1", "0.2"):
        (env.site / f"demo-{version}.dist-info").mkdir()
        (env.site / f"demo-{version}.dist-info/RECORD").write_text(f"{outside},,\n.,,\n..,,\n")
    dist.add()
    install(dist)
    assert (outside.read_text(), env.installed()) == ("mine", {"demo": "1.0"})


def test_an_egg_is_replaced_only_if_it_lists_its_files(env, dist, install):
    egg = env.site / "demo-0.1-py3.11.egg-info"
    egg.mkdir()
    (env.site / "old.py").write_text("")
    dist.add()
    assert "does not list its files" in install(dist, status=7).err
    (egg / "installed-files.txt").write_text("../old.py\n")
    install(dist)
    assert sorted(path.name for path in env.site.iterdir()) == ["demo", "demo-1.0.dist-info"]


def test_a_copy_that_python_finds_first_is_named(dist, install, tmp_path, monkeypatch):
    (tmp_path / "first/demo-0.1.dist-info").mkdir(parents=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "first"))
    dist.add()
    assert "Python finds another demo first" in install(dist).err


def test_a_dry_run_downloads_and_changes_nothing(env, dist, install, server, package_index):
    package_index.add("numpy", "2.1")
    dist.add(requires=["numpy>=2"])
    before = env.snapshot()
    out = install(f"{server.url}/manifest.yaml", "--dry-run").out
    assert "install    demo 1.0" in out
    assert "install    numpy 2.1" in out
    assert ([request.path for request in server.requests], env.snapshot()) == (["manifest.yaml"], before)


def test_two_installs_take_turns(env, dist):
    dist.add()
    waiting, outcomes = threading.Semaphore(0), []

    def work():
        hear = lambda progress: progress.text.startswith("Waiting") and waiting.release()  # noqa: E731
        outcomes.append(cuwheel.install_manifest(dist, python=env.python, listener=hear))

    threads = [threading.Thread(target=work) for _ in range(2)]
    with lock_directory(env.site):
        for thread in threads:
            thread.start()
        assert all(waiting.acquire(timeout=60) for _ in threads)
        assert env.installed() == {}
    for thread in threads:
        thread.join()
    assert sorted(outcome.steps[0].action for outcome in outcomes) == ["installed", "kept"]
    assert sorted(path.name for path in env.site.iterdir()) == ["demo", "demo-1.0.dist-info"]


def test_an_externally_managed_python_is_refused_with_advice(env, dist, install, tmp_path, monkeypatch):
    (tmp_path / "EXTERNALLY-MANAGED").write_text("[externally-managed]\n")
    real = api.read_interpreter(env.python)
    system = replace(real, is_venv=False, paths={**real.paths, "stdlib": tmp_path})
    monkeypatch.setattr(api, "read_interpreter", lambda *_, **__: system)
    dist.add()
    assert "-m venv" in install(dist, status=7).err
    assert env.installed() == {}
    install(dist, "--break-system-packages")


@linux_only
def test_a_disk_that_fills_during_an_upgrade_keeps_the_old_version(env, dist, install):
    import resource

    dist.add()
    install(dist)
    before = env.snapshot()
    dist.clear().add(version="2.0", files={"demo/large.bin": noise(2 << 20)})
    done = subprocess.run(
        [sys.executable, "-m", "cuwheel", "install", dist, "--python", env.python],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Free some space" in done.stderr) == (7, True)
    assert env.snapshot() == before


def test_a_python_with_no_pip_and_spaces_and_accents_in_its_path(dist, cli, tmp_path):
    env = make_env(tmp_path / "Comfy UI d'été" / "python_embeded")
    shutil.rmtree(env.site)
    dist.add(files=SCRIPT | {"demo/" + "long-directory-name/" * 16 + "é.txt": ""})
    for _ in range(2):
        assert cli("install", dist, "--python", env.root, "--reinstall").status == 0
    assert output_of(env.scripts / "demo") == "hello"
    assert cli("verify", "--installed", "--python", env.root).status == 0


@windows_only
def test_an_embedded_python_with_a_pth_file_and_no_venv(dist, cli, package_index, tmp_path):
    base, directory = Path(sys.base_prefix), tmp_path / "Comfy UI d'été" / "python_embeded"
    directory.mkdir(parents=True)
    for path in [base / "python.exe", *base.glob("python3*.dll"), *base.glob("vcruntime*.dll")]:
        shutil.copy(path, directory)
    lines = [base / "Lib", base / "DLLs", ".", "import site"]
    (directory / f"python3{sys.version_info.minor}._pth").write_text("\n".join(map(str, lines)))
    package_index.add("helper")
    dist.add(files=SCRIPT, requires=["helper"])
    result = cli("install", dist, "--python", directory.parent)
    assert result.status == 0, result.err
    assert (
        output_of(directory / "python.exe", "-c", "import demo, helper; print(helper.__version__)") == "1.0"
    )
    assert (directory / "Scripts/demo.exe").is_file()


@windows_only
def test_a_loaded_pyd_is_found_before_anything_is_removed(env, dist, install):
    real = {"demo/_queue.pyd": Path(sys.base_prefix, "DLLs/_queue.pyd").read_bytes()}
    tag = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
    dist.add(tag=tag, libraries=real)
    install(dist)
    dist.clear().add(version="2.0", tag=tag, libraries=real)
    command = [env.python, "-B", "-c", "import demo._queue; print(flush=True); input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout.readline()
        before = env.snapshot()
        error = install(dist, status=7).err
        program.communicate(b"\n")
    assert "_queue.pyd is in use" in error
    assert "Close the program" in error
    assert env.snapshot() == before
    install(dist)
    assert env.installed() == {"demo": "2.0"}


@linux_only
@pytest.mark.index
def test_the_shipped_cuequivariance_installs_with_no_torch(env, install, cli):
    install("cuequivariance")
    assert env.installed() == {"cuequivariance_ops_jax_cu12": "0.4.0", "cuequivariance_ops_cu12": "0.4.0"}
    assert cli("verify", "--installed", "--python", env.python).status == 0


def test_two_wheels_with_different_files_of_one_name_warn(dist, install):
    dist.add("a", files={"shared.py": "a", "same.py": ""})
    dist.add("b", files={"shared.py": "longer", "same.py": ""})
    (warning,) = install(dist).err.splitlines()
    assert ("b overwrote" in warning, "shared.py of a with other contents" in warning) == (True, True)
    assert "Nothing to do" in install(dist).out


def test_a_file_of_one_wheel_that_is_a_directory_of_another(env, dist, install):
    dist.add("a", files={"shared": ""})
    dist.add("b", files={"shared/deep/file": ""})
    assert "shared is a file in a and a directory in b" in install(dist, status=3).err
    assert env.installed() == {}


def test_an_install_record_with_a_later_key_is_read(env, dist, install):
    dist.add()
    install(dist)
    record = env.site / "demo-1.0.dist-info/cuwheel-install.json"
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"channel": {"name": "later"}}))
    listing = env.site / "demo-1.0.dist-info/RECORD"
    listing.write_text(re.sub(r"(?<=cuwheel-install.json).*", ",,", listing.read_text()))
    assert "Nothing to do" in install(dist).out


@pytest.mark.parametrize(
    ("metadata", "warns"),
    [
        ({"License-Expression": "CC-BY-NC-4.0"}, True),
        ({"License": "CC_BY_NC_SA"}, True),
        ({"License": "Attribution-NonCommercial 4.0 International\n        and its whole text"}, True),
        ({"Classifier": "License :: Free for non-commercial use"}, True),
        ({"License": "GNU GENERAL PUBLIC LICENSE\n        only occasionally and noncommercially"}, False),
        ({"License-Expression": "NCSA"}, False),
    ],
)
def test_another_publishers_non_commercial_licence_warns(dist, install, metadata, warns):
    dist.add(metadata=metadata)
    assert ("does not allow commercial use" in install(dist).err) == warns


@pytest.mark.usefixtures("publish")
def test_a_module_that_is_no_library_is_refused(env, dist, install, cli):
    wheel = dist.add(files={"demo/_C.abi3.so": "a line of text\n"})
    assert "invalid-module: demo/_C.abi3.so" in install(dist, status=3).err
    assert cli("doctor", wheel, "--python", env.python).status == 3
    install(dist, "--force")
    assert "invalid-module" in cli("doctor", "--python", env.python).out
    dist.clear().add(files={"demo/libscript.so": "INPUT(libother.so.1)\n"})
    install(dist)
