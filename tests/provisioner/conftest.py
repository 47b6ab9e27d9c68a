import io
import json
import os
import sys
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import pytest

from cuwheel.environment.interpreter import read_interpreter
from cuwheel.fetch import client, partial
from cuwheel.machine.driver import Driver
from tests.support.channels import variables_for
from tests.support.origins import LabelledIndex
from tests.support.pipelines import Dist, PackageIndex
from tests.support.server import Server
from tests.support.syncing import Pipeline, PyTorchIndex


@pytest.fixture
def dist(tmp_path):
    return Dist(tmp_path / "dist")


@pytest.fixture
def install(cli, env, monkeypatch):
    """`cuwheel install` into `env`, which must end with `status`. This machine's GPU has no say."""
    monkeypatch.setattr("cuwheel.operations.api.probing_driver", lambda: nullcontext(Driver))

    def run(*words, status=0):
        result = cli("install", *words, "--python", env.python)
        assert result.status == status, result.out + result.err
        return result

    return run


@pytest.fixture
def probed_once(env, monkeypatch):
    """The same answers about `env` each time, and two processes fewer for each of a thousand installs."""
    interpreter = read_interpreter(env.python)
    monkeypatch.setattr("cuwheel.operations.api.read_interpreter", lambda *_, **__: interpreter)
    monkeypatch.setattr("cuwheel.operations.api.probing_driver", lambda: nullcontext(Driver))


@pytest.fixture
def loopback_only(monkeypatch, tmp_path):
    """No setting of this machine may lead a request elsewhere, or lend it a token."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING_FACE_", "PIP_", "UV_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")


@pytest.fixture
def server(dist, loopback_only, monkeypatch):
    """Serves `dist`. Pauses and pieces are scaled down, so that small files meet what large ones do."""
    monkeypatch.setattr(client, "FIRST_PAUSES", (0, 0))
    monkeypatch.setattr(client, "LATER_PAUSES", (0, 0, 0))
    monkeypatch.setattr(partial, "SMALLEST_PIECE", 256 << 10)
    with Server(dist.directory) as running:
        yield running


@pytest.fixture
def mirror(server):
    with Server() as running:
        yield running


@pytest.fixture
def package_index(tmp_path, loopback_only, monkeypatch):
    """The only index that pip knows."""
    with PackageIndex(tmp_path / "index") as running:
        monkeypatch.setenv("PIP_INDEX_URL", f"{running.url}/simple")
        monkeypatch.setenv("PIP_RETRIES", "0")
        monkeypatch.delenv("PIP_NO_INDEX", raising=False)
        yield running


@pytest.fixture
def publish(loopback_only, monkeypatch):
    """`publish(Kind)` starts a stand-in for a channel. There is no package index unless a test adds one."""
    monkeypatch.setattr(client, "FIRST_PAUSES", (0, 0))
    if "PIP_INDEX_URL" not in os.environ:
        monkeypatch.setenv("PIP_NO_INDEX", "1")
    with ExitStack() as running:

        def start(kind, *wheels, **settings):
            publisher = running.enter_context(kind())
            vars(publisher).update(settings)
            for name, value in variables_for(publisher).items():
                monkeypatch.setenv(name, value)
            for wheel in wheels:
                publisher.add(wheel)
            return publisher

        yield start


@pytest.fixture
def channels(channels_file):
    """Write the channels file."""
    return lambda *entries, **more: channels_file.write_text(json.dumps({"channels": entries, **more}))


@pytest.fixture
def search(cli, tmp_path):
    """`cuwheel search --json` for a described machine, which must end with `status`."""

    def run(*words, status=0, **machine):
        machine = {"python": "3.12", "platform": "linux_x86_64", "torch": "2.8.0+cu128"} | machine
        (tmp_path / "machine.json").write_text(json.dumps(machine))
        result = cli("search", *words, "--json", "--machine", tmp_path / "machine.json")
        assert result.status == status, result.out + result.err
        report = json.loads(result.out)
        errors = [each["error"] for each in report["channels"] if each["error"]]
        return SimpleNamespace(**report, files=[each["file"] for each in report["wheels"]], errors=errors)

    return run


@pytest.fixture
def terminal(cli, monkeypatch):
    """`terminal("y\\n")` makes the command in this process find a terminal, on which that is typed."""

    def type_in(answers):
        monkeypatch.setenv("TERM", "dumb")
        monkeypatch.setattr(
            sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=io.StringIO(answers).readline)
        )
        monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)

    return type_in


@pytest.fixture
def pipeline(tmp_path, cli, monkeypatch, request):
    request.getfixturevalue("public" if "public" in request.fixturenames else "package_index")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    return Pipeline(tmp_path, cli)


@pytest.fixture
def pytorch(package_index, publish, channels):
    index = publish(PyTorchIndex)
    channels(index.entry("pytorch", packages=["torch", "torchvision"]))
    return index


@pytest.fixture
def wheels(tmp_path):
    return tmp_path / "wheels"


@pytest.fixture
def public(publish, tmp_path, monkeypatch):
    """The package index."""
    index = publish(LabelledIndex, label="public", wheels=tmp_path / "public")
    monkeypatch.delenv("PIP_NO_INDEX", raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", index.source)
    return index


@pytest.fixture
def private(publish, public, tmp_path):
    return publish(LabelledIndex, label="private", wheels=tmp_path / "private")
