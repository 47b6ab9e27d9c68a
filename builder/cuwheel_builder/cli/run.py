"""Run a command in an environment, with the compilers that match its torch and this GPU.

It is for code that compiles as it runs, such as torch's cpp_extension.load, Triton, DeepSpeed and FlashInfer,
and for set-up scripts. The command gets nvcc, a C and C++ compiler, ninja, CMake, and the headers of CUDA and
Python. They are fetched once, and the environment is not changed. The exit status is the command's.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence

from cuwheel.cli.output import echo_err
from cuwheel.cli.target import add_machine_argument, add_python_argument, target_python
from cuwheel.core.cache import cache_errors, lease
from cuwheel.core.errors import InputError
from cuwheel.core.process import child_process
from cuwheel_builder.lend.loan import Loan, read_host, target_of

EXAMPLE = "cuwheel run -- python train.py\n  cuwheel run -- bash setup.sh\n  cuwheel run --print-env"

_LENT = re.compile(r"nvcc|cl|link|g?cc|[gc]\+\+|ninja|c?make|ctest|ptxas|ar|as|ld|nm|objdump|readelf|strip")
"""The commands that may be missing until the toolchain is there."""
_LINES: dict[str, Callable[[str, str], str]] = {
    "sh": lambda name, value: f"export {name}={shlex.quote(value)}",
    "powershell": lambda name, value: "$env:{} = '{}'".format(
        name, re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", value)
    ),
    "cmd": lambda name, value: '@set "{}={}"'.format(name, value.replace("%", "%%")),
    "dockerfile": lambda name, value: 'ENV {}="{}"'.format(name, re.sub(r'[\\"$]', r"\\\g<0>", value)),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_python_argument(parser)
    add_machine_argument(parser)
    parser.add_argument(
        "--print-env",
        nargs="?",
        const="powershell" if os.name == "nt" else "sh",
        choices=[*_LINES, "json"],
        metavar="FORM",
        help="print the variables instead, for sh, powershell, cmd, dockerfile or json",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="with its arguments")


def run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if bool(command) == bool(args.print_env):
        raise InputError("Give either a command or --print-env.", f"For example:\n  {EXAMPLE}")
    host = read_host(target_python(args.python), args.machine)
    loan = Loan(host, target_of(host))
    if command and not _LENT.fullmatch(command[0]):  # Said before a gigabyte is fetched.
        _program(command[0], os.pathsep.join([*map(str, loan.environment_path), *os.get_exec_path()]))
    with lease("build", survives_exec=True):
        with cache_errors():
            variables = loan.variables(lambda progress: echo_err(progress.text))
        _note_guesses(loan)
        if command:
            return _become(command, os.environ | variables)
    lines = (
        [json.dumps(variables, indent=2)]
        if args.print_env == "json"
        else map(_LINES[args.print_env], variables, variables.values())
    )
    sys.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    return 0


def _note_guesses(loan: Loan) -> None:
    machine, target = loan.host.machine, loan.target
    if not machine.has_torch:
        echo_err(f"{machine.executable} has no torch, so the compilers are those of CUDA {target.cuda}.")
    if not (machine.gpus or os.environ.get("TORCH_CUDA_ARCH_LIST")):
        echo_err(
            f"No GPU detected, so kernels are compiled for {target.recipe.arch}. --machine names others."
        )


def _program(name: str, path: str) -> str:
    if found := shutil.which(name, path=path):
        return found
    if os.path.isfile(name):  # noqa: PTH113 (never raises)
        interpreter = "python" if name.endswith(".py") else "bash"
        raise InputError(
            f"{name} is a file, but not a command that can be run.",
            f"Name its interpreter, like `-- {interpreter} {name}`.",
        )
    raise InputError(
        f"There is no command {name!r}, in the environment or on PATH.",
        "Check its spelling, or install it. A line for the shell needs one, as in `-- sh -c 'LINE'`.",
    )


def _become(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Replace this process, so that the exit status, signals and the terminal are the command's own."""
    program = _program(command[0], variables["PATH"])
    if sys.platform == "win32":  # It has no exec. The console sends Ctrl-C to the command too.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        with child_process([program, *command[1:]], needs_terminal=True, env=variables) as child:
            status = child.wait()
        return status - (1 << 32) if status >> 31 else status  # sys.exit takes a signed number.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which a program would inherit.
        signal.signal(number, signal.SIG_DFL)
    try:
        return os.execve(program, list(command), variables)
    except OSError as failure:
        raise InputError(
            f"{program} did not start: {failure.strerror}.",
            "If it is a script, check its `#!` line and its line ends, or name its interpreter before it.",
        ) from None
