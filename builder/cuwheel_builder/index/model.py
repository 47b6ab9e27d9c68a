"""The wheels that a site offers, from a directory or from a dataset."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from packaging.utils import canonicalize_name

from cuwheel.core.errors import InputError, TransferError
from cuwheel.core.progress import Listener
from cuwheel.fetch.locations import join_location, parse_location, redacted
from cuwheel.manifest.edit import format_manifest
from cuwheel.manifest.model import MANIFEST_NAME, Manifest, ManifestEntry
from cuwheel.manifest.sums import SUMS_NAME, format_sums
from cuwheel_builder.publish.built import read_built, refusal_error

COPIES = "wheels"
"""The site's directory for wheels that have no other home."""


@dataclass(frozen=True)
class SiteWheel:
    entry: ManifestEntry
    url: str
    """A URL, or relative to the top of the site."""
    metadata: bytes | None
    """What `url + ".metadata"` serves."""
    path: Path | None = None
    """Set if the site holds a copy."""

    @property
    def project(self) -> str:
        return canonicalize_name(self.entry.wheel.name)

    @property
    def index(self) -> str:
        """The name of the package index that lists it.

        Installers cannot tell these variants apart, so each has an index of its own.
        """
        wheel = self.entry.wheel
        parts = [
            wheel.cuda and f"cu{wheel.cuda.replace('.', '')}",
            wheel.torch and f"torch{'.'.join(wheel.torch.split('.')[:2])}",
            wheel.label.cxx11abi is not None and f"cxx11abi{str(wheel.label.cxx11abi).lower()}",
        ]
        return "-".join(part for part in parts if part) or "unlabelled"


@dataclass(frozen=True)
class Site:
    title: str
    offers: tuple[SiteWheel, ...]


def from_directory(directory: Path) -> Site:
    built = read_built(directory)
    if built.refused:
        raise refusal_error(built.refused, "No index was written")
    offers = (
        SiteWheel(wheel.entry, f"{COPIES}/{quote(wheel.entry.file)}", wheel.metadata, wheel.path)
        for wheel in built.wheels
    )
    return Site("Prebuilt CUDA wheels", tuple(offers))


def from_dataset(repo: str, revision: str | None, listener: Listener) -> Site:
    from cuwheel_builder.publish.dataset import Dataset

    dataset = Dataset(repo, listener)
    snapshot = dataset.snapshot(revision)
    if not snapshot.commit:
        raise TransferError(
            f"The dataset {repo} does not exist, or is private.", "Check its name and HF_TOKEN."
        )
    # Published files never change, so links to the branch stay right, and lock files that hold them stay put.
    name = snapshot.source if revision else snapshot.name

    def offer(entry: ManifestEntry) -> SiteWheel:
        beside = f"{entry.file}.metadata"
        metadata = dataset.read(beside, snapshot.commit) if beside in snapshot.files else None
        return SiteWheel(entry, redacted(join_location(parse_location(name), entry.file)), metadata)

    if not snapshot.wheels:
        raise InputError(
            f"The dataset {repo} lists no wheel.", f"Publish some: cuwheel publish dist --repo {repo}"
        )
    return Site(repo, tuple(map(offer, snapshot.wheels)))


def copy_wheels(catalog: Site, site: Path) -> None:
    """Give the site the wheels that lie on this machine, laid out as a dataset is."""
    copies = [(offer, offer.path) for offer in catalog.offers if offer.path]
    for offer, path in copies:
        copy = site / COPIES / offer.entry.file
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        copy.with_name(f"{copy.name}.metadata").write_bytes(offer.metadata or b"")
    if copies:
        manifest = Manifest(sources=(".",), wheels=tuple(offer.entry for offer, _ in copies))
        (site / COPIES / MANIFEST_NAME).write_bytes(format_manifest(manifest).encode())
        (site / COPIES / SUMS_NAME).write_bytes(format_sums(manifest.sums).encode())
