"""List the packages that cuwheel has installed in an environment, and where each came from."""

import argparse

from cuwheel.cli.output import echo, echo_json, echo_table, warn
from cuwheel.cli.target import add_python_argument, target_python

EXAMPLE = "cuwheel list --python .venv"


def configure(parser: argparse.ArgumentParser) -> None:
    add_python_argument(parser)
    parser.add_argument("--json", action="store_true", help="print a list, with each file, URL and SHA-256")


def run(args: argparse.Namespace) -> int:
    from cuwheel.environment.interpreter import read_interpreter
    from cuwheel.installing.recovery import interruption_warnings
    from cuwheel.operations.installed import list_installed

    interpreter = read_interpreter(target_python(args.python))
    for warning in interruption_warnings(interpreter):
        warn(warning)
    wheels = [wheel.as_json() for wheel in list_installed(interpreter)]
    if args.json:
        echo_json(wheels)
    elif wheels:
        rows = (
            (wheel["name"], wheel["version"], wheel["source"] or wheel["channel"] or wheel["url"] or "")
            for wheel in wheels
        )
        echo_table([("package", "version", "from"), *rows])
    else:
        echo(f"cuwheel has installed nothing for {interpreter.executable}.")
    return 0
