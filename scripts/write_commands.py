"""Write docs/commands.md from the commands' parsers."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from cuwheel.cli.main import COMMANDS, parser_for

PAGE = Path(__file__).resolve().parent.parent / "docs/commands.md"
OPENING = """\
# Commands

<!-- Written by scripts/write_commands.py. -->

`cuwheel COMMAND --help` says the same. Most of those from `build` on need the `build` extra.
[Formats](formats.md#exit-statuses) has the exit statuses.

| Command | Does |
| --- | --- |
"""


def page() -> str:
    contents = (
        f"| [`{name}`](#cuwheel-{name}) | {command.summary} |\n" for name, command in COMMANDS.items()
    )
    parsers = (parser for name in COMMANDS for parser in with_subcommands(parser_for(name)))
    return "".join([OPENING, *contents, *(section(each) for each in parsers if each.prog != "cuwheel")])


def with_subcommands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from (each for child in action.choices.values() for each in with_subcommands(child))


def section(parser: argparse.ArgumentParser) -> str:
    rows = [row for action in parser._actions if action.dest != "help" for row in rows_of(action)]
    table = "".join(["| Argument | Meaning |\n| --- | --- |\n", *rows]) if rows else ""
    examples = re.findall(r"cuwheel .*", parser.epilog or "")
    parts = [f"## {parser.prog}", parser.description, "\n".join(f"    {each}" for each in examples), table]
    return "".join(f"\n{part.rstrip()}\n" for part in parts if part)


def rows_of(action: argparse.Action) -> Iterator[str]:
    if isinstance(action, argparse._SubParsersAction):
        yield from (row(each.dest, each.help or "") for each in action._choices_actions)
    elif action.help != argparse.SUPPRESS:
        value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
        value = "" if action.nargs == 0 else f"{value}..." if action.nargs in ("*", "+") else value
        meaning = (action.help or "") % vars(action)
        is_required = action.required and action.option_strings
        yield row(
            f"{', '.join(action.option_strings)} {value}".strip(), meaning + " (required)" * bool(is_required)
        )


def row(argument: str, meaning: str) -> str:
    return "| {} | {} |\n".format(*(each.replace("|", "\\|") for each in (f"`{argument}`", meaning)))


if __name__ == "__main__":
    PAGE.write_text(page())
