"""Set up .venv, then run ruff, mypy and the quick tests, which need no network.

Other arguments go to pytest.
"""

import argparse
import os

from bootstrap import call, set_up, use_test_cache

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--all", action="store_true", help="add the slow tests, and those that download or compile"
    )
    args, for_pytest = parser.parse_known_args()
    use_test_cache()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start cuwheel hundreds of times
    python = set_up("dev")
    call(python, "-m", "ruff", "check")
    call(python, "-m", "ruff", "format", "--check")
    call(python, "-m", "mypy", "--platform=linux")
    chosen = [] if args.all else ["-m", "not toolchain and not index and not integration and not slow"]
    in_parallel = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
    call(python, "-m", "pytest", "--quiet", *chosen, *in_parallel, *for_pytest)
