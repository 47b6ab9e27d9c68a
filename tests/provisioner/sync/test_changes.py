"""Running sync again: upgrades, rollbacks, removals, failures and kills."""

import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest

import cuwheel
from cuwheel.core.progress import null_listener
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.installing.recovery import recover
from tests.support.environments import make_env, output_of
from tests.support.installed import unpack
from tests.support.interruptions import killed_at
from tests.support.pipelines import linux_only, noise, pure_wheel
from tests.support.syncing import plain_torch
from tests.support.wheels import kernel_wheel

SCRIPT = {
    "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo.cli:main\n",
    "demo/cli.py": "import sys\ndef main(): print(sys.prefix)\n",
}


def test_from_nothing_to_an_environment_whose_scripts_run(pipeline, wheels):
    pipeline.write(pure_wheel(wheels, files=SCRIPT))
    env, done = pipeline.env, pipeline.sync()
    assert (done.place, done.did) == (str(env.python), {"demo": "installed"})
    assert output_of(env.scripts / ("demo.exe" if os.name == "nt" else "demo")) == str(env.root)
    assert [
        path for path, data in env.snapshot().items() if b".cuwheel-" in path.encode() + (data or b"")
    ] == []


def test_an_upgrade_a_dropped_requirement_and_an_offline_rollback(pipeline, pytorch, package_index, wheels):
    for build in ("2.9.1+cu128", "2.11.0+cu128"):
        pytorch.offer(plain_torch(wheels, build))
    package_index.add("mesh", requires=["helper"])
    package_index.add("helper")
    package_index.add("image")
    pipeline.write(kernel_wheel(wheels, version="1.0+cu128torch2.9"), requirements=["mesh", "image"])
    first = pipeline.manifest.read_text()
    assert pipeline.sync().did == dict.fromkeys(["demo", "helper", "image", "mesh", "torch"], "installed")
    before = pipeline.env.installed()

    pipeline.write(kernel_wheel(wheels, version="2.0+cu128torch2.11"), requirements=["image"])
    assert pipeline.sync().did == {
        "demo": "replaced",
        "torch": "replaced",
        "mesh": "removed",
        "helper": "removed",
    }

    shutil.rmtree(wheels)
    pipeline.manifest.write_text(first)
    del pytorch.requests[:], package_index.requests[:]
    assert pipeline.sync("--offline").torch == "2.9.1+cu128"
    assert pipeline.env.installed() == before
    assert pytorch.requests == package_index.requests == []


def test_with_nothing_to_do_no_server_is_asked_and_nothing_is_written(pipeline, package_index, server, dist):
    package_index.add("image")
    pipeline.write(dist.add(), source=server.url, requirements=["image"])
    pipeline.sync()
    before = pipeline.env.snapshot()
    package_index.add("image", "2.0")
    del server.requests[:], package_index.requests[:]
    again = pipeline.sync()
    assert (again.changed, again.plan["total_bytes"], len(again.packages)) == (False, 0, 2)
    assert (server.requests, package_index.requests, pipeline.env.snapshot()) == ([], [], before)
    assert "Nothing to do" in pipeline.cli(*pipeline.words).out


@pytest.mark.slow
def test_what_is_installed_stays_until_an_upgrade_is_asked_for(pipeline, pytorch, package_index, wheels):
    pytorch.offer(plain_torch(wheels, "2.9.1+cu128"))
    for name in ("image", "helper", "mesh"):
        package_index.add(name, requires=["helper"] * (name == "image"))
    pipeline.write(requirements=["image"], torch="*")
    pipeline.sync()
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128"))
    package_index.add("helper", "2.0")
    pipeline.write(requirements=["image", "mesh"], torch="*")
    assert pipeline.sync().did == {"mesh": "installed"}
    assert pipeline.sync("--upgrade").did == {"helper": "replaced", "torch": "replaced"}
    assert not pipeline.sync().changed


