"""Have pip choose and download ordinary dependencies, around the packages that it must leave alone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from cuwheel.environment.install_record import InstallRecord
from cuwheel.errors import MisfitError, TransferError
from cuwheel.fetch.pip import DRY_RUN, NO_ENVIRONMENT, read_report, run_pip, scratch_directory
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import Store
from cuwheel.files import sha256_of
from cuwheel.manifest.sums import DEPENDENCIES, SUMS_NAME, read_sums
from cuwheel.progress import Listener, Progress
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import facts_from_name

_WITHOUT = "To leave the dependencies out, add --no-deps."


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
    name: str
    version: str
    sha256: str | None


@dataclass(frozen=True)
class PipResolver:
    listener: Listener
    python: Path | None = None
    """The interpreter whose packages count as installed. With none, `flags` describe the machine."""
    flags: Sequence[str] = ()
    directories: Sequence[Path] = ()
    """Sources that `download` may have made."""
    offline: bool = False
    no_index: bool = False

    def resolve(self, request: PipRequest) -> list[Candidate]:
        """Find verified wheels. Local ones are preferred, so an install that worked once needs no network."""
        names, local = ", ".join(request.missing), {**self._local_wheels(), **request.local}
        with scratch_directory() as directory:
            _write_request(request, local, directory)
            if (
                self.offline
                or self.no_index
                or {_project_of(path) for path in local.values()} >= set(request.missing)
            ):
                with suppress(TransferError, MisfitError):
                    releases = self._choose(request, directory, no_index=True)
                    found = {each.sha256: local[each.sha256] for each in releases if each.sha256}
                    if all(sha256_of(path) == sha256 for sha256, path in found.items()):
                        return [_candidate(path, sha256) for sha256, path in found.items()]
            if self.offline or self.no_index:
                message = (
                    f"The cache and the sources have no valid wheels for {names} and all that they need."
                )
                flag = "--offline" if self.offline else "--no-index"
                raise TransferError(message, f"Run it once without {flag}. {_WITHOUT}")
            self.listener(Progress("note", f"Asking the package index for {names}."))
            releases = self._choose(request, directory, no_index=False)
        paths = self._download([each for each in releases if each.sha256 not in request.local])
        chosen = {each.sha256 for each in releases}
        kept = [_candidate(path, sha256) for sha256, path in request.local.items() if sha256 in chosen]
        return [*kept, *(_candidate(path, path.parent.name) for path in paths)]

    def candidate_for(self, record: InstallRecord) -> Candidate:
        """The very wheel that an installed dependency came from."""
        local = self._local_wheels().get(record.sha256)
        download = DownloadRequest(record.file, record.sha256, None, (local,) if local else (), on_index=True)
        return Candidate(facts_from_name(record.file, sha256=record.sha256), download)

    def _choose(self, request: PipRequest, directory: Path, *, no_index: bool) -> list[_Release]:
        argv = [*DRY_RUN, "-r", "requirements.txt", "-c", "constraints.txt"]
        argv += ["--find-links=local.html"] if no_index else []
        argv += [] if self.python else [*NO_ENVIRONMENT, *self.flags]
        try:
            run_pip(
                argv,
                doing="resolve the dependencies",
                directory=directory,
                python=self.python,
                no_index=no_index,
            )
        except TransferError as failure:
            if "ResolutionImpossible" in failure.message:
                cause = "torch, its CUDA libraries and pinned packages are held as they are."
                raise MisfitError(failure.message, f"{cause} {_WITHOUT}") from None
            raise TransferError(failure.message, f"{failure.fix} {_WITHOUT}") from None
        return list(_reported_releases(directory, request))

    def _download(self, releases: Sequence[_Release]) -> list[Path]:
        """Download the releases that the store lacks, and return the paths of all."""
        store = Store.dependencies()
        cached = {each: store.find(each.sha256) if each.sha256 else None for each in releases}
        paths = list(filter(None, cached.values()))
        if missing := [f"{each.name}=={each.version}" for each, path in cached.items() if path is None]:
            argv = ["download", "--no-deps", "--dest=new", *self.flags, *missing]
            with store.scratch() as directory:
                run_pip(argv, doing="download the dependencies", directory=directory, python=self.python)
                paths += map(store.adopt, sorted((directory / "new").iterdir()))
        return paths

    def _local_wheels(self) -> dict[str, Path]:
        """The dependencies in the cache and in `directories`, by the hash that each should have."""
        found = {path.parent.name: path for path in Store.dependencies().files()}
        for directory in self.directories:
            if (directory / DEPENDENCIES).is_dir() and (directory / SUMS_NAME).is_file():
                for file, sha256 in read_sums(directory / SUMS_NAME).items():
                    if file.startswith(f"{DEPENDENCIES}/") and (directory / file).is_file():
                        found[sha256] = (directory / file).absolute()
        return found


def _candidate(path: Path, sha256: str) -> Candidate:
    return Candidate.of_file(path, facts_from_name(path.name, sha256=sha256))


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
                f"Pin {name} in the manifest. {_WITHOUT}",
            )
        sha256 = item["download_info"]["archive_info"].get("hashes", {}).get("sha256")
        yield _Release(name, item["metadata"]["version"], sha256)


def _project_of(wheel: Path) -> str:
    return normalize_name(wheel.name.partition("-")[0])
