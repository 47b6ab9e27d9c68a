"""Recovery touches only what cuwheel moved, whatever pip, uv or a person did after the kill."""

import itertools
import json
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path

import packaging
import pytest

import cuwheel
from cuwheel.operations import api
from tests.support.environments import install_with, output_of
from tests.support.interruptions import die, killed_at, watching
from tests.support.pipelines import Dist, linux_only, pure_wheel

pytestmark = [
    pytest.mark.integration,
    linux_only,
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def files_of(version):
    return {
        "demo/same.py": "",
        f"demo/only_{version[0]}.py": "",
        "nvidia/__init__.py": "",
        "nvidia/demo/lib.txt": version,
        f"demo-{version}.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main\n",
    }


@pytest.fixture
def releases(tmp_path):
    dists = {name: Dist(tmp_path / name) for name in ("1.0", "2.0", "other")}
    for version in ("1.0", "2.0"):
        dists[version].add("demo", version, files=files_of(version))
    dists["other"].add("other")
    return dists


def kill_before_commit(work):
    """Everything has moved, and the journal is still there."""

    def watched():
        with watching(
            lambda event, args: event == "os.remove" and args[0].endswith("journal.json") and die()
        ):
            work()

    assert killed_at(0, watched)


def contents(*wheels):
    """What the wheels put into site-packages, apart from their metadata."""
    found = {}
    for wheel in map(zipfile.ZipFile, wheels):
        with wheel:
            found |= {name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name}
    return found


def site_files(env):
    files = {path.relative_to(env.site).as_posix(): path for path in env.site.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if ".dist-info/" not in name}


def assert_whole(env, *wheels):
    """The environment holds these wheels, each once, and nothing else."""
    assert site_files(env) == contents(*wheels)
    expected = sorted("-".join(wheel.name.split("-")[:2]) for wheel in wheels)
    assert sorted(path.stem for path in env.site.glob("*.dist-info")) == expected
    assert (env.scripts / "demo").is_file() == any(name.startswith("demo") for name in expected)
    assert not list(env.root.rglob(".cuwheel"))


def wheel_of(dist):
    return next(dist.directory.glob("*.whl"))


@pytest.mark.usefixtures("probed_once")
@pytest.mark.parametrize(
    ("tool", "before", "between"),
    [
        *itertools.product(["pip", "uv"], ["1.0"], ["neighbour", "3.0"]),
        *itertools.product(["uv"], ["1.0"], ["1.0", "2.0"]),
        *itertools.product(["uv"], [None], ["neighbour", "3.0"]),
    ],
)
def test_a_kill_at_each_rename_and_then_another_installer(env, releases, tmp_path, tool, before, between):
    if between == "neighbour":
        theirs = pure_wheel(
            tmp_path, "neighbour", files={"nvidia/__init__.py": "", "nvidia/neighbour/a": "a"}
        )
    else:
        theirs = pure_wheel(tmp_path, "demo", between, files=files_of(between))
    if before:
        cuwheel.install_manifest(releases[before], python=env.python)
    start = shutil.copytree(env.root, tmp_path / "start", symlinks=True)
    survivor = [wheel_of(releases[before])] if before and between == "neighbour" else []
    flags = ["--no-compile", "--force-reinstall"] if tool == "pip" else ["--reinstall"]

    for rename in itertools.count(1):
        if not killed_at(
            rename, lambda: cuwheel.install_manifest(releases["2.0"], python=env.python), "os.rename"
        ):
            break
        output_of(*install_with(tool, env), *flags, theirs)
        cuwheel.install_manifest(releases["other"], python=env.python)
        assert_whole(env, theirs, wheel_of(releases["other"]), *survivor)
        (installer,) = env.site.glob(f"{theirs.name.partition('-')[0]}-*/INSTALLER")
        assert installer.read_text().strip() == tool
        shutil.rmtree(env.root)
        shutil.copytree(start, env.root, symlinks=True)
    assert rename > (9 if before else 5)


@pytest.mark.usefixtures("probed_once")
def test_recovery_around_a_third_version_may_itself_be_killed_at_each_step(env, releases, tmp_path):
    theirs = pure_wheel(tmp_path, "demo", "3.0", files=files_of("3.0"))
    cuwheel.install_manifest(releases["other"], python=env.python)
    cuwheel.install_manifest(releases["1.0"], python=env.python)
    kill_before_commit(lambda: cuwheel.install_manifest(releases["2.0"], python=env.python))
    output_of(*install_with("pip", env), "--no-compile", theirs)
    start = shutil.copytree(env.root, tmp_path / "start", symlinks=True)
    for step in itertools.count(1):
        was_killed = killed_at(step, lambda: cuwheel.install_manifest(releases["other"], python=env.python))
        cuwheel.install_manifest(releases["other"], python=env.python)
        assert_whole(env, theirs, wheel_of(releases["other"]))
        if not was_killed:
            break
        shutil.rmtree(env.root)
        shutil.copytree(start, env.root, symlinks=True)
    assert step > 10


def test_a_persons_files_and_edits_survive(env, releases):
    kill_before_commit(lambda: cuwheel.install_manifest(releases["2.0"], python=env.python))
    env.run("import demo.only_2")
    (env.site / "nvidia/demo/mine.txt").write_text("mine")
    (env.site / "demo/same.py").write_text("edited")
    cuwheel.install_manifest(releases["other"], python=env.python)
    theirs = {"nvidia/demo/mine.txt": b"mine", "demo/same.py": b"edited"}
    assert site_files(env) == theirs | contents(wheel_of(releases["other"]))


def test_an_unfinished_swap_is_mentioned_and_recovery_needs_no_manifest(env, releases, cli, install, server):
    install(releases["1.0"])
    kill_before_commit(lambda: cuwheel.install_manifest(releases["2.0"], python=env.python))
    half = env.snapshot()
    assert "unfinished swap" in cli("doctor", "--python", env.python).out
    assert "unfinished swap" in json.loads(cli("doctor", "--python", env.python, "--json").out)["warnings"][0]
    assert "unfinished swap" in install(releases["2.0"], "--dry-run").err
    assert env.snapshot() == half
    seen = []
    server.intercept = lambda _: seen.append(env.installed())
    install(f"{server.url}/absent.yaml", status=2)
    assert seen == [{"demo": "1.0"}]


@pytest.mark.parametrize("through", ["command", "api"])
def test_a_swap_that_took_away_a_library_of_cuwheels_own(env, dist, tmp_path, through):
    """The environment sees cuwheel and its libraries through links, and has its own `packaging`."""
    (tmp_path / "libraries").mkdir()
    for path in [Path(cuwheel.__file__).parent, *Path(sysconfig.get_path("purelib")).iterdir()]:
        if not path.name.startswith("packaging") and not (tmp_path / "libraries" / path.name).exists():
            (tmp_path / "libraries" / path.name).symlink_to(path)
    (env.site / "libraries.pth").write_text(str(tmp_path / "libraries"))
    source = Path(packaging.__file__).parent
    files = {f"packaging/{path.relative_to(source)}": path.read_bytes() for path in source.rglob("*.py")}
    dist.add("packaging", "98", files=files)
    cuwheel.install_manifest(dist, python=env.python)
    dist.clear().add("packaging", "99", files=files)
    assert killed_at(4, lambda: cuwheel.install_manifest(dist, python=env.python), "os.rename")
    assert not (env.site / "packaging").exists()

    doctor = subprocess.run([env.python, "-m", "cuwheel", "doctor"], capture_output=True, text=True)
    assert (doctor.returncode, "Run that `cuwheel install` again" in doctor.stderr) == (7, True)
    if through == "command":
        output_of(env.python, "-m", "cuwheel", "install", dist)
    else:
        env.run(f"from cuwheel import *; install_manifest({str(dist)!r})")
    assert env.installed() == {"packaging": "99"}


def test_another_python_in_the_prefix_leaves_what_was_set_aside(env, releases, monkeypatch):
    cuwheel.install_manifest(releases["1.0"], python=env.python)
    kill_before_commit(lambda: cuwheel.install_manifest(releases["2.0"], python=env.python))
    first, site = api.read_interpreter(env.python), env.root / "lib/python3.99/site-packages"
    second = replace(first, paths={**first.paths, "purelib": site, "platlib": site})
    with monkeypatch.context() as patch:
        patch.setattr(api, "read_interpreter", lambda *_, **__: second)
        cuwheel.install_manifest(releases["other"], python=sys.executable)
    assert (site / "other").is_dir()
    cuwheel.install_manifest(releases["other"], python=env.python)
    assert_whole(env, wheel_of(releases["1.0"]), wheel_of(releases["other"]))
