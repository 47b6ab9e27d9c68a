import signal

import pytest
from hypothesis import settings

from scripts.bootstrap import TEST_CACHE
from tests.support import network
from tests.support.environments import make_env

_GUARD = network.Guard()

# A shell makes what it starts in the background ignore Ctrl-C, which the tested commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A hook, so that it covers the fixtures of a wider scope too."""
    marks = {mark.name for mark in item.iter_markers()}
    hosts = network.index_hosts() if marks & {"index", "toolchain"} else ()
    _GUARD.allow(hosts + (network.conda_hosts() if "toolchain" in marks else ()))


@pytest.fixture(autouse=True)
def network_attempts():
    """Fail a test that tries any host but loopback and the registries that its marks name."""
    yield _GUARD.attempts
    attempts, _GUARD.attempts = _GUARD.attempts, []
    assert attempts == [], "the test tried to reach the network"


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Keep every test out of the user's cache."""
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(directory))
    return directory


@pytest.fixture(autouse=True)
def channels_file(tmp_path_factory, monkeypatch):
    """Keep every test from the shipped channels, and from the environment and tokens of the user's shell."""
    for name in ("CUWHEEL_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    file = tmp_path_factory.getbasetemp() / "channels.yaml"
    file.write_text("channels: []\n")
    monkeypatch.setenv("CUWHEEL_CHANNELS", str(file))
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:9")
    return file


@pytest.fixture
def cli(capsys):
    """Run the command in this process: `cli("inspect", path)` gives `.status`, `.out` and `.err`."""
    from types import SimpleNamespace

    from cuwheel.cli.main import main

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def env(tmp_path):
    return make_env(tmp_path / "env")


@pytest.fixture(scope="session")
def toolchain():
    """The real CUDA 13.0 toolchain. It is kept between runs, as it takes a while to fetch."""
    from tests.support.toolchain import SharedToolchain

    return SharedToolchain(TEST_CACHE / "cuwheel")
