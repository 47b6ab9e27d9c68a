"""`install` and `sync` of sources with CUDA code, which they order from the builder."""

import subprocess

import pytest

from cuwheel.cli.main import main
from tests.support.environments import Env, output_of
from tests.support.installed import imports
from tests.support.recipes import MODULE, REQUIRING, kernel, make_recipe, write_files
from tests.support.repositories import commit, git
from tests.support.server import Server
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.toolchain


@pytest.fixture
def sync(cache, toolchain, tmp_path, capfd, monkeypatch):
    """Return all that it printed, the builder's progress too."""
    toolchain.share(cache)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    (machine := tmp_path / "machine.yaml").write_text("gpus: [8.6]\ndriver_cuda: 13.0")

    def run(repository, status=0):
        words = ["sync", repository, "--python", toolchain.provided.bare_python, "--machine", machine]
        found, printed = main(list(map(str, words))), "".join(capfd.readouterr())
        assert found == status, printed
        return printed

    return run


@pytest.fixture
def on_a_gpu(env, quick_build, tmp_path):
    (tmp_path / "gpu.yaml").write_text("{gpus: [8.6], driver_cuda: 13.0}")
    return "--python", env.root, "--machine", tmp_path / "gpu.yaml", "--no-index"


@pytest.fixture
def install(cli, on_a_gpu, tmp_path):
    return lambda *words: cli("install", tmp_path / "source", *words, *on_a_gpu)


def test_a_repository_whose_own_package_is_the_extension(sync, tmp_path):
    make_recipe(tmp_path, {"two.cu": kernel("two"), "small/__init__.py": "from small import _native\nV = 1"})
    repository = tmp_path / "source"
    python = Env(repository / ".venv").python

    def value():
        return subprocess.check_output(
            [python, "-Bc", "import small; print(small.V)"], cwd=repository
        ).strip()

    sync(repository)
    assert value() == b"1"
    write_files(repository, {"small/__init__.py": "from small import _native\nV = 2"})
    assert value() == b"2"
    assert "Nothing to do" in sync(repository)

    write_files(repository, {"two.cu": "wrong"})
    assert "two.cu(1): error" in sync(repository, status=6)
    assert value() == b"2"

    write_files(repository, {"two.cu": kernel("other")})
    printed = sync(repository)
    assert [f"{unit} (cached)" in printed for unit in ("one.cu", "module.cpp", "two.cu")] == [
        True,
        True,
        False,
    ]
    (library,) = repository.glob(".venv/lib/*/site-packages/small/*.so")
    assert b"run_other" in library.read_bytes()


def test_a_submodule_that_no_file_names(sync, tmp_path):
    make_recipe(tmp_path)
    commit(tmp_path / "source", {})
    commit(repository := tmp_path / "repository", {"train.py": ""})
    git(repository, "submodule", "add", tmp_path / "source", "third_party/ops")
    assert "Found the extension in third_party/ops." in sync(repository)
    output_of(Env(repository / ".venv").python, "-I", "-c", "import small._native")
    assert git(repository / "third_party/ops", "status", "--short") == ""


def test_an_install_and_a_repair_use_the_network_only_when_allowed(install, cli, on_a_gpu, env, tmp_path):
    with Server() as server:
        server.files["one.cu"] = kernel("one").encode()
        fetch = f"import urllib.request as r; r.urlretrieve('{server.url}/one.cu', 'one.cu')"
        make_recipe(tmp_path, {"prepare.py": fetch, "one.cu": ""})
        refused = install()
        assert (refused.status, "add --allow-network" in refused.err, server.requests) == (6, True, [])
        assert install("--allow-network").status == 0
        assert set(env.installed()) == {"small"}
        next(env.site.glob("small/_native*")).unlink()
        (tmp_path / "source/module.cpp").write_text(f"{MODULE}// edited, so that no cached wheel will do")
        refused = cli("doctor", "--fix", "--yes", *on_a_gpu)
        assert (refused.status, "add --allow-network" in refused.out) == (3, True), refused.out
        assert cli("doctor", "--fix", "--yes", "--allow-network", *on_a_gpu).status == 0
    assert imports(env, "small._native")


def test_an_install_follows_what_a_cuda_source_requires_by_url(install, env, tmp_path):
    helper = make_wheel(tmp_path, "helper", libraries={})
    make_recipe(tmp_path, {"setup.cfg": REQUIRING.format(f"helper @ {helper.as_uri()}")})
    result = install()
    assert result.status == 0, result.err
    assert set(env.installed()) == {"small", "helper"}


def test_an_install_takes_a_fork_that_lacks_the_licence_text_of_its_shipped_recipe(install, env, tmp_path):
    make_recipe(tmp_path, {"LICENSE": None, "tridiag/__init__.py": ""})
    setup = tmp_path / "source/setup.py"
    setup.write_text(setup.read_text().replace("small", "tridiag"))
    result = install("--no-deps")
    assert result.status == 0, result.err
    assert "License-Expression: MIT" in next(env.site.glob("tridiag-*/METADATA")).read_text()


def test_an_install_is_told_how_to_go_on_without_a_recipe(install, env, tmp_path):
    make_recipe(tmp_path, {"prepare.py": "import six", "one.cu": f"#include <other.h>\n{kernel('one')}"})
    assert "has six to `requires` under [build-system]" in install().err
    (tmp_path / "source/pyproject.toml").write_text('[build-system]\nrequires = ["setuptools", "six"]')
    assert "--build-env CPATH=DIRECTORY" in install().err
    write_files(tmp_path / "include", {"other.h": ""})
    result = install("--build-env", f"CPATH={tmp_path / 'include'}")
    assert (result.status, set(env.installed())) == (0, {"small"}), result.err


def test_only_an_install_lets_setup_py_ask_git(install, quick_build, env, tmp_path):
    recipe, source = make_recipe(tmp_path), tmp_path / "source"
    asked = "subprocess.check_output(['git', 'describe', '--tags', '--abbrev=0'], text=True).strip()"
    commit(source, {"setup.py": (source / "setup.py").read_text().replace('"1.0"', asked)})
    for version in ("1.0", "1.1"):
        commit(source, {"one.cu": f"{kernel('one')}// {version}"})
        git(source, "tag", version)
        result = install()
        assert (result.status, env.installed()) == (0, {"small": f"{version}+cu130"}), result.err
    result = quick_build(recipe)
    assert (result.status, "The build asks git" in result.err) == (6, True), result.err


def test_an_editable_finds_what_its_build_made_beside_its_python_files(cli, on_a_gpu, env, tmp_path):
    generate = "os.makedirs('small/made'); open('small/made/table.h', 'w').write('42')"
    beside = "import pathlib; HERE = pathlib.Path(__file__).parent"
    make_recipe(tmp_path, {"prepare.py": generate, "small/__init__.py": beside})
    setup = tmp_path / "source/setup.py"
    setup.write_text(setup.read_text().replace('["*.so"]', '["made/*"]'))
    for said in ("installed", "Nothing to do"):
        result = cli("install", "-e", setup.parent, *on_a_gpu)
        assert (result.status, said in result.out) == (0, True), result.err
        assert env.run("from small import HERE; print((HERE / 'made/table.h').read_text())").strip() == "42"
    assert len(list(setup.parent.glob("small/_native*"))) == 1
