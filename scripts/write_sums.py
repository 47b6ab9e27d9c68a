"""Bring SHA256SUMS.txt into step with manifests/. Run it after `cuwheel pin`; `publish` does it by itself."""

import sys
from pathlib import Path

from cuwheel.errors import CuwheelError
from cuwheel_builder.publish.repository import sums_path, write_sums

MANIFESTS = Path(__file__).resolve().parent.parent / "manifests"

if __name__ == "__main__":
    try:
        print(f"{'wrote' if write_sums(MANIFESTS) else 'unchanged:'} {sums_path(MANIFESTS)}")
    except CuwheelError as error:
        sys.exit(str(error))
