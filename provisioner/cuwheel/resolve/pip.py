"""Have pip choose ordinary dependencies, around the packages that it must leave alone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from cuwheel.environment.install_record import InstallRecord
from cuwheel.errors import MisfitError, TransferError
from cuwheel.fetch.locations import name_of, parse_location, with_plus_quoted
from cuwheel.fetch.pip import DRY_RUN, NO_ENVIRONMENT, read_report, run_pip, scratch_directory, target_flags
from cuwheel.fetch.pip_config import needs_pips_connection, pip_settings, with_credentials
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import Store
from cuwheel.files import sha256_of
from cuwheel.machine.model import Machine
from cuwheel.manifest.sums import DEPENDENCIES, SUMS_NAME, read_sums
from cuwheel.progress import Listener, Progress
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.markers import marker_environment
from cuwheel.variants.names import normalize_name
from cuwheel.variants.tags import platform_tags
from cuwheel.variants.wheel_names import project_of_wheel
from cuwheel.wheel.facts import Contents, WheelFacts, facts_from_name

_WITHOUT = "To leave the dependencies out, add --no-deps."
_TORCHS_GLIBC = "2.28"
"""Assumed where a machine gives none, since torch's own wheels need it."""


class PipRequest(NamedTuple):
    missing: Sequence[str]
    """The names that made it necessary."""
    requirements: Sequence[str]
    constraints: Sequence[str]
    fixed: Mapping[str, Version]
    """pip sees an empty stub wheel of each, so that it never asks the index for that name."""
    local: Mapping[str, Path]
    """Wheels from the index that are downloaded already, by their hashes."""


class _Release(NamedTuple):
    facts: WheelFacts
    url: str


@dataclass(frozen=True)
class PipResolver:
    listener: Listener
    python: Path | None = None
    """The interpreter whose packages count as installed."""
    machine: Machine | None = None
    """Describes the target where there is no `python`."""
    directories: Sequence[Path] = ()
    """Sources that `download` may have made."""
    offline: bool = False
    no_index: bool = False
    ignores_installed: bool = False
    prefers_local: bool = True
    """If the cache will do, the index is not asked. So an install that worked once needs no network."""
    way_round: str = _WITHOUT

    def resolve(self, request: PipRequest) -> list[Candidate]:
        """Choose wheels, with their requirements and hashes. Most are left for the loader to download."""
        names, local = ", ".join(request.missing), {**self._local_wheels(), **request.local}
        with scratch_directory() as directory:
            _write_request(request, local, directory)
            if (
                self.offline
                or self.no_index
                or (
                    self.prefers_local
                    and {project_of_wheel(e.name) for e in local.values()} >= set(request.missing)
                )
            ):
                with suppress(TransferError, MisfitError):
                    releases = self._choose(request, directory, no_index=True)
                    found = {each.facts: local[each.facts.sha256] for each in releases if each.facts.sha256}
                    if all(sha256_of(path) == facts.sha256 for facts, path in found.items()):
                        return [_local_candidate(facts, path) for facts, path in found.items()]
            if self.offline or self.no_index:
                message = (
                    f"The cache and the sources have no valid wheels for {names} and all that they need."
                )
                flag = "--offline" if self.offline else "--no-index"
                raise TransferError(message, f"Run it once without {flag}. {self.way_round}".strip())
            self.listener(Progress("note", f"Asking the package index for {names}."))
            releases = self._choose(request, directory, no_index=False)
        settings = pip_settings()
        return [
            *(_listed_candidate(each, request.local, settings) for each in releases if each.facts.sha256),
            *self._download([each.facts for each in releases if not each.facts.sha256]),
        ]

    def candidate_for(self, record: InstallRecord) -> Candidate:
        """The very wheel that an installed dependency came from."""
        local = self._local_wheels().get(record.sha256)
        locations = tuple(filter(None, [local, record.url and parse_location(record.url)]))
        download = DownloadRequest(record.file, record.sha256, None, locations, on_index=True)
        return Candidate(facts_from_name(record.file, sha256=record.sha256), download)

    def _choose(self, request: PipRequest, directory: Path, *, no_index: bool) -> list[_Release]:
        argv = [*DRY_RUN, "-r", "requirements.txt", "-c", "constraints.txt"]
        # Where an index has no metadata files, fast-deps reads a wheel's by ranges.
        argv += ["--find-links=local.html" if no_index else "--use-feature=fast-deps", *self._flags]
        argv += NO_ENVIRONMENT if self.ignores_installed or not self.python else []
        markers = (
            marker_environment(self.machine.python, str(self.machine.platform)) if self.machine else None
        )
        try:
            run_pip(
                argv,
                doing="resolve the dependencies",
                directory=directory,
                python=self.python,
                markers=markers,
                no_index=no_index,
            )
        except TransferError as failure:
            if "ResolutionImpossible" in failure.message:
                cause = "torch, its CUDA libraries and pinned packages are held as they are."
                error = MisfitError(failure.message, f"{cause} {self.way_round}".strip())
                raise error.about(None, "conflict") from None
            failure.fix = f"{failure.fix} {self.way_round}".strip()
            raise
        return list(_reported_releases(directory, request))

    def _download(self, unhashed: Sequence[WheelFacts]) -> list[Candidate]:
        """Have pip download the wheels for which the index lists no hash."""
        if not unhashed:
            return []
        store, wanted = Store.dependencies(), {each.name: each for each in unhashed}
        argv = ["download", "--no-deps", "--dest=new", *self._flags]
        argv += [f"{each.name}=={each.version}" for each in unhashed]
        with store.scratch() as directory:
            run_pip(argv, doing="download the dependencies", directory=directory, python=self.python)
            paths = list(map(store.adopt, sorted((directory / "new").iterdir())))
        named = ((facts_from_name(path.name, sha256=path.parent.name), path) for path in paths)
        return [
            _local_candidate(replace(facts, requirements=wanted[facts.name].requirements), path)
            for facts, path in named
        ]

    @property
    def _flags(self) -> list[str]:
        if not (machine := self.machine):
            return []
        tags = platform_tags(str(machine.platform), machine.glibc or _TORCHS_GLIBC)
        return target_flags(str(machine.python), tags)

    def _local_wheels(self) -> dict[str, Path]:
        """The dependencies in the cache and in `directories`, by the hash that each should have."""
        found = {path.parent.name: path for path in Store.dependencies().files()}
        for directory in self.directories:
            if (directory / DEPENDENCIES).is_dir() and (directory / SUMS_NAME).is_file():
                for file, sha256 in read_sums(directory / SUMS_NAME).items():
                    if file.startswith(f"{DEPENDENCIES}/") and (directory / file).is_file():
                        found[sha256] = (directory / file).absolute()
        return found


