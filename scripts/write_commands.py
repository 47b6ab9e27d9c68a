"""Write docs/commands.md from the commands' parsers."""

import argparse
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from cuwheel.cli.main import COMMANDS, parser_for

PAGE = Path(__file__).resolve().parent.parent / "docs/commands.md"
OPENING = """\
# Commands

<!-- Written by scripts/write_commands.py. -->

`cuwheel COMMAND --help` says more about each. Most commands from `run` on need the `build` extra.
Options that mean the same in several commands are explained once, [at the end](#shared-options).
"""


class Argument(NamedTuple):
    flag: str
    """The longest spelling of an option. Empty for a positional argument."""
    usage: str
    meaning: str


def page() -> str:
    parsers = [parser_of(name) for name in COMMANDS]
    uses = Counter(argument for parser in parsers for argument in arguments_of(parser) if argument.flag)
    # A flag that has several meanings is shared only in its commonest.
    commonest = {argument.flag: argument for argument, count in reversed(uses.most_common()) if count > 1}
    shared = [commonest[flag] for flag in sorted(commonest)]
    sections = (section(parser, shared) for parser in parsers)
    return "\n".join([OPENING, *sections, f"## Shared options\n\n{table(shared)}"])


def parser_of(command: str) -> argparse.ArgumentParser:
    (commands,) = (action for action in parser_for(command)._actions if action.choices)
    return commands.choices[command]


def section(parser: argparse.ArgumentParser, shared: Collection[Argument]) -> str:
    arguments = list(arguments_of(parser))
    flags = ", ".join(f"`{argument.flag}`" for argument in arguments if argument in shared)
    parts = [
        f"## {parser.prog}",
        str(parser.description).partition("\n\n")[0],
        "\n".join(f"    {example}" for example in re.findall(r"cuwheel .*", parser.epilog or "")),
        table([argument for argument in arguments if argument not in shared]),
        flags and f"Shared options: {flags}.",
    ]
    return "\n".join(f"{part.rstrip()}\n" for part in parts if part)


def arguments_of(parser: argparse.ArgumentParser) -> Iterator[Argument]:
    for action in parser._actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
            value = "" if action.nargs == 0 else f"{value}..." if action.nargs in ("*", "+") else value
            required = " (required)" if action.required and action.option_strings else ""
            usage = f"{', '.join(action.option_strings)} {value}".strip()
            flag = max(action.option_strings, key=len, default="")
            yield Argument(flag, usage, (action.help or "") % vars(action) + required)


def table(arguments: Collection[Argument]) -> str:
    cells = ((f"`{argument.usage}`", argument.meaning) for argument in arguments)
    rows = "".join("| {} | {} |\n".format(*(cell.replace("|", "\\|") for cell in row)) for row in cells)
    return rows and f"| Argument | Meaning |\n|---|---|\n{rows}"


if __name__ == "__main__":
    PAGE.write_text(page())
