"""The output directory: what it already has, and adding a gated wheel to it."""

import shutil
from dataclasses import replace
from pathlib import Path

from cuwheel.core.files import replacing, sha256_of
from cuwheel.manifest.directory import record_wheels
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import MANIFEST_NAME, ManifestEntry
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.compile.inputs import inputs_digest
from cuwheel_builder.recipe.targets import Target


def is_up_to_date(target: Target, out: Path) -> bool:
    if not ((out / target.file).is_file() and (out / MANIFEST_NAME).is_file()):
        return False
    return any(
        entry.file == target.file
        and not entry.wheel.unread  # An earlier release's gate let such a wheel through.
        and entry.wheel.build is not None
        and entry.wheel.build.inputs == inputs_digest(target)
        and entry.sha256 == sha256_of(out / target.file)
        for entry in load_manifest(str(out / MANIFEST_NAME)).wheels
    )


def add_to_dist(wheel: Path, facts: WheelFacts, target: Target, out: Path) -> None:
    with replacing(out / target.file) as draft:
        shutil.copyfile(wheel, draft)
    record_wheels(out, [replace(ManifestEntry.of(facts), file=target.file)])
