"""What `build --keep` and `build --shell` do with a failed build."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from cuwheel.cli.output import echo_err
from cuwheel.core.errors import CuwheelError
from cuwheel_builder.compile.options import OnFailure


def failure_handler(*, keep: bool, shell: bool) -> OnFailure:
    def handle(error: CuwheelError, root: Path, variables: Mapping[str, str]) -> None:
        if keep:
            script = _write_variables(root, variables)
            error.fix += (
                f"\n{root} is kept until `cuwheel cache clean`. {script.name} there sets its variables."
            )
        if shell:
            echo_err(f"error: {error.message}", "red")
            echo_err(
                "This shell has the build's variables and compilers. Changes to the source are not kept."
            )
            program = (
                os.environ.get("COMSPEC", "cmd")
                if sys.platform == "win32"
                else os.environ.get("SHELL", "/bin/sh")
            )
            directory = root / "src" if (root / "src").is_dir() else root
            subprocess.call(
                [program], cwd=directory, env={"TERM": os.environ.get("TERM", "dumb"), **variables}
            )

    return handle


def _write_variables(root: Path, variables: Mapping[str, str]) -> Path:
    if sys.platform == "win32":
        lines = [f'@set "{name}={value.replace("%", "%%")}"' for name, value in variables.items()]
    else:
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    script = root / ("variables.cmd" if sys.platform == "win32" else "variables.sh")
    script.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return script
