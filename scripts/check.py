"""Set up .venv, then run ruff, mypy and the tests. Arguments go to pytest, such as -m "not toolchain"."""

import sys

from bootstrap import call, set_up

if __name__ == "__main__":
    python = set_up("dev")
    call(python, "-m", "ruff", "check")
    call(python, "-m", "ruff", "format", "--check")
    call(python, "-m", "mypy", "--platform=linux")
    in_parallel = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
    call(python, "-m", "pytest", "--quiet", *in_parallel, *sys.argv[1:])
