import pytest


@pytest.fixture(autouse=True)
def built(tmp_path, monkeypatch):
    """Call it for the names of the projects whose build has run."""
    (log := tmp_path / "built.log").touch()
    monkeypatch.setenv("BUILT_LOG", str(log))
    return lambda: log.read_text().split()
