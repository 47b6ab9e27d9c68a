"""The manual keeps up with the product."""

import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from cuwheel.cli.main import COMMANDS, parser_for
from cuwheel.core.version import __version__
from cuwheel.documents import tree
from cuwheel.machine.schema import MACHINE
from cuwheel.manifest.schema import MANIFEST
from cuwheel.sources.channel_file import CHANNELS
from cuwheel_builder.recipe.format import RECIPE
from tests.support.manual import blocks_in, commands_in, shell_lines
from tests.support.pipelines import pure_wheel, write_manifest
from tests.support.recipes import recipe_data

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

sys.path.insert(0, str(ROOT / "scripts"))


def anchors_of(page):
    tokens = MarkdownIt().parse(page.read_text())
    headings = (inline.content for token, inline in pairwise(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse(page):
    text = page.read_text()
    for words in commands_in(text):
        assert parser_for(words[0]).parse_args(words).run
    for language, block in (each for each in blocks_in(text) if each[0]):
        script = "\n".join(shell_lines(language, block))
        assert subprocess.run(["sh", "-n"], input=script, text=True).returncode == 0
    # One in running text may leave arguments out, but its flags exist.
    for command, rest in re.findall(rf"`cuwheel ({'|'.join(COMMANDS)})\b([^`]*)`", text):
        known = parser_for(command)._subparsers._group_actions[0].choices[command]._option_string_actions
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", rest.partition(" -- ")[0])) <= known.keys(), rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
    modules = (f"{name.replace('.', '/')}.py" for name in re.findall(r"python -m (\w+\.\w+)", text))
    scripts = [*re.findall(r"(?:scripts|benchmarks)/\w+\.py", text), *modules]
    assert [script for script in scripts if not (ROOT / script).exists()] == []


def test_each_yaml_example_is_read_by_cuwheel():
    schemas = {"targets": RECIPE, "channels": CHANNELS, "gpus": MACHINE}
    blocks = [
        block for page in PAGES for language, block in blocks_in(page.read_text()) if language == "yaml"
    ]
    assert len(blocks) > 5
    for block in blocks:
        schema = next((schemas[key] for key in yaml.safe_load(block) if key in schemas), MANIFEST)
        assert schema.load(tree.parse(block.replace("THE_64_DIGITS", "0" * 64), "example"), "example")


def test_each_inline_part_of_a_recipe_is_read_by_cuwheel():
    page = (
        (ROOT / "docs/recipes.md").read_text().replace("HASH", "a" * 64).replace("URL", "https://a.example/b")
    )
    parts = list(map(yaml.safe_load, re.findall(r"`((?:\w+: )?\{\w+: [^`]*)`", page)))
    assert len(parts) > 10
    for part in parts:
        recipe = recipe_data(**({"targets": [part]} if "platform" in part else part))
        recipe["source"] = {"path": "."} | recipe["source"]
        assert RECIPE.load(tree.parse(json.dumps(recipe), "example"), "example")


def test_no_example_is_left_without_a_test():
    """Shell and YAML are parsed on every page. The tests here, of `run` and of `build` run the others."""
    parsed = ("", "sh", "console", "dockerfile", "yaml")
    blocks = [(page.stem, language) for page in PAGES for language, _ in blocks_in(page.read_text())]
    assert [block for block in blocks if block[1] not in parsed] == [
        ("api", "python"),
        ("how-to", "python"),
        *(("tutorial", language) for language in ("cuda", "python", "text")),
    ]


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    (code,) = (
        block for language, block in blocks_in((ROOT / "docs/api.md").read_text()) if language == "python"
    )
    monkeypatch.chdir(tmp_path)
    write_manifest(tmp_path / "pipeline.yaml", [pure_wheel(tmp_path)], ["."])
    exec(code, {})
    assert f"Start the pipeline with {tmp_path / 'envs/pipeline'}" in capsys.readouterr().out


def test_what_was_not_run_is_in_one_place():
    others = [page for page in PAGES[1:] if page.name != "status.md"]
    assert [
        page.name for page in others if re.search(r"(?i)(?<!will )not (been )?run", page.read_text())
    ] == []


def test_the_readme_shows_commands_and_lists_every_page():
    readme = PAGES[0].read_text()
    first_screen = "\n".join(readme.splitlines()[:40])
    assert [words[0] for words in commands_in(first_screen)] == ["sync", "install", "build", "publish", "pin"]
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_parse(cli, command):
    examples = cli(command, "--help").out.partition("example:\n")[2]
    parsed = [parser_for(command).parse_args(words) for words in commands_in(f"```\n{examples}```")]
    assert parsed


def test_the_changelog_begins_with_this_version():
    sections = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert next(section for section in sections if section != "Unreleased") == __version__


def test_generated_files_are_current():
    import write_commands
    import write_schemas
    import write_status

    stale = [path.name for path, text in write_schemas.files() if path.read_text() != text]
    assert stale == [], "run scripts/write_schemas.py"
    assert write_commands.PAGE.read_text() == write_commands.page(), "run scripts/write_commands.py"
    assert "|  |" not in write_commands.page(), "an argument has no help"
    status = write_status.page(json.loads((ROOT / "docs/status.json").read_bytes()))
    assert (ROOT / "docs/status.md").read_text() == status, "run scripts/write_status.py"


@pytest.mark.parametrize("kind", ["recipe", "manifest"])
def test_an_editor_accepts_the_shipped_files_and_flags_a_wrong_key(kind):
    editor = jsonschema.Draft7Validator(json.loads((ROOT / f"docs/schemas/{kind}.json").read_bytes()))
    for file in ROOT.glob(f"{kind}s/*.yaml"):
        editor.validate(yaml.safe_load(file.read_text()))
        assert not editor.is_valid(yaml.safe_load(file.read_text()) | {"misspelt": 1})
