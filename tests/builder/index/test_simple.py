"""The package indexes, read by real installers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from pypi_simple import PyPISimple

from cuwheel.core.files import sha256_of
from tests.support.dists import add_wheel
from tests.support.environments import make_env
from tests.support.hub import REPO

pytestmark = pytest.mark.integration

INSTALLERS = {
    "pip": lambda python: [
        sys.executable,
        "-m",
        "pip",
        "--isolated",
        "--python",
        python,
        "install",
        "--no-cache-dir",
    ],
    "uv": lambda python: [
        uv.find_uv_bin(),
        "pip",
        "install",
        "--no-config",
        "--no-cache",
        "--python",
        python,
    ],
}


def install(tool, env, index, name):
    unconfigured = {key: value for key, value in os.environ.items() if not key.startswith(("PIP_", "UV_"))}
    unconfigured |= {"PIP_CONFIG_FILE": os.devnull}
    command = [*INSTALLERS[tool](env.python), "--disable-pip-version-check", "--index-url", index, name]
    return subprocess.run(command, env=unconfigured, capture_output=True, text=True)


@pytest.fixture
def published(hub, cli):
    dist = Path("dist")
    file = add_wheel(dist, "my_ext", torch="2.7.0", metadata={"Requires-Python": ">=3.10,<4"})
    add_wheel(dist, "my_ext", torch="2.11.0", cuda="13.0")
    assert cli("publish", dist, "--repo", REPO, "--create").status == 0
    assert cli("index", f"hf://datasets/{REPO}", "--out", "site").status == 0
    return file


@pytest.mark.parametrize("form", ["", "/json"], ids=["html", "json"])
@pytest.mark.parametrize("tool", INSTALLERS)
def test_an_installer_gets_the_wheel_of_its_index_from_the_dataset(
    hub, published, host, tmp_path, tool, form
):
    env = make_env(tmp_path / "env")
    hub.log.clear()

    done = install(tool, env, f"{host}{form}/site/cu128-torch2.7/", "my-ext")

    assert done.returncode == 0, done.stderr
    assert env.installed() == {"my_ext": "1.0+cu128torch2.7"}
    assert hub.statuses(r"\.whl\.metadata$") == [200]
    assert not list(Path("site").rglob("*.whl"))


@pytest.mark.parametrize("tool", INSTALLERS)
def test_an_installer_refuses_other_bytes(hub, published, host, tmp_path, tool):
    add_wheel(Path("other"), "my_ext", torch="2.7.0", files={"my_ext/added.py": ""})
    hub.commit({published: Path("other", published).read_bytes()})
    env = make_env(tmp_path / "env")

    done = install(tool, env, f"{host}/json/site/cu128-torch2.7/", "my-ext")

    assert done.returncode != 0
    assert not env.installed()


def test_both_forms_say_the_same(hub, published, host):
    def files(form):
        with PyPISimple(f"{host}{form}/site/cu128-torch2.7/") as index:
            assert index.get_index_page().projects == ["my-ext"]
            (file,) = index.get_project_page("My_Ext").packages
            assert "Name: my_ext" in index.get_package_metadata(file, verify=True)
            return file.filename, file.url, file.digests, file.requires_python, file.metadata_digests

    assert files("") == files("/json")
    assert files("")[2:4] == ({"sha256": sha256_of(Path("dist", published))}, "<4,>=3.10")


def test_a_revision_is_kept_in_the_links(hub, cli, published):
    commit = hub.head().id
    hub.commit({published: None})

    assert cli("index", f"hf://datasets/{REPO}@{commit}").status == 0
    assert f"/resolve/{commit}/cu128-torch2.7/" in Path("site/cu128-torch2.7/my-ext/index.html").read_text()


def test_no_metadata_is_promised_that_the_dataset_lacks(hub, cli, published):
    hub.commit({f"{published}.metadata": None})

    assert cli("index", f"hf://datasets/{REPO}").status == 0
    assert "metadata" not in Path("site/cu128-torch2.7/my-ext/index.html").read_text()


def test_the_site_of_a_directory_stands_alone(cli, host, tmp_path):
    add_wheel(tmp_path / "dist")
    assert cli("index", tmp_path / "dist", "--out", tmp_path / "site").status == 0
    (tmp_path / "dist").rename(tmp_path / "gone")
    env = make_env(tmp_path / "env")

    assert install("uv", env, f"{host}/site/cu128/", "demo").returncode == 0
    assert env.installed() == {"demo": "1.0+cu128"}
