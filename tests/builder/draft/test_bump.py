import pytest

from cuwheel_builder.recipe.format import load_recipe
from tests.support.recipes import make_recipe
from tests.support.repositories import commit, git

RECIPE = """# Ours, since 1.0.
format: 1
name: demo
version: "{version}"  # keep this comment
source: {{sdist: demo, sha256: {sha256}}}
arch: 8.6+PTX
targets: [{{platform: linux_x86_64, python: 3.12, cuda: 13.0}}]
build:
  number: {number}
  requires: [demo-core=={version}, other>=1.0]
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_values_change(cli, sdists, tmp_path, newline):
    hashes = {version: sdists("demo", version, {}) for version in ("1.0", "1.1", "1.2")}
    file = tmp_path / "demo.yaml"
    file.write_text(RECIPE.format(version="1.0", sha256=hashes["1.0"], number=3), newline=newline)
    for words, version in ((["1.1"], "1.1"), ([], "1.2")):
        assert cli("bump", file, *words).status == 0
        expected = RECIPE.format(version=version, sha256=hashes[version], number=0)
        assert file.read_bytes().decode() == expected.replace("\n", newline)
    assert "already" in cli("bump", file).out
    assert (cli("bump", file, "9").status, load_recipe(str(file)).version) == (2, "1.2")


def test_a_git_source_moves_to_the_versions_tag(cli, tmp_path):
    old, new = (commit(tmp_path / "upstream", {"setup.py": text}) for text in "ab")
    git(tmp_path / "upstream", "tag", "v2.0")
    file = make_recipe(tmp_path, source={"git": "upstream", "commit": old})
    assert "--revision" in cli("bump", file, "3.0").err
    assert cli("bump", file, "2.0").status == 0
    recipe = load_recipe(str(file))
    assert (recipe.version, recipe.source.commit) == ("2.0", new)
