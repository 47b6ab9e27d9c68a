"""Which Python sync makes an environment with."""

import shutil
import sys

import pytest

from cuwheel.core.errors import TransferError
from cuwheel.core.progress import null_listener
from cuwheel.fetch.connection import Connection
from cuwheel.operations.sync import uv
from tests.support.environments import make_env
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.wheels import make_wheel

OWN = f"3.{sys.version_info.minor}"
OTHER = "3.13" if OWN == "3.12" else "3.12"


@pytest.fixture
def no_pythons(monkeypatch, tmp_path):
    """Neither PATH nor uv has one."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "managed"))


@pytest.fixture
def other_python(tmp_path):
    """A real one, from conda-forge."""
    from cuwheel_builder.recipe.format import load_recipe
    from cuwheel_builder.recipe.targets import Target, this_platform
    from cuwheel_builder.toolchain import conda
    from cuwheel_builder.toolchain.layout import python_in
    from cuwheel_builder.toolchain.locks import layers, read_lock

    target = Target(load_recipe("tridiag"), this_platform(), OTHER, None, "13.0")
    layer = next(layer for layer in layers(target) if layer.role == "python")
    conda.install(read_lock(layer), tmp_path / "python", target.platform)
    return python_in(tmp_path / "python", target)


def test_a_python_that_has_to_be_fetched_is_planned_for_without_it(
    pipeline, no_pythons, package_index, wheels
):
    package_index.add("backport")
    requires = [f"backport; python_version == '{OTHER}'", f"absent; python_version == '{OWN}'"]
    pipeline.write(pure_wheel(wheels, requires=requires), python=OTHER)
    done = pipeline.sync("--dry-run")
    assert (done.python, set(done.did)) == (OTHER, {"demo", "backport"})
    error = pipeline.sync("--offline", status=5)
    assert "--offline" in error.fix


def test_the_wheels_tags_bound_the_python(pipeline, no_pythons, wheels):
    digits = OTHER.replace(".", "")
    pipeline.write(pure_wheel(wheels, tag=f"cp{digits}-none-any"))
    assert pipeline.sync("--dry-run").python == OTHER


@linux_only
def test_real_uv_is_asked_and_its_refusal_is_explained(pipeline, no_pythons, wheels):
    pytest.importorskip("uv")
    pipeline.write(pure_wheel(wheels), python=f">={OTHER}.2,<{OTHER}.99")
    error = pipeline.sync(status=5)
    assert (error.package, "--python" in error.fix) == ("python", True)
    assert "downloads are not allowed" in error.message
    assert not pipeline.env.root.parent.exists()


@linux_only
def test_uv_comes_from_the_package_index_where_there_is_none(
    package_index, no_pythons, monkeypatch, tmp_path
):
    script = f"""#!/bin/sh
    [ "$2" = install ] && echo "$@" > {tmp_path}/installed && exit
    [ -e {tmp_path}/installed ] && echo {sys.executable}
    """
    make_wheel(package_index.directory, "uv", libraries={}, files={"uv-1.0.data/scripts/uv": script})
    monkeypatch.setitem(sys.modules, "uv", None)
    connection = Connection(null_listener)
    assert uv.fetch_python(OWN, ">=3", connection).python == OWN
    assert (
        tmp_path / "installed"
    ).read_text() == f"python install --no-bin --no-registry cpython=={OWN}.*,>=3\n"
    shutil.rmtree(package_index.directory)
    with pytest.raises(TransferError, match="uv"):
        uv.fetch_python(OWN, "", connection)


@linux_only
@pytest.mark.toolchain
def test_another_python_makes_the_environment_anew_and_a_rollback_returns(
    other_python, pipeline, no_pythons, wheels, monkeypatch
):
    env, version = pipeline.env, "import demo, sys; print('%d.%d' % sys.version_info[:2])"
    pipeline.write(pure_wheel(wheels))
    pipeline.sync()
    (env.root / "models").mkdir()
    (env.root / "models/weights").write_text("mine")
    (env.site / "sitecustomize.py").write_text("# mine")
    monkeypatch.setenv("PATH", str(other_python.parent))
    pipeline.write(pure_wheel(wheels), python=OTHER)
    assert "made anew" in pipeline.sync().notes
    assert env.run(version) == OTHER
    assert [path.name for path in env.root.glob("cuwheel-kept/**/*.*") if path.is_file()] == [
        "sitecustomize.py"
    ]
    pipeline.write(pure_wheel(wheels))
    pipeline.sync("--offline")
    assert env.run(version) == OWN
    assert [each.name for each in (env.root / "lib").iterdir()] == [f"python{OWN}"]
    assert (env.root / "models/weights").read_text() == "mine"


@linux_only
def test_an_environment_whose_python_is_gone_is_made_again_from_the_cache(pipeline, package_index):
    package_index.add("image")
    pipeline.write(requirements=["image"])
    pipeline.sync()
    pipeline.env.python.unlink()
    pipeline.env.python.symlink_to(pipeline.directory / "uninstalled")
    for each in pipeline.env.scripts.glob("python3*"):
        each.unlink()
    pipeline.sync("--offline")
    assert pipeline.env.run("import image; print(image.__version__)") == "1.0"


@pytest.mark.parametrize("is_named", [True, False])
def test_a_python_that_it_may_not_choose_has_to_be_allowed(pipeline, wheels, is_named):
    theirs = make_env(pipeline.directory / "other" if is_named else pipeline.env.root)
    pipeline.write(pure_wheel(wheels), python=OTHER)
    error = pipeline.sync(*["--python", theirs.python] * is_named, status=3)
    assert (error.code, theirs.installed()) == ("python-tag", {})


def test_a_python_that_does_not_exist_is_a_fault_of_the_manifest(pipeline):
    pipeline.write(python="2.7", requirements=["image"])
    assert "Correct `python`" in pipeline.sync(status=2).fix


@linux_only
def test_a_uv_that_is_too_old_is_passed_over(package_index, no_pythons, monkeypatch, tmp_path):
    (old := tmp_path / "old/uv").parent.mkdir()
    old.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "uv 0.7.13" || exit 2\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(old.parent))
    monkeypatch.setitem(sys.modules, "uv", None)
    script = f"#!/bin/sh\necho {sys.executable}\n"
    make_wheel(package_index.directory, "uv", libraries={}, files={"uv-1.0.data/scripts/uv": script})
    assert uv.fetch_python(OWN, "", Connection(null_listener)).python == OWN
