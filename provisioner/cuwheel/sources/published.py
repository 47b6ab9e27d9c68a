"""Make a candidate of a listed wheel, from its name, its directory and its channel."""

import re
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cuwheel.core.errors import InputError
from cuwheel.fetch.locations import Location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channels import ListedWheel
from cuwheel.variants.tags import plain_platform
from cuwheel.wheel.facts import Contents, WheelFacts, facts_from_name
from cuwheel.wheel.label import Label, container_release, other_processor, read_directory_label


def candidate_of(listed: ListedWheel) -> Candidate | None:
    """None if its name does not parse."""
    link = listed.link
    try:
        facts = facts_from_name(
            link.file,
            Contents(requires_python=link.requires_python),
            level="name",
            sha256=link.sha256,
            size=link.size,
        )
    except InputError:
        return None
    path = link.file
    if not facts.is_pure and not (facts.torch and facts.cuda):
        named, facts = facts, facts.with_claims_of(reduce(Label.filled_from, _claims(listed, facts), Label()))
        # Variants that share a name need a directory each, wherever they are copied or pinned.
        path = path if facts.label == named.label else f"{_variant_name(facts.label)}/{path}"
    # Without a hash the file may have been replaced since it was listed, so its size proves nothing.
    download = DownloadRequest(link.file, link.sha256, link.size if link.sha256 else None, (link.location,))
    return Candidate(facts, download, path, listed=listed)


def is_for_other_torch_builds(candidate: Candidate, machine: Machine) -> bool:
    """Whether it is for ROCm, XPU or one of NVIDIA's containers, and the machine's torch is not."""
    local, torch = candidate.facts.version.local, machine.torch
    places = [
        local,
        *(() if candidate.facts.cuda or not candidate.listed else _directories_of(candidate.listed)),
    ]
    processor = next(filter(None, map(other_processor, places)), "cpu")
    container = container_release(local)
    return processor not in ("cpu", other_processor(torch)) or container not in (
        None,
        container_release(torch),
    )


def _variant_name(label: Label) -> str:
    cuda, torch = label.cuda and f"cu{label.cuda.replace('.', '')}", label.torch and f"torch{label.torch}"
    return f"{cuda or ''}{torch or ''}" or "other"


def _directories_of(listed: ListedWheel) -> list[str]:
    """The directories that may name the wheel's variant, nearest first. A release's tag is one of them."""
    location, page = listed.link.location, listed.page
    if listed.channel.is_default:  # Its directories are hashes.
        return []
    if isinstance(location, str):
        return [*_directories(location), *_directories(page)]
    # Only the part below the channel's own directory counts, since a home directory may be called anything.
    is_below = isinstance(page, Path) and location.parent.is_relative_to(page)
    return list(reversed(location.parent.relative_to(page).parts)) if is_below else []


def _directories(url: Location) -> list[str]:
    path = unquote(urlsplit(url).path) if isinstance(url, str) else ""
    # The owner and name of a repository say nothing of one wheel in it.
    below = re.split(r"/(?:releases/download|resolve)/", path, maxsplit=1)[-1]
    return [part for part in reversed(below.split("/")) if part and not part.endswith(".whl")]


def _claims(listed: ListedWheel, facts: WheelFacts) -> Iterator[Label]:
    yield from map(read_directory_label, _directories_of(listed))
    platforms = {None, *(plain_platform(tag.platform) for tag in facts.tags)}
    for variant in listed.channel.variant:
        if variant.platform in platforms:
            yield Label(variant.cuda, variant.torch)
