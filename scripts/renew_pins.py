"""Pin the wheels of a build's output in the shipped manifests that ask for them, and update SHA256SUMS.txt.

    .venv/bin/python scripts/renew_pins.py dist

Unlike `cuwheel pin`, it adds no other wheel and no source, and it does replace a hash.
"""

import sys

from cuwheel.manifest.edit import save_manifest
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import Manifest, ManifestEntry
from cuwheel.manifest.shipped import shipped_dir, shipped_files
from cuwheel_builder.publish.repository import write_sums


def is_wanted(entry: ManifestEntry, manifest: Manifest) -> bool:
    build = entry.wheel.build
    return entry.file in manifest.sums or bool(
        build and any(line.is_met_by(build) for line in manifest.unbuilt)
    )


def main(dist: str) -> None:
    built = load_manifest(dist).wheels
    for file in shipped_files("manifests"):
        manifest = load_manifest(file)
        changed = [entry for entry in built if is_wanted(entry, manifest) and entry not in manifest.wheels]
        save_manifest(file, manifest.with_entries(changed))
        for entry in changed:
            print(f"{file.name}: {entry.file}")
    write_sums(shipped_dir("manifests"))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "dist")