@pytest.mark.slow
def test_a_requirement_is_dropped_offline_and_so_is_a_torch_that_nothing_needs(
    pipeline, pytorch, package_index, wheels
):
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128"))
    package_index.add("image")
    package_index.add("models", requires=["torch"])
    pipeline.write(requirements=["image", "models"])
    pipeline.sync()
    pipeline.write(requirements=["image"])
    done = pipeline.sync("--offline")
    assert (done.did, done.torch) == ({"models": "removed", "torch": "removed"}, None)
    assert not pipeline.sync().changed


@pytest.mark.slow
def test_a_missing_file_is_repaired_from_the_cache(pipeline, pytorch, wheels):
    pytorch.offer(plain_torch(wheels.with_name("torch"), "2.11.0+cu128"))
    pipeline.write(pure_wheel(wheels), torch="*")
    pipeline.sync()
    before = pipeline.env.snapshot()
    for file in ("torch/version.py", "demo/__init__.py"):
        (pipeline.env.site / file).unlink()
    assert pipeline.sync("--offline").did == {"demo": "repaired", "torch": "repaired"}
    assert pipeline.env.snapshot() == before


@pytest.mark.slow
def test_the_users_own_packages_stay_with_what_they_need(pipeline, wheels):
    pipeline.write(pure_wheel(wheels), pure_wheel(wheels, "shared"), pure_wheel(wheels, "unused"))
    pipeline.sync()
    unpack(pipeline.env, pure_wheel(wheels, "theirs", requires=["shared"]))
    pipeline.write(pure_wheel(wheels))
    assert pipeline.sync().did == {"unused": "removed"}
    assert set(pipeline.env.installed()) == {"demo", "shared", "theirs"}


@pytest.mark.slow
def test_nothing_is_removed_from_an_environment_that_it_did_not_make(pipeline, pytorch, wheels):
    unpack(make_env(pipeline.env.root), plain_torch(wheels, "2.9.1+cu128"))
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128"))
    pipeline.write(kernel_wheel(wheels, version="1.0+cu128torch2.9"), pure_wheel(wheels, "other"))
    assert pipeline.sync().did == {"demo": "installed", "other": "installed"}
    assert (pipeline.sync().changed, pytorch.requests) == (False, [])
    pipeline.write(kernel_wheel(wheels, version="2.0+cu128torch2.11"))
    done = pipeline.sync()
    assert done.did == {"demo": "replaced", "torch": "replaced"}
    assert "in place of 2.9.1+cu128" in done.notes
    assert "other" in pipeline.env.installed()


@pytest.mark.slow
def test_a_failed_download_leaves_the_previous_state_and_is_resumed(pipeline, package_index, server, dist):
    pipeline.write(dist.add(), source=server.url)
    pipeline.sync()
    before, big = pipeline.env.snapshot(), package_index.add("big", files={"big/data": noise(3 << 20)})
    pipeline.write(dist.add(version="2.0"), source=server.url, requirements=["big"])
    package_index.budget = package_index.sent + (2 << 20)
    assert pipeline.sync(status=5).package == "big"
    assert pipeline.env.snapshot() == before
    package_index.budget, package_index.sent = None, 0
    assert pipeline.sync().did == {"demo": "replaced", "big": "installed"}
    assert package_index.sent < big.stat().st_size * 0.8


def test_a_wrong_hash_leaves_no_directory(pipeline, wheels):
    pipeline.write(pure_wheel(wheels))
    pure_wheel(wheels, files={"demo/more.py": ""})
    error = pipeline.sync(status=4)
    assert (error.code, error.package) == ("hash", "demo")
    assert not pipeline.env.root.parent.exists()


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("is_new", [True, False])
def test_a_kill_at_any_rename_leaves_the_previous_state_or_the_new_one(pipeline, wheels, is_new):
    env, states = pipeline.env, []
    previous, new = {} if is_new else {"demo": "1.0", "dropped": "1.0"}, {"demo": "2.0", "added": "1.0"}

    def sync_to(packages):
        pipeline.write(*(pure_wheel(wheels, *each) for each in packages.items()))
        return lambda: cuwheel.sync(pipeline.manifest, env.root, machine=pipeline.words[-1])

    sync_to(new)()
    for step in itertools.count(1):
        shutil.rmtree(env.root) if is_new else sync_to(previous)()
        if not killed_at(step, sync_to(new), only="os.rename"):
            break
        if env.python.exists():
            recover(read_interpreter(env.python), null_listener)
        states.append(env.installed() if env.python.exists() else {})
        sync_to(new)()
        assert env.installed() == new
        assert [path for path in env.snapshot() if ".cuwheel" in path] == []
    assert len(states) > 5
    assert [each for each in states if each not in (previous, new)] == []


