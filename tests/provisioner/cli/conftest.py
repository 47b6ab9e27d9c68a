import pytest

from tests.support.installed import torch_wheels, unpack


@pytest.fixture
def index(package_index, env):
    """The package index's directory. The environment has its torch."""
    unpack(env, *torch_wheels(package_index.directory))
    return package_index.directory
