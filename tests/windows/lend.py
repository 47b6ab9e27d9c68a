"""`cuwheel run` with the locks of the made-up toolchain. scripts/windows_build.py runs this under Wine."""

import sys
from pathlib import Path

from cuwheel.cli.main import main
from cuwheel_builder.lend import loan

loan.shipped_dir = lambda kind: Path("C:\\", kind)
sys.exit(main(["run", *sys.argv[1:]]))
