import io
import sys

import pytest

from cuwheel.cli.output import echo, sanitize
from cuwheel.documents.shipped import shipped_dir


def test_the_bare_command_lists_the_others(cli):
    users, _, builders = cli().out.partition("To build wheels:")
    assert ("say whether wheels will run here" in users, "  publish " in builders) == (True, True)


def test_a_recipe_in_place_of_a_manifest(cli):
    result = cli("install", given := shipped_dir("recipes") / "gsplat.yaml")
    assert result.status == 2
    assert f"is a recipe, not a manifest.\nBuild it first: cuwheel build {given}," in result.err


def test_text_cannot_drive_the_terminal_or_show_a_password():
    assert sanitize("a\x1b[2J\rb\u202e http://me:secret@host/") == r"a\x1b[2J\rb\u202e http://***@host/"


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_only_on_a_terminal_that_wants_it(monkeypatch, terminal, no_color, coloured):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdout", stream)
    for name, value in {"NO_COLOR": no_color, "TERM": "xterm", "WT_SESSION": "1"}.items():
        monkeypatch.setenv(name, value)
    echo("fits", "green")
    assert stream.getvalue() == ("\x1b[32mfits\x1b[0m\n" if coloured else "fits\n")
