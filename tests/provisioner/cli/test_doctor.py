import json
import subprocess
import sys

import pytest
import yaml

from tests.support.binaries import elf, torch_extension
from tests.support.machines import add_torch, fake_driver, make_venv, site_packages
from tests.support.pipelines import linux_only
from tests.support.wheels import THIS_TAG, make_wheel

pytestmark = pytest.mark.usefixtures("publish")  # For a fault, `doctor` searches.


@pytest.fixture
def python(tmp_path):
    python = make_venv(tmp_path / "env")
    add_torch(python, "2.7.0+cu128")
    return python


def verdicts(done):
    return {each["file"].partition("-")[0]: each["verdict"] for each in json.loads(done.out)["wheels"]}


@linux_only
def test_what_pip_installed(cli, python, tmp_path):
    wheels = [
        make_wheel(tmp_path, "good", libraries={"good/a.so": torch_extension()}),
        make_wheel(tmp_path, "plain", libraries={"plain/a.so": elf()}),
        make_wheel(tmp_path, "nvidia_cublas_cu12"),
        # Only the file's name has the label, as some publishers do it.
        make_wheel(tmp_path, "stale", file=f"stale-1.0+cu128torch2.5-{THIS_TAG}.whl"),
    ]
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-index", *wheels], check=True
    )
    done = cli("doctor", "--python", python, "--json")
    assert done.status == 3
    assert {name: verdict != "no" for name, verdict in verdicts(done).items()} == {
        "good": True,
        "stale": False,
    }

    (site_packages(python) / "stale" / "_C.so").write_bytes(elf()[:100])
    done = cli("doctor", "--python", python)
    assert (done.status, "stale/_C.so" in done.out, "good-1.0" in done.out) == (4, True, True)


def test_what_an_older_tool_installed(cli, python):
    site = site_packages(python)
    (site / "old-1.0.egg-info").mkdir()
    (site / "old-1.0.egg-info" / "PKG-INFO").write_text("Name: old\nVersion: 1.0\n")
    (site / "old-1.0.egg-info" / "installed-files.txt").write_text("../old.so\n")
    (site / "old.so").write_bytes(torch_extension(imports=["_ZN2at4goneEv"]))
    assert verdicts(cli("doctor", "--python", python, "--json")) == {"old": "no"}


def test_one_computers_report_is_anothers_machine_file(cli, python, tmp_path, monkeypatch):
    with monkeypatch.context() as there:
        fake_driver(there, tmp_path, gpus=["12.0"])
        (tmp_path / "there.json").write_text(cli("doctor", "--python", python, "--json").out, "utf-16")
    wheel = make_wheel(tmp_path, libraries={"a.so": torch_extension()})
    done = cli("doctor", wheel, "--machine", tmp_path / "there.json")
    assert "torch 2.7.0+cu128, driver for CUDA 12.8, Card 0 (12.0)" in done.out
    assert f"jit     {wheel.name}" in done.out
    assert "not checked: torch's symbols" in done.out


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"gpus": ["6.1"]}, 3, "has no code for GTX 10"),
        ({"cuda": "11.8"}, 3, "needs a driver for CUDA 12.0"),
        ({"fault": "crash"}, 0, "does not work"),
    ],
)
def test_the_machines_own_faults(cli, python, tmp_path, monkeypatch, settings, status, words):
    fake_driver(monkeypatch, tmp_path, **settings)
    done = cli("doctor", "--python", python)
    assert (done.status, words in done.out) == (status, True)


def test_a_manifest(cli, python, tmp_path):
    files = [f"a-1+torch2.7-{THIS_TAG}", f"a-1+torch2.9-{THIS_TAG}", "b-1-py3-none-linux_ppc64le"]
    manifest = {"wheels": [{"file": f"{file}.whl", "sha256": "0" * 64} for file in files]}
    (tmp_path / "manifest.yaml").write_text(json.dumps(manifest))
    done = cli("doctor", tmp_path, "--python", python, "--json")
    report = json.loads(done.out)
    assert (done.status, report["skipped"]) == (0, ["b"])
    assert [each["file"] for each in report["wheels"] if each["chosen"]] == [f"{files[0]}.whl"]

    manifest["unbuilt"] = [
        {"recipe": "c", "platform": THIS_TAG.split("-")[2], "python": "3.12", "cuda": "13.0"}
    ]
    (tmp_path / "manifest.yaml").write_text(json.dumps(manifest))
    done = cli("doctor", tmp_path / "manifest.yaml", "--python", python)
    assert (done.status, "cuwheel build c" in done.out) == (3, True)


def test_bad_usage(cli, tmp_path):
    wheel = make_wheel(tmp_path)
    for words in ([wheel, "--machine", "a", "--python", "b"], [wheel, "other.yaml"], ["no.whl"], ["no.yaml"]):
        assert cli("doctor", *words).status == 2


@pytest.mark.parametrize("pinned", [False, True], ids=["wheels", "manifest"])
def test_each_version_in_a_directory_is_shown(cli, python, dist, pinned):
    good, misfit = dist.add(version="1.0"), dist.add(version="2.0", metadata={"Requires-Python": "<3"})
    if not pinned:
        (dist.directory / "manifest.yaml").unlink()
    done = cli("doctor", dist, "--python", python)
    assert (done.status, f"ok      {good.name}" in done.out, f"no      {misfit.name}" in done.out) == (
        0,
        True,
        True,
    )


def test_a_wheel_that_no_source_has_is_named(cli, python, dist):
    record = {"recipe": "demo", "platform": "linux_x86_64", "python": "3.12", "cuda": "13.0"}
    wheel = dist.add(build=record)
    assert "not published" not in cli("doctor", dist, "--python", python).out
    wheel.unlink()
    shown = cli("doctor", dist, "--python", python).out
    assert f"{wheel.name} is not published" in shown
    assert "cuwheel build demo --python 3.12 --cuda 13.0" in shown
    assert json.loads(cli("doctor", dist, "--python", python, "--json").out)["unpublished"] == [wheel.name]


def test_what_a_later_release_wrote_is_read_and_a_persons_typo_is_not(cli, dist, tmp_path):
    dist.add()
    manifest, machine = dist.directory / "manifest.yaml", tmp_path / "machine.json"
    data = yaml.safe_load(manifest.read_text())
    data["wheels"][0]["facts"] = {"later": [1], "libraries": [{"path": "a.so", "later": 1}]}
    manifest.write_text(json.dumps(data))
    machine.write_text(json.dumps({"machine": {"python": "3.12", "later": 1}}))
    assert cli("doctor", dist, "--machine", machine).status == 0
    machine.write_text(json.dumps({"python": "3.12", "gpu": "8.6"}))
    assert "did you mean 'gpus'" in cli("doctor", dist, "--machine", machine).err
