"""Programs written against a release keep working: flags, exit statuses, JSON keys and the Python API.

These tests follow the user docs. One may change together with an upgrade step in CHANGELOG.md.
"""

import inspect
import json
import re
from pathlib import Path

import pytest

import cuwheel
from tests.support.server import Server

WHEEL = "build/dist/cu130/small-1.0+cu130-cp312-cp312-manylinux_2_28_x86_64.whl"
PROSE = {"message", "fix", "not_checked"}


@pytest.fixture
def here(restore, tmp_path, released, monkeypatch):
    monkeypatch.chdir(tmp_path)
    restore("build")
    restore("upgrade")
    Path("machine.json").write_bytes((released / "machine.json").read_bytes())
    Path("old.yaml").write_text("python: 3.11\nplatform: linux_x86_64\ngpus: [7.5]\ndriver_cuda: 12.4\n")


@pytest.mark.parametrize("release", ["cf9b075", "bc88540"])
def test_commands_and_flags(cli, released, release):
    for command, flags in json.loads((released.with_name(release) / "flags.json").read_bytes()).items():
        shown = cli(command, "--help").out
        for flag, kind in flags.items():
            if kind in ("switch", "value"):
                value = " [A-Z]" if kind == "value" else r"(?: {2}|$)"
                assert re.search(rf"^  (-\w( \S+)?, )?{flag}{value}", shown, re.MULTILINE), (command, flag)
            else:
                for choice in kind:
                    assert cli(command, *[flag] * flag.startswith("--"), choice, "--help").status == 0
    assert cli("--version").out == f"cuwheel {cuwheel.__version__}\n"


def test_exit_statuses(cli, here, env, monkeypatch):
    def install(*words):
        return cli("install", *words, "--python", env.python).status

    assert cli("doctor", "build/dist", "--machine", "machine.json").status == 0
    assert cli("install", "--no-such-flag").status == 2
    assert install("absent.yaml") == 2
    assert cli("doctor", WHEEL, "--machine", "old.yaml").status == 3
    (env.site / "demo").write_text("in the way")
    assert install("upgrade") == 7
    wheel = next(Path("upgrade").glob("*.whl"))
    wheel.write_bytes(wheel.read_bytes()[::-1])
    assert install("upgrade") == 4
    wheel.unlink()
    with Server() as empty:
        assert install("upgrade", "--source", empty.url) == 5


def assert_holds(now, then, where=""):
    """Keys may be added and prose may change. Nothing else may."""
    assert type(now) is type(then), where
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key}"
            if key in PROSE:
                assert type(now[key]) is type(value), f"{where}.{key}"
            else:
                assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert now == then, where


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("doctor", ["doctor", "build/dist", "--machine", "machine.json"]),
        ("doctor-misfit", ["doctor", WHEEL, "--machine", "old.yaml"]),
        ("inspect", ["inspect", WHEEL]),
        ("matrix", ["matrix", "build/small.yaml"]),
    ],
)
def test_json(cli, here, released, name, words):
    then = json.loads((released / f"json/{name}.json").read_bytes())
    assert_holds(json.loads(cli(*words, "--json").out), then)


SHARED_OPTIONS = {"python": None, "sources": (), "dependencies": True, "offline": False, "force": False}
INSTALL_OPTIONS = dict.fromkeys(["dry_run", "reinstall", "bytecode", "break_system_packages"], False)


@pytest.mark.parametrize(
    ("function", "positional", "defaults"),
    [
        ("install_manifest", ["manifest", "names"], {"names": ()} | SHARED_OPTIONS | INSTALL_OPTIONS),
        ("download_manifest", ["manifest", "out", "names"], {"names": (), "machine": None} | SHARED_OPTIONS),
        ("verify_installed", ["python"], {"python": None}),
    ],
)
def test_signatures(function, positional, defaults):
    parameters = inspect.signature(getattr(cuwheel, function)).parameters
    assert list(parameters)[: len(positional)] == positional
    assert {parameters[name].kind.name for name in positional} == {"POSITIONAL_OR_KEYWORD"}
    assert {name: parameters[name].default for name in defaults} == defaults
    assert {name for name, each in parameters.items() if each.default is each.empty} <= set(positional)


def test_errors():
    codes = {"InputError": 2, "MisfitError": 3, "IntegrityError": 4, "TransferError": 5}
    for name, code in (codes | {"UnchangeableError": 7}).items():
        error = getattr(cuwheel, name)("what", "how")
        assert isinstance(error, cuwheel.CuwheelError)
        assert (error.exit_code, error.message, error.fix) == (code, "what", "how")


def test_the_results_of_an_upgrade(here, restore, env):
    restore("installed", env.site)
    heard = []
    with Server(Path("upgrade")) as server:
        outcome = cuwheel.install_manifest(server.url, ["demo"], python=env.python, listener=heard.append)
    (step,) = outcome.steps
    assert (type(outcome), type(step)) == (cuwheel.Outcome, cuwheel.Step)
    assert (outcome.changed, outcome.place) == (True, env.python)
    assert (outcome.skipped, outcome.warnings, outcome.unresolved) == ((), (), ())
    assert (step.action, step.previous, step.pinned, step.non_commercial) == ("replaced", "1.0", True, False)
    assert (step.wheel.name, str(step.wheel.version), step.wheel.license) == ("demo", "2.0", None)
    assert f"{step.wheel.sha256}  {step.wheel.file}\n" == Path("upgrade/SHA256SUMS.txt").read_text()
    assert (step.verdict.level, step.verdict.problems, step.verdict.warnings) == ("ok", (), ())
    assert all(isinstance(gap, str) for gap in step.verdict.unchecked)
    size = Path("upgrade", step.wheel.file).stat().st_size
    assert cuwheel.Progress("download", step.wheel.file, size, size) in heard
    assert {progress.step for progress in heard} == {"download", "unpack"}

    (env.site / "demo/__init__.py").unlink()
    demo, _ = cuwheel.verify_installed(env.python)
    assert (demo.name, demo.version, demo.pinned, demo.files) == ("demo", "2.0", True, 8)
    assert [tuple(pair) for pair in demo.damage] == [(env.site / "demo/__init__.py", "missing")]


def test_the_results_of_a_download(here):
    outcome = cuwheel.download_manifest("build/dist", "out", machine="machine.json", dependencies=False)
    (step,) = outcome.steps
    assert (outcome.place, step.action, step.verdict.level) == (Path("out"), "downloaded", "jit")
    assert (step.non_commercial, step.wheel.license) == (True, "CC-BY-NC-4.0")
