import pytest
from hypothesis import settings

from cuwheel.folders import cache_dir

_USERS_CACHE = cache_dir()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Keep every test out of the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(folder))
    return folder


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


@pytest.fixture(scope="session")
def toolchain():
    """The real CUDA 13.0 toolchain. It is kept in the user's cache, as it takes a while to fetch."""
    from tests.support.toolchain import SharedToolchain

    return SharedToolchain(_USERS_CACHE)
