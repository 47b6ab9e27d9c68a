"""The manual keeps up with the product."""

import json
import re
import shlex
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from cuwheel.cli.main import COMMANDS, parser_for

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

sys.path.insert(0, str(ROOT / "scripts"))


def commands_in(text):
    """Those in code blocks: behind `$ ` where a block shows output, else at the start of a line."""
    tokens = MarkdownIt().parse(text.replace("\\\n", " "))
    for block in (token.content for token in tokens if token.type in ("fence", "code_block")):
        prompt = r"\$ " if re.search(r"^ *\$ ", block, re.MULTILINE) else ""
        for line in re.findall(rf"^ *{prompt}cuwheel (.*)", block, re.MULTILINE):
            yield shlex.split(re.split(r" (?:[>|]|&&) ", line)[0], comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_paths_exist(page):
    text = page.read_text()
    for words in commands_in(text):
        assert parser_for(words[0]).parse_args(words).run
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert [
        script
        for script in re.findall(r"(?:scripts|benchmarks)/\w+\.py", text)
        if not (ROOT / script).exists()
    ] == []


def test_the_readme_shows_commands_and_lists_every_page():
    readme = PAGES[0].read_text()
    assert {"build", "install", "doctor"} <= {words[0] for words in commands_in(readme)}
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_parse(cli, command):
    examples = cli(command, "--help").out.partition("example:\n")[2]
    parsed = [parser_for(command).parse_args(words) for words in commands_in(f"```\n{examples}```")]
    assert parsed


def test_generated_files_are_current():
    import write_schemas
    import write_status

    stale = [path.name for path, text in write_schemas.files() if path.read_text() != text]
    assert stale == [], "run scripts/write_schemas.py"
    status = write_status.page(json.loads((ROOT / "docs/status.json").read_bytes()))
    assert (ROOT / "docs/status.md").read_text() == status, "run scripts/write_status.py"


@pytest.mark.parametrize("kind", ["recipe", "manifest"])
def test_an_editor_accepts_the_shipped_files_and_flags_a_wrong_key(kind):
    editor = jsonschema.Draft7Validator(json.loads((ROOT / f"docs/schemas/{kind}.json").read_bytes()))
    for file in ROOT.glob(f"{kind}s/*.yaml"):
        editor.validate(yaml.safe_load(file.read_text()))
        assert not editor.is_valid(yaml.safe_load(file.read_text()) | {"misspelt": 1})
