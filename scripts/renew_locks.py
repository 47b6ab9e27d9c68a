"""Solve every shipped recipe's toolchain again for one platform, and delete the locks that none uses.

    .venv/bin/python scripts/renew_locks.py linux_x86_64

A changed lock changes the inputs of every wheel that uses it: raise those recipes' build.number, build
them again and renew their pins. Any platform can be locked from any other.
"""

import sys

from cuwheel.cli.main import main
from cuwheel.documents.validators import PLATFORM
from cuwheel.manifest.shipped import shipped_dir, shipped_files
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets, this_platform
from cuwheel_builder.toolchain.locks import layers


def renew(platform: str) -> int:
    files = [str(file) for file in shipped_files("recipes")]
    if status := main(["lock", "--renew", "--platform", platform, *files]):
        return status
    targets = [target for file in files for target in all_targets(load_recipe(file))]
    used = {layer.path(shipped_dir("recipes")) for target in targets for layer in layers(target)}
    for lock in set(shipped_dir("recipes").glob(f"locks/{PLATFORM.parse(platform)}/*.yaml")) - used:
        lock.unlink()
        print(f"deleted {lock}")
    return 0


if __name__ == "__main__":
    sys.exit(renew(sys.argv[1] if len(sys.argv) > 1 else this_platform()))
