import pytest

from tests.support.syncing import Pipeline, PyTorchIndex


@pytest.fixture
def pipeline(tmp_path, cli, package_index, monkeypatch):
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