def test_two_at_once_take_turns(pipeline, wheels):

    pipeline.write(pure_wheel(wheels))
    command = [sys.executable, "-m", "cuwheel", *map(str, pipeline.words), "--json"]
    both = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True)
        for _ in range(2)
    ]
    results = [json.loads(each.communicate()[0].splitlines()[-1]) for each in both]
    assert sorted(each["changed"] for each in results) == [False, True]


@pytest.mark.slow
def test_a_manifest_on_a_server_that_is_down_is_taken_from_the_cache(pipeline, server, dist, cli):
    dist.add()
    words = ["sync", server.url, *pipeline.words[2:]]
    assert cli(*words).status == 0
    server.budget = 0
    done = cli(*words)
    assert (done.status, "copy in the cache" in done.err, "Nothing to do" in done.out) == (0, True, True)


@pytest.mark.parametrize("is_file", [True, False])
def test_a_place_that_holds_something_else_is_left_alone(pipeline, wheels, is_file):
    pipeline.write(pure_wheel(wheels))
    theirs = pipeline.env.root if is_file else pipeline.env.root / "notes.txt"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    assert pipeline.sync(status=2).code == "input"
    assert (list(theirs.parent.iterdir()), theirs.read_text()) == ([theirs], "mine")


@pytest.mark.parametrize("text", ["", "{", '{"format": 2}', '{"format": 1, "history": [3]}'])
@pytest.mark.slow
def test_a_damaged_record_is_named(pipeline, wheels, text):
    pipeline.write(pure_wheel(wheels))
    pipeline.sync()
    (pipeline.env.root / "cuwheel-sync.json").write_text(text)
    assert "cuwheel-sync.json" in pipeline.sync(status=2).message


@pytest.mark.slow
def test_freeze_of_a_synced_environment_syncs_to_the_same(pipeline, pytorch, wheels):
    pytorch.offer(plain_torch(wheels, "2.9.1+cu128"))
    pipeline.write(kernel_wheel(wheels), torch="*")
    pipeline.sync()
    before = pipeline.env.installed()
    pipeline.manifest.write_text(pipeline.cli("freeze", "--python", pipeline.env.root).out)
    pytorch.offer(plain_torch(wheels, "2.11.0+cu128"))
    shutil.rmtree(pipeline.env.root)
    pipeline.sync("--refresh")
    assert pipeline.env.installed() == before


@pytest.mark.slow
def test_install_takes_the_requirements_and_ignores_python_and_torch(
    pipeline, install, env, package_index, wheels
):
    package_index.add("image")
    pipeline.write(
        pure_wheel(wheels), python="2.7", torch="1.0", requirements=["image", "absent; os_name == 'x'"]
    )
    install(pipeline.manifest, "demo")
    assert set(env.installed()) == {"demo"}
    install(pipeline.manifest)
    assert set(env.installed()) == {"demo", "image"}


def test_two_pipelines_share_their_files_by_hard_links(pipeline, wheels, tmp_path):
    pipeline.write(pure_wheel(wheels))
    pipeline.sync("--link-mode", "hardlink")
    cuwheel.sync(pipeline.manifest, tmp_path / "b", machine=tmp_path / "machine.json", link_mode="hardlink")
    assert next((tmp_path / "b").rglob("demo/__init__.py")).samefile(pipeline.env.site / "demo/__init__.py")
