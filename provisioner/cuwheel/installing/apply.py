"""Apply a plan: stage its wheels beside the environment, then swap them all in or none."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core import process
from cuwheel.core.errors import UnchangeableError
from cuwheel.core.paths import extended_length_path
from cuwheel.environment.claims import overwritten_by
from cuwheel.environment.install_record import InstallRecord
from cuwheel.environment.kept import keeping_copies
from cuwheel.environment.model import Environment
from cuwheel.environment.work import WorkDirectories
from cuwheel.installing.conflicts import (
    overwrite_warnings,
    refuse_file_for_directory,
    restoring_warning,
    unlisted_files,
)
from cuwheel.installing.journal import Journal
from cuwheel.installing.layout import StagedWheel, stage_wheel
from cuwheel.installing.links import Links, replaced_link_warnings
from cuwheel.installing.moves import files_leaving, plan_swap, refuse_if_loaded
from cuwheel.installing.swap import Move, Swap, merge
from cuwheel.resolve.plan import Plan, PlannedWheel
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.origin import source_text
from cuwheel.wheel.facts import facts_from_name

_COMPILE = (
    "import compileall, json, sys\nfor path in json.load(sys.stdin): compileall.compile_file(path, quiet=2)"
)


@dataclass(frozen=True)
class Applied:
    warnings: tuple[str, ...]
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Installer:
    """Applies plans to one environment.

    Use it under the environment's lock, with the work directories that the wheels were unpacked in.
    """

    environment: Environment
    journal: Journal
    work: WorkDirectories
    torch: str | None
    """The installed version, for the install records."""

    def apply(self, plan: Plan) -> Applied:
        scheme, installed = self.environment.scheme, self.environment.own
        wheels = list(map(self._stage, plan.changes))
        refuse_file_for_directory(wheels)

        names, links = {wheel.name for wheel in wheels}.union(plan.removed), Links(scheme, installed)
        old = [package for package in installed if package.name in names]
        staying = [package for package in installed if package.name not in names]
        leaving = files_leaving(old, staying, scheme, links)
        swap = plan_swap(leaving, _merged(wheels), scheme, self._beside)

        new = {path: line.digest for wheel in wheels for path, line in wheel.files.items()}
        overwritten = {
            path for _, path in swap.arrivals if path in new and path not in leaving and _is_file(path)
        }
        links.refuse_overwriting_edits(overwritten, new)
        refuse_if_loaded(leaving | overwritten)
        warnings = (
            *overwrite_warnings(wheels, staying if overwritten else (), plan.overlays),
            *replaced_link_warnings(leaving),
            *(restoring_warning(package, self.environment) for package in overwritten_by(old, staying, new)),
        )

        swap = Swap(swap.departures, list(map(self._on_one_disk, swap.arrivals)))
        with keeping_copies(unlisted_files(overwritten, new, installed), scheme.data) as kept:
            self.journal.apply(swap)
        return Applied((*warnings, *kept), tuple(new))

    def _stage(self, planned: PlannedWheel) -> StagedWheel:
        wheel = planned.candidate
        assert wheel.unpacked is not None
        is_pinned = planned.verdict is not None
        is_bundled = wheel.download.on_index and wheel.is_local and not is_pinned
        url = None if is_bundled else wheel.url
        is_from_index = wheel.download.on_index and not url
        label = wheel.facts.label
        record = InstallRecord(
            file=wheel.download.name,
            sha256=wheel.sha256,
            pinned=is_pinned,
            uses_gpu=wheel.facts.uses_gpu if wheel.facts.knows_binaries else None,
            torch=self.torch,
            url=url,
            channel=wheel.channel.name if wheel.channel else PACKAGE_INDEX if is_from_index else None,
            source=source_text(wheel.channel) if wheel.channel else None,
            manifest=wheel.manifest,
            project=wheel.project,
            label=None if label == facts_from_name(wheel.download.name).label else label,
        )
        record = (
            self._keeping_origin(planned, record)
            if planned.action == "repaired" and not wheel.project
            else record
        )
        return stage_wheel(wheel.name, wheel.unpacked, record, self.environment, self.work)

    def _keeping_origin(self, planned: PlannedWheel, new: InstallRecord) -> InstallRecord:
        """A repair writes the same wheel again, and may not know where that came from or who judged it."""
        old = self.environment.copies_of(planned.candidate.name)[0].install_record
        if not old or old.sha256 != new.sha256:
            return new
        new = replace(new, torch=new.torch or old.torch, manifest=new.manifest or old.manifest)
        if planned.candidate.listed or (planned.candidate.manifest and new.url != old.url):
            return new
        return replace(
            new, pinned=new.pinned or old.pinned, url=old.url, channel=old.channel, source=old.source
        )

    def _beside(self, path: Path) -> Path:
        """An unused path that a rename can reach from `path`, also behind a link or a mount point."""
        root = self.environment.scheme.root_of(path)
        assert root is not None
        return self.work.new_path(root if _is_one_disk(root, path.parent) else path.parent)

    def _on_one_disk(self, arrival: Move) -> Move:
        """Copy what is staged on another disk than its target now, so that the swap only renames."""
        if _is_one_disk(arrival.source.parent, arrival.target.parent):
            return arrival
        copy = self._beside(arrival.target)
        shutil.move(extended_length_path(arrival.source), extended_length_path(copy))
        return Move(copy, arrival.target)


def compile_bytecode(files: Sequence[Path], environment: Environment) -> None:
    """Compile the modules among `files`. As with pip, one that does not compile is no failure."""
    scheme = environment.scheme
    if modules := [
        str(path) for path in files if path.suffix == ".py" and scheme.root_of(path) in scheme.sites
    ]:
        argv: list[str | Path] = [environment.interpreter.executable, "-I", "-c", _COMPILE]
        process.run(argv, stdin=json.dumps(modules), error=UnchangeableError, doing="compile bytecode")


def _merged(wheels: Sequence[StagedWheel]) -> dict[Path, Path]:
    """Merge the wheels' trees into one for each root. Of two files of one name, the later wheel's stays."""
    trees: dict[Path, Path] = {}
    for wheel in wheels:
        for root, tree in wheel.trees.items():
            if trees.setdefault(root, tree) != tree:
                merge(tree, trees[root])
    return trees


def _is_file(path: Path) -> bool:
    return extended_length_path(path).is_file()


def _is_one_disk(*directories: Path) -> bool:
    return len({extended_length_path(directory).stat().st_dev for directory in directories}) == 1
