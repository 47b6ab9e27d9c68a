"""Make an editable wheel of one that the builder made: it keeps what was built, and points to the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from cuwheel.projects.files import list_files
from cuwheel.projects.wheels import of_dist_info, read_members, rewrite

_MODULE = re.compile(r"([\w/]+?)(?:/__init__)?(?:\.py|(?:\.[\w-]+)?\.(?:so|pyd))")


def make_editable(wheel: Path, source: Path) -> None:
    members = read_members(wheel)
    mapping = _places_of_packages(members, list_files(source).files)
    kept = {name: data for name, data in members.items() if not _is_in(name, data, mapping)}
    modules = (match for name in kept if (match := _MODULE.fullmatch(name)))
    built = {
        match[1].replace("/", "."): match[0]
        for match in modules
        if match[1].partition("/")[0] in mapping and match[1] not in mapping
    }
    finder = (
        "__editable___" + re.sub(r"\W", "_", of_dist_info("RECORD", members).partition("-")[0]) + "_finder"
    )
    text = Path(__file__).with_name("editable_finder.txt").read_text()
    places = {name: str(path) for name, path in mapping.items()}
    text = text.replace("BUILT = {}", f"BUILT = {built!a}").replace(
        "MAPPING = {}", f"MAPPING = {places!a}", 1
    )
    rewrite(wheel, kept | {f"{finder}.py": text.encode(), f"{finder}.pth": f"import {finder}\n".encode()})


def _places_of_packages(contents: Mapping[str, bytes], files: Iterable[Path]) -> dict[str, Path]:
    """For each top-level package or module of the wheel, where most of its Python files came from."""
    by_name = defaultdict(list)
    for file in files:
        by_name[file.name].append(file)
    votes: dict[str, Counter[Path]] = defaultdict(Counter)
    for name in (name for name in contents if name.endswith(".py") and ".data/" not in name):
        top, *below = name.removesuffix(".py").split("/")
        for file in by_name[name.rpartition("/")[2]]:
            parts = file.with_suffix("").parts
            if parts[len(parts) - len(below) :] == tuple(below) and file.read_bytes() == contents[name]:
                votes[top][Path(*parts[: len(parts) - len(below)])] += 1
    return {
        top: max(places, key=lambda place: (places[place], place.name == top, -len(place.parts)))
        for top, places in votes.items()
    }


def _is_in(name: str, data: bytes, mapping: Mapping[str, Path]) -> bool:
    """Whether the source has this file. A library of that name there is some earlier build's."""
    top, _, below = name.partition("/")
    if not below:
        return name.endswith(".py") and name.removesuffix(".py") in mapping
    file = mapping[top] / below if top in mapping else None
    return bool(file and file.is_file() and not file.is_symlink() and file.read_bytes() == data)
