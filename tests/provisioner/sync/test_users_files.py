"""sync deletes only what it made, and only when it has to."""

import os
import shutil
import subprocess
import sys
from functools import partial
from itertools import takewhile

import pytest

from tests.support.environments import Env, output_of
from tests.support.installed import unpack
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.server import Reply

SCRIPT = {
    "demo/cli.py": "import sys\ndef main(): print(sys.prefix)\n",
    "demo-1.0.dist-info/entry_points.txt": "[console_scripts]\nwhere = demo.cli:main\n",
}


@pytest.fixture
def used(pipeline, wheels):
    """A synced environment in which the user has worked. `mine` has each of their files."""
    pipeline.write(pure_wheel(wheels, files=SCRIPT))
    pipeline.sync()
    env = pipeline.env
    unpack(env, pure_wheel(wheels / "theirs", "notebook", "7.0"))
    places = [
        env.scripts / "train",
        env.site / "local.py",
        env.root / "include/mine.h",
        env.root / "lib/mine.so",
    ]
    places += [env.root / ".gitignore", env.site / "demo/weights", env.site / "demo/__init__.py"]
    pipeline.mine = {path: f"# mine: {number}" for number, path in enumerate(places)}
    pipeline.mine[env.scripts / "activate"] = (env.scripts / "activate").read_text() + "export MINE=1\n"
    for path, text in pipeline.mine.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return pipeline


def point_python_at(env, target):
    for link in list(env.scripts.glob("python*")):
        link.unlink()
        link.symlink_to(target)


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("fault", ["fails", "hangs", "unmounted", "empty mount point", "no pyvenv.cfg"])
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_python_that_does_not_work_now_changes_nothing(used, fault, flags, tmp_path, monkeypatch):
    env = used.env
    if fault in ("fails", "hangs"):
        (env.site / "fault.pth").write_text(
            "import os; os._exit(1)" if fault == "fails" else "import time; time.sleep(60)"
        )
        monkeypatch.setattr("cuwheel.environment.interpreter._TIMEOUT", 1 if fault == "hangs" else 60)
    elif fault == "no pyvenv.cfg":
        (env.root / "pyvenv.cfg").unlink()
        flags = ["--dry-run"]  # Were this to go wrong, it would install into the base Python.
    else:
        (tmp_path / "mount").mkdir()
        point_python_at(env, tmp_path / "mount" / ("bin/python" if fault == "unmounted" else "python"))
    before = env.snapshot()
    assert "nothing was changed" in used.sync(*flags, status=2).message
    assert env.snapshot() == before


@linux_only
@pytest.mark.parametrize("evidence", ["uninstalled", "the link is deleted", "another is named"])
def test_an_environment_that_is_made_anew_keeps_and_names_what_is_the_users(used, evidence, tmp_path):
    env, flags = used.env, []
    point_python_at(env, tmp_path / ("python3" if evidence == "uninstalled" else "mount/bin/python"))
    if evidence == "the link is deleted":
        assert f"delete {env.python}" in used.sync(status=2).fix
        env.python.unlink()
    elif evidence == "another is named":
        flags = ["--python", sys.executable]
    done = used.sync(*flags)
    before_the_swap = takewhile(lambda event: event.get("phase") != "install", done.events)
    assert any("made anew" in event.get("message", "") for event in before_the_swap)
    assert (env.installed(), env.run("import demo; print(demo.__version__)")) == ({"demo": "1.0"}, "1.0")
    kept = env.root / "cuwheel-kept/1"
    for path, text in used.mine.items():
        assert text in [
            each.read_text() for each in (path, kept / path.relative_to(env.root)) if each.exists()
        ]
    assert ("notebook" in done.notes, "notebook==7.0" in done.warnings[1]) == (True, True)
    assert ("bin/train" in done.warnings[0], str(kept) in done.warnings[0]) == (True, True)
    assert not list(kept.rglob("cli.py"))


@linux_only
def test_with_nothing_of_the_users_nothing_is_left(pipeline, wheels):
    pipeline.write(pure_wheel(wheels, files=SCRIPT))
    pipeline.sync()
    before = pipeline.env.snapshot()
    pipeline.env.run("import compileall, demo; compileall.compile_dir(demo.__path__[0], quiet=1)")
    shutil.rmtree(pipeline.env.scripts)
    assert pipeline.sync().warnings == []
    assert pipeline.env.snapshot().keys() == before.keys()


@pytest.mark.parametrize(
    ("way", "place"), [(shutil.move, "it's $ here"), (partial(shutil.copytree, symlinks=True), "elsewhere")]
)
def test_the_scripts_of_a_moved_or_copied_environment_start_its_own_python(used, cli, way, place, tmp_path):
    old, new = used.env, Env(tmp_path / place)
    (old.site / "demo/__init__.py").write_text("__version__ = '1.0'\n", newline="")
    before = old.snapshot()
    way(old.root, new.root)
    words = [new.root if word == old.root else word for word in used.words]
    assert "repaired   demo" in cli(*words, "--offline").out
    assert output_of(new.scripts / ("where.exe" if os.name == "nt" else "where")) == str(new.root)
    assert "Nothing to do" in cli(*words).out
    assert cli("verify", "--installed", "--python", new.root).status == 0
    assert old.snapshot() in ({}, before)
    if os.name != "nt":
        shell = ["sh", "-c", '. "$0" && echo "$MINE $VIRTUAL_ENV"', new.scripts / "activate"]
        assert subprocess.run(shell, capture_output=True, text=True).stdout == f"1 {new.root}\n"


def test_a_package_that_a_removed_one_overwrote_is_restored(pipeline, package_index):
    for name in ("cv", "cv_headless"):
        package_index.add(name, files={"cv2.py": f"NAME = '{name:12}'"})
    pipeline.write(requirements=["cv"])
    pipeline.sync()
    pipeline.write(requirements=["cv", "cv-headless"])
    pipeline.sync()
    pipeline.write(requirements=["cv"])
    assert pipeline.sync().did == {"cv": "repaired", "cv_headless": "removed"}
    assert pipeline.env.run("import cv2; print(cv2.NAME)") == "cv"


def test_a_cached_manifest_serves_only_an_environment_that_was_synced_with_it(pipeline, cli, server, dist):
    dist.add()
    assert cli("sync", server.url, "--env", pipeline.env.root).status == 0
    server.directory = None
    server.intercept = lambda request: Reply(503)
    assert "Nothing to do" in cli("sync", server.url, "--env", pipeline.env.root).out
    assert cli("sync", server.url, "--env", pipeline.directory / "second").status == 5
