"""The `cuwheel` command.

Each subcommand is a module with `EXAMPLE`, `configure(parser)` and `run(args) -> int`, and its
docstring is its help. Only the one that is asked for is imported.
"""

import argparse
import atexit
import errno
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from cuwheel.cli.events import emit, wants_events
from cuwheel.cli.output import MORE_WITH_VERBOSE, confirm, echo_err
from cuwheel.cli.signals import Ended, unwinding_on_signals
from cuwheel.core.errors import CancelledError, CuwheelError, InputError, Offer, UnchangeableError
from cuwheel.core.formatting import shell_command
from cuwheel.core.version import __version__

_PIPE_CLOSED = 141
_CANNOT_WRITE = {errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EROFS, errno.EDQUOT}


class _Command(NamedTuple):
    package: str
    summary: str


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        try:
            super().error(message)
        except SystemExit as stop:
            raise stop from InputError(message, f"See `{self.prog} --help`.")


_FOR_USERS = {
    "To get kernels running": {
        "sync": "set up a repository or an application: Python, torch and every package",
        "install": "find or build the wheels that fit this machine, and install them",
        "search": "list the published wheels of a package that may fit",
        "doctor": "say whether wheels will run here, and why not",
        "inspect": "show what a wheel's binaries hold",
        "warm": "precompile PTX into the driver's cache",
        "list": "list what cuwheel has installed",
        "uninstall": "remove what cuwheel has installed",
        "cache": "show, prune or empty the cache",
    },
    "To ship an application or repeat an environment": {
        "pin": "inspect wheels and write them into a manifest",
        "freeze": "print a manifest of what cuwheel has installed",
        "download": "fetch wheels for an offline install",
        "export": "write pins as requirements, pylock.toml or uv sources",
        "verify": "check hashes",
    },
}
_FOR_BUILDERS = {
    "To compile at run time": {
        "run": "run a command with the compilers that match its environment's torch",
    },
    "To build wheels": {
        "build": "build a recipe or any CUDA source into gated wheels",
        "new": "draft a recipe from a source",
        "bump": "move a recipe to another release",
        "test": "run recipes' smoke tests on this GPU",
        "lock": "lock the toolchains of recipes by hash",
    },
    "To publish wheels": {
        "matrix": "list the targets of recipes",
        "shards": "work out how many CI jobs a recipe needs",
        "repin": "renew manifests' pins from built wheels",
        "publish": "upload built wheels to a Hugging Face dataset",
        "index": "write a static package index and a picker page",
    },
}
COMMANDS = {
    name: _Command(package, summary)
    for package, groups in (("cuwheel", _FOR_USERS), ("cuwheel_builder", _FOR_BUILDERS))
    for group in groups.values()
    for name, summary in group.items()
}


@unwinding_on_signals()
def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if argv is None:
        # Collecting during the imports and at the exit is an eighth of a short command's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except ImportError as failure:
        return _report(_explain_import(failure, arguments[0]), arguments)
    except KeyboardInterrupt:
        _emit_error(CancelledError(), arguments)
        echo_err("Interrupted. Run the same command again to go on.")
        return CancelledError.exit_code
    except Ended:
        _emit_error(CancelledError(), arguments)
        raise
    except SystemExit as stop:
        if isinstance(stop.__cause__, CuwheelError):
            _emit_error(stop.__cause__, arguments)
        raise
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as failure:
        kind = UnchangeableError if failure.errno in _CANNOT_WRITE else InputError
        where = f"{failure.filename}: " if failure.filename else ""
        fix = "Check the path, its permissions and the free space on its disk."
        return _report(kind(f"{where}{failure.strerror or failure}.", fix), arguments)
    return status


def _run(arguments: list[str]) -> int:
    """Run a command. If it refuses and the user accepts what it offers, run it again with those flags."""
    while True:
        args = _parse(arguments)
        try:
            return int(args.run(args))
        except CuwheelError as error:
            offers = () if wants_events(arguments) else error.offers
            accepted = (offer for offer in offers if offer.question and confirm(offer.question))
            if not (offer := next(accepted, None)):
                return _report(error, arguments, getattr(args, "verbose", None))
            arguments = _taking(offer, arguments)


def _parse(arguments: list[str]) -> argparse.Namespace:
    """As with pip, names may follow a flag too. argparse leaves those over."""
    parser = parser_for(arguments[0])
    args, rest = parser.parse_known_args(arguments)
    if rest and (not hasattr(args, "names") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        args.names = [*args.names, *rest]
    return args


def _taking(offer: Offer, arguments: Sequence[str]) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*(word for word in arguments[:end] if word not in offer.without), *offer.flags, *arguments[end:]]


def parser_for(chosen: str) -> argparse.ArgumentParser:
    """A parser that knows the arguments of the command `chosen`, or else lists every command."""
    lines = ["Find or build the CUDA extensions that you need, and install only those that will run."]
    for title, group in (_FOR_USERS | _FOR_BUILDERS).items():
        lines += [f"\n{title}:", *(f"  {name:<11}{summary}" for name, summary in group.items())]
    parser = _Parser(
        prog="cuwheel",
        description="\n".join(lines),
        epilog="example: cuwheel sync .",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"cuwheel {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True, help="one of those above")
    # Making the others' parsers would only add to each command's start.
    for name, command in ({chosen: COMMANDS[chosen]} if chosen in COMMANDS else COMMANDS).items():
        # An abbreviated flag would break as soon as a later release adds one like it.
        subparser = commands.add_parser(
            name,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if name == chosen:
            module = importlib.import_module(f"{command.package}.cli.{name}")
            subparser.description = module.__doc__
            subparser.epilog = f"example:\n  {module.EXAMPLE}"
            subparser.set_defaults(run=module.run)
            module.configure(subparser)
    return parser


def _explain_import(failure: ImportError, command: str) -> CuwheelError:
    """Raise `failure` itself unless the user can fix it."""
    from cuwheel.installing.recovery import is_own_environment_interrupted

    if is_own_environment_interrupted():
        return UnchangeableError(
            f"An install into cuwheel's own environment was interrupted while it replaced {failure.name}.",
            "Run that `cuwheel install` again. It rolls the unfinished swap back first.",
        )
    if COMMANDS[command].package == "cuwheel" or not isinstance(failure, ModuleNotFoundError):
        raise failure
    from cuwheel.environment.own import advice_for_extra

    return InputError(
        f"`cuwheel {command}` needs its build extra, which is not installed (no module {failure.name}).",
        advice_for_extra("build"),
    )


def _emit_error(error: CuwheelError, arguments: Sequence[str]) -> None:
    if wants_events(arguments):
        with suppress(OSError):  # Whoever cancelled may have stopped reading.
            emit("error", error.as_json())


def _report(error: CuwheelError, arguments: Sequence[str], verbose: bool | None = None) -> int:
    """`verbose` is None for a command without that flag."""
    _emit_error(error, arguments)
    if error.details and verbose:
        echo_err(f"{error.details}\n")
    echo_err(f"error: {error.message}", "red")
    for flags, taken in {offer.flags: offer for offer in error.offers}.items():
        texts = [offer.text for offer in error.offers if offer.flags == flags]
        for text in texts if verbose or not texts[2:] else [f"{texts[0]}, and {len(texts) - 1} more"]:
            echo_err(f"{text}:")
        echo_err(f"  {shell_command('cuwheel', *_taking(taken, arguments))}")
    if error.fix:
        echo_err(error.fix)
    if error.details and verbose is False:
        echo_err(MORE_WITH_VERBOSE)
    return error.exit_code