def _local_candidate(facts: WheelFacts, path: Path) -> Candidate:
    return Candidate(
        facts, DownloadRequest(facts.file, facts.sha256, None, (path,), on_index=True), file=path
    )


def _listed_candidate(release: _Release, local: Mapping[str, Path], settings: Mapping[str, str]) -> Candidate:
    facts, place = release.facts, parse_location(release.url)
    if facts.sha256 and facts.sha256 in local:
        return _local_candidate(facts, local[facts.sha256])
    download = DownloadRequest(facts.file, facts.sha256, None, (), on_index=True, is_dependency=True)
    if isinstance(place, str):
        if needs_pips_connection(settings):
            return Candidate(facts, download)
        place = with_plus_quoted(with_credentials(place, settings))
    return Candidate(facts, replace(download, on_index_at=place))


def _write_request(request: PipRequest, local: Mapping[str, Path], directory: Path) -> None:
    stubs = [f"{name} @ {_stub_wheel(name, at, directory).as_uri()}" for name, at in request.fixed.items()]
    links = (f'<a href="{path.as_uri()}#sha256={sha256}">.</a>' for sha256, path in local.items())
    for name, lines in {
        "requirements.txt": request.requirements,
        "constraints.txt": [*stubs, *request.constraints],
        "local.html": ["<!DOCTYPE html>", *links],
    }.items():
        (directory / name).write_text("\n".join(lines), "utf-8")


def _stub_wheel(name: str, version: Version, directory: Path) -> Path:
    import zipfile

    path, info = directory / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return path


def _reported_releases(directory: Path, request: PipRequest) -> Iterator[_Release]:
    for item in read_report(directory):
        name = normalize_name(item["metadata"]["name"])
        if name in request.fixed:
            continue
        if item["is_direct"]:
            raise MisfitError(
                f"A dependency has a direct URL requirement on {name}, which cuwheel does not install.",
                f"Pin {name} in the manifest.",
            )
        url, hashes = item["download_info"]["url"], item["download_info"]["archive_info"].get("hashes", {})
        contents = Contents(requirements=tuple(item["metadata"].get("requires_dist", ())))
        yield _Release(
            facts_from_name(name_of(url), contents, level="metadata", sha256=hashes.get("sha256")), url
        )
