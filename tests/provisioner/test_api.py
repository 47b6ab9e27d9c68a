import json
import pickle
import sys
from pathlib import Path

import pytest

import cuwheel
from tests.support.environments import output_of
from tests.support.pipelines import noise
from tests.support.wheels import kernel_wheel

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


def test_the_queries_answer_as_the_commands_do_and_serialise(env, tmp_path, cli, loopback_only):
    wheel, file = kernel_wheel(tmp_path / "wheels"), tmp_path / "machine.json"
    machine = cuwheel.describe_machine(env.python)
    assert machine == json.loads(cli("doctor", "--json", "--python", env.python).out)["machine"]
    for gpu, fits in (("8.6", True), ("7.5", False)):
        file.write_text(json.dumps(machine | {"gpus": [gpu], "gpu_names": []}))
        report = cuwheel.judge(wheel, machine=file)
        assert report.fits == fits
        assert report.as_json() == json.loads(cli("doctor", wheel, "--json", "--machine", file).out)
    found = cuwheel.search("demo", machine=file, find_links=[wheel.parent], no_index=True)
    assert [each["file"] for each in json.loads(json.dumps(found.as_json()))["wheels"]] == [wheel.name]
    assert (
        cuwheel.search("demo>1", machine=file, find_links=[wheel.parent], no_index=True).refusal.package
        == "demo"
    )
    assert cuwheel.judge(python=env.python).as_json()["wheels"] == []
    assert json.loads(json.dumps(cuwheel.warm(python=env.python).as_json()))["compiled"] == 0


def test_an_error_keeps_its_data_in_json_and_between_processes(env, dist):
    dist.add(tag="cp27-none-any")
    with pytest.raises(cuwheel.MisfitError) as raised:
        cuwheel.install_manifest(dist.directory, python=env.python)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.package, copy.code) == ("demo", "python-tag")
    assert json.loads(json.dumps(copy.as_json())) == raised.value.as_json()
