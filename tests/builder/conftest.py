import pytest


@pytest.fixture(scope="session")
def _compile_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("ccache")


@pytest.fixture
def build(cli, cache, toolchain, tmp_path):
    """`cuwheel build` into tmp_path/dist, with real compilers and an empty compile cache."""
    toolchain.share(cache)
    return lambda *words: cli("build", *words, "--out", tmp_path / "dist")


@pytest.fixture
def quick_build(build, cache, _compile_cache):
    """The same with a compile cache that tests share, for those that do not count units."""
    (cache / "build/ccache").symlink_to(_compile_cache)
    return build
