"""The release workflow's rights, and its script. tests/project/test_distribution.py runs its commands."""

import pytest

from scripts.prepare_release import VERSION_FILE, prepare, with_absolute_links
from tests.support.actions import load_workflow
from tests.support.recipes import write_files

URL = "https://git.example/maker/cuwheel"
FILES = {
    VERSION_FILE: '__version__ = "1.2.0"\n',
    "README.md": "[Manual](docs/a.md)\n",
    "pyproject.toml": '[project]\nname = "cuwheel"\n',
    "docs/a.md": "",
    "docs/a.png": "",
}


@pytest.fixture
def root(tmp_path):
    write_files(tmp_path, FILES)
    return tmp_path


def test_only_a_job_that_runs_nothing_of_the_project_can_publish():
    workflow = load_workflow("release.yml")
    build, publish = workflow["jobs"].values()

    assert workflow[True] == {"push": {"tags": ["v*"]}}  # YAML reads the key `on` as true.
    assert (build["permissions"], build.get("environment")) == ({"contents": "read"}, None)
    assert (publish["permissions"], publish["environment"]) == ({"id-token": "write"}, "pypi")
    assert publish["needs"] == "build"
    assert [step["uses"].partition("@")[0] for step in publish["steps"]] == [
        "actions/download-artifact",
        "pypa/gh-action-pypi-publish",
    ]
    assert "secrets." not in str(workflow)


@pytest.mark.parametrize("tag", ["v1.2.1", "v1.2", "v1.2.0rc1", "1.2.0"])
def test_a_tag_that_is_not_the_version_is_refused(root, tag):
    with pytest.raises(SystemExit, match=f"The tag is {tag}, but the package's version is 1.2.0"):
        prepare(root, tag, URL)

    assert (root / "README.md").read_text() == FILES["README.md"]


def test_preparing_twice_changes_nothing_more(root):
    prepare(root, "v1.2.0", URL)
    prepare(root, "v1.2.0", URL)

    assert (root / "README.md").read_text() == f"[Manual]({URL}/blob/v1.2.0/docs/a.md)\n"
    assert (root / "pyproject.toml").read_text().count(f'Source = "{URL}"') == 1


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("[a](docs/a.md#part)", f"[a]({URL}/blob/v1/docs/a.md#part)"),
        ('[a](./docs/a.md "Title")', f'[a]({URL}/blob/v1/docs/a.md "Title")'),
        ("[a]: docs/a.md", f"[a]: {URL}/blob/v1/docs/a.md"),
        ("![a](docs/a.png)", f"![a]({URL}/raw/v1/docs/a.png)"),
        ("[a](#part)", None),
        ("[a](https://other.example/docs/a.md)", None),
        ("`table[key](argument)`", None),
    ],
)
def test_only_links_to_the_repositorys_files_change(root, written, expected):
    assert with_absolute_links(written, root, URL, "v1") == (expected or written)
