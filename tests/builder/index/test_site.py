from pathlib import Path

import pytest

from cuwheel.manifest.directory import record_wheels
from cuwheel_builder.index import site
from tests.support.dists import add_wheel
from tests.support.hub import REPO


@pytest.fixture(autouse=True)
def wheel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return add_wheel(Path("dist"))


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_a_site_loses_its_old_pages_and_keeps_what_was_added(cli):
    cli("index", "dist")
    Path("site/.git/refs").mkdir(parents=True)
    for name in ("CNAME", ".git/HEAD", "wheels/mine-1.0-py3-none-any.whl", ".git/index.html"):
        Path("site", name).write_text("mine")
    first = everything()
    other = add_wheel(Path("dist"), "other")
    assert (cli("index", "dist").status, list(Path("site").rglob("other*")) != []) == (0, True)
    Path("dist", other).unlink()
    record_wheels(Path("dist"), [])

    assert cli("index", "dist").status == 0
    assert {path: data for path, data in everything().items() if data} == {
        path: data for path, data in first.items() if data
    }
    assert (Path("site/.git/refs").is_dir(), list(Path("site").rglob("other*"))) == (True, [])


def test_ctrl_c_leaves_the_old_site(cli, monkeypatch):
    cli("index", "dist")
    before = everything()

    def interrupt(catalog):
        raise KeyboardInterrupt

    monkeypatch.setattr(site, "picker_pages", interrupt)

    assert cli("index", "dist").status == 130
    assert everything() == before


@pytest.mark.parametrize(
    "words",
    ["dist --out .", "dist --out dist", "dist --out dist/site", "dist --out notes", "site/wheels --out site"],
)
def test_a_directory_with_something_to_lose_is_not_replaced(cli, words):
    cli("index", "dist")
    Path("notes").write_text("mine")
    before = everything()

    assert cli("index", *words.split()).status == 2
    assert everything() == before


def test_a_wheel_that_is_not_as_pinned_is_not_offered(cli, wheel):
    Path("dist", wheel).write_bytes(b"other")

    assert cli("index", "dist").status == 4
    assert not Path("site").exists()


def test_a_dataset_that_is_missing_or_empty_is_named(hub, cli):
    assert cli("index", f"hf://datasets/{REPO}").status == 5
    hub.commit({})
    assert "lists no wheel" in cli("index", f"hf://datasets/{REPO}").err
    assert cli("index", "hf://datasets/").status == 2
