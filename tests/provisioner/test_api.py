import sys
from pathlib import Path

import pytest

import cuwheel
from tests.support.environments import output_of
from tests.support.pipelines import noise

HEAVY = {"requests", "rich", "installer", "elftools", "pefile", "pip", "torch", "cuwheel_builder"}


def test_every_public_name_exists_and_is_documented():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    assert [name for name in cuwheel.__all__ if not (getattr(cuwheel, name) and name in page)] == []
    assert not hasattr(cuwheel, "other")


def test_an_application_hears_progress_and_nothing_is_printed(env, dist, server, capfd):
    wheel, heard = dist.add(files={"demo/data": noise(1 << 20)}), []
    outcome = cuwheel.install_manifest(server.url, python=env.python, listener=heard.append)
    assert [(step.wheel.name, step.action, step.pinned) for step in outcome.steps] == [
        ("demo", "installed", True)
    ]
    assert cuwheel.Progress("download", wheel.name, wheel.stat().st_size, wheel.stat().st_size) in heard
    *_, last = (each for each in heard if not each.idle)
    assert (last.step, last.done) == ("unpack", last.total)
    assert capfd.readouterr() == ("", "")


def test_a_listener_that_raises_cancels_the_install(env, dist, server):
    def cancel(_):
        raise RuntimeError("cancelled")

    dist.add()
    before = env.snapshot()
    for manifest in (dist, server.url):
        with pytest.raises(RuntimeError, match="cancelled"):
            cuwheel.install_manifest(manifest, python=env.python, listener=cancel)
    assert env.snapshot() == before


def test_an_install_with_nothing_to_do_imports_no_heavy_library(env, dist, install):
    dist.add()
    install(dist)
    code = "import sys; from cuwheel.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    output = output_of(sys.executable, "-c", code, "install", dist, "--python", env.python)
    assert "Nothing to do" in output
    assert HEAVY & set(output.split()) == set()
