import json
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from cuwheel.core.errors import BuildError, TransferError
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from cuwheel_builder.toolchain import conda, wheels
from cuwheel_builder.toolchain.install import require_accepted_gcc
from cuwheel_builder.toolchain.locks import layers, read_lock
from tests.support.recipes import WHEEL, make_recipe

pytestmark = [pytest.mark.toolchain, pytest.mark.index]

NOBODY = 65534


def test_an_unlocked_requirement_warns_and_is_recorded_until_it_is_locked(quick_build, cli, tmp_path):
    recipe = make_recipe(tmp_path, {"prepare.py": "import six"}, build={"requires": ["six==1.17.0"]})
    assert "for-small-cu130-cp312 has no lock" in quick_build(recipe).err
    with zipfile.ZipFile(tmp_path / "dist" / WHEEL) as archive:
        used = json.loads(archive.read("small-1.0+cu130.dist-info/cuwheel-resolved.json"))
    assert list(used["recipe"]) == ["six-1.17.0-py2.py3-none-any.whl"]

    assert cli("lock", recipe).out == f"wrote {tmp_path}/locks/linux_x86_64/for-small-cu130-cp312.yaml\n"
    assert read_lock(layers(all_targets(load_recipe(str(recipe)))[0])[-1]) == used["recipe"]
    assert cli("lock", recipe).out == "Everything is locked already.\n"


def test_nothing_is_substituted_for_a_locked_file(toolchain, tmp_path):
    chain = toolchain.provided
    small = next(name for name in chain.files["compilers"] if "/xxhash-" in name)
    with pytest.raises(TransferError, match=r"(?i)hash|sha256"):
        conda.install({small: "1" * 64}, tmp_path / "prefix", "linux_x86_64")
    with pytest.raises(TransferError, match="Hash mismatch"):
        wheels.create_environment(
            tmp_path / "env", chain.bare_python, {"six-1.17.0-py3-none-any.whl": "1" * 64}, chain.target
        )


def test_a_gcc_that_is_too_new_is_refused_naming_both(toolchain):
    chain = toolchain.provided
    files = {"compilers": {"linux-64/gxx_impl_linux-64-15.1.0-h0_1.conda": ""}}
    with pytest.raises(BuildError, match=r"gcc 15\.1\.0 is too new for the nvcc of CUDA 12\.8"):
        require_accepted_gcc(replace(chain, files=files, target=replace(chain.target, cuda="12.8")))


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(prefix="a user ") as directory:
        Path(directory).chmod(0o777)
        yield Path(directory)


def test_an_ordinary_user_from_nothing_in_a_path_with_a_space(quick_build, toolchain, home, tmp_path):
    """The toolchain too lies in that path, and the wheel is the one that anybody else gets."""
    env = {**os.environ, "HOME": str(home), "CUWHEEL_CACHE_DIR": str(home / "my cache")}
    run, python = {"cwd": home, "env": env, "capture_output": True, "text": True}, sys.executable
    if os.geteuid() == 0:
        # Root's own Python may lie in a closed home directory.
        same = replace(toolchain.provided.target, python=f"3.{sys.version_info.minor}")
        conda.install(read_lock(layers(same)[1]), home / "python", same.platform)
        python = home / "python/bin/python"
        env["PYTHONPATH"] = os.pathsep.join(
            path for path in sys.path if not path.startswith(sys.base_prefix + "/")
        )
        run |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        if subprocess.run([python, "-m", "cuwheel", "--version"], **run).returncode:
            pytest.skip("this checkout is closed to other users")
    done = subprocess.run([python, "-m", "cuwheel", "build", make_recipe(home)], **run)
    assert done.returncode == 0, done.stderr
    assert quick_build(make_recipe(tmp_path)).status == 0
    assert (home / "dist" / WHEEL).read_bytes() == (tmp_path / "dist" / WHEEL).read_bytes()
