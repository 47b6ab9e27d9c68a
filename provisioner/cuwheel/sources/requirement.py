"""Parse one requirement as a user writes it: a name with versions, or where its wheel or source is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from cuwheel.core.paths import is_file
from cuwheel.fetch.locations import is_url, looks_like_path, name_of, parse_location
from cuwheel.sources.files import named_wheel, wheel_location
from cuwheel.sources.links import is_wheel_name
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import WheelFacts, facts_from_name
from cuwheel.wheel.metadata import without_browsers_changes

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference

_WHEEL = re.compile(
    r"(?P<place>.*?\.whl(?:[?#][^\s\[;]*)?)(?P<rest>(?:\[[^\]]*\])?\s*(?:;.*)?)", re.IGNORECASE
)
_NAMED_URL = re.compile(r"[\w.-]+\s*(?:\[[^\]]*\]\s*)?@")
_SOURCE = re.compile(r"^(git|hg|svn|bzr)\+|\.(tar(\.\w+)?|tgz|zip)(\[.*\])?\s*(;.*)?$", re.IGNORECASE)
_EXTRAS = re.compile(r"\[[\w\s,.-]*\](?=&|$)")


@dataclass(frozen=True)
class UserRequirement:
    """One requirement or constraint, which may name its very wheel."""

    requirement: Requirement
    wheel: str | None = None
    """A path or a URL."""
    hashes: frozenset[str] = frozenset()
    url: str | None = None
    """Of a constraint that names a source which cuwheel cannot install from. No other may stand in for it."""
    is_setting: bool = False
    """A constraint from pip's settings, which binds neither torch nor a manifest's own wheels."""

    project: "Reference | None" = None
    """Its source. Until that is read, `requirement` may have no true name."""

    @property
    def name(self) -> str:
        return normalize_name(self.requirement.name)


def parse_requirement(text: str, base: Path | None = None, root: Path | None = None) -> UserRequirement:
    """Parse a requirement, or the path or URL of a wheel or a source.

    A relative path starts from `root`, by default the current directory, or else from `base`.
    Raise ValueError with a cause, and perhaps a fix.
    """
    text = text.strip()
    is_named = _NAMED_URL.match(text) and not is_file(text)
    if (wheel := _WHEEL.fullmatch(text)) and not is_named:
        place = _beside(wheel["place"], base, root)
        return UserRequirement(_requirement(facts_of(place).name + wheel["rest"], text), place)
    if not is_named and (
        is_url(text) or _SOURCE.search(text) or looks_like_path(text, extensions=base is None)
    ):
        return parse_source(_split_marker(text)[0], base, root)
    requirement = _requirement(text, text)
    url, requirement.url = requirement.url, None
    if url and not _WHEEL.fullmatch(url):
        source = parse_source(url, base, root).project
        return UserRequirement(
            requirement, project=source and replace(source, name=normalize_name(requirement.name))
        )
    wanted = UserRequirement(requirement, url and _beside(url, base, root))
    if wanted.wheel and (held := facts_of(wanted.wheel).name) != wanted.name:
        raise ValueError(
            f"The wheel given for {requirement.name} is one of {held}.", "Correct the name or the URL."
        )
    return wanted


def parse_source(text: str, base: Path | None = None, root: Path | None = None) -> UserRequirement:
    """Parse a directory, an sdist or a git URL, perhaps with extras."""
    from cuwheel.projects.reference import parse_reference

    extras = match[0] if (match := _EXTRAS.search(text)) else ""
    place = _beside(_EXTRAS.sub("", text, 1).strip(), base, root)
    urlsplit(place if is_url(place) else "")  # Raises ValueError for one that is not valid.
    if not is_url(place) and is_file(place) and not _SOURCE.search(place):
        raise ValueError(
            f"{place[:200]} is neither a wheel, an sdist nor a manifest.",
            "A requirements file goes after -r.",
        )
    return UserRequirement(_requirement(f"unnamed{extras}", text), project=parse_reference(place))


def parse_constraint(text: str, base: Path | None, root: Path | None = None) -> UserRequirement:
    """Parse a constraint. It may name any URL or a missing file, since its package may not be needed."""
    if _NAMED_URL.match(text.strip()) and (url := (named := _requirement(text, text)).url):
        place = _beside(url, base, root) if _WHEEL.fullmatch(url) else None
        if not place or (isinstance(path := wheel_location(place), Path) and not is_file(path)):
            named.url = None
            return UserRequirement(named, url=url)
    if (line := parse_requirement(text, base, root)).project:
        raise ValueError("A constraint needs a name.", "Write it like NAME==VERSION.")
    return line


def is_for_other_machines(text: str, markers: Mapping[str, str]) -> bool:
    """Whether a line ends in a marker that is false. What comes before that then need not be a wheel."""
    marker = _split_marker(text)[1]
    try:
        return bool(marker) and not Marker(marker).evaluate({**markers, "extra": ""})
    except (InvalidMarker, RecursionError):
        return False
    except (ValueError, LookupError) as failure:
        raise ValueError(f"The marker of {text[:200]} is invalid: {failure}", "Correct it.") from None


def facts_of(wheel: str) -> WheelFacts:
    """What the name of the wheel at a path or URL says, or its contents if that name is not valid."""
    file = without_browsers_changes(name_of(wheel_location(wheel)))
    return facts_from_name(file) if is_wheel_name(file) else named_wheel(wheel).facts


def _requirement(text: str, shown: str) -> Requirement:
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        example = "Write one like flash-attn, gsplat==1.5.3 or 'natten>=0.21'."
        raise ValueError(f"{shown[:200]!r} is not a valid requirement.", example) from None


def _split_marker(text: str) -> tuple[str, str]:
    before, _, marker = text.partition("; " if "://" in text.partition(";")[0] and "; " in text else ";")
    return before.strip(), marker


def _beside(place: str, base: Path | None, root: Path | None) -> str:
    """pip takes a relative path from the current directory. People often mean the file's own."""
    place = re.sub(r"^file:(?!/)", "", place)
    if is_url(place) or re.match(r"\w{2,}\+", place):
        return place
    paths = [Path(parse_location(place, start)) for start in (root, *filter(None, [base]))]
    is_there = (
        path.is_file() or any(is_file(path / name) for name in ("setup.py", "pyproject.toml"))
        for path in paths
    )
    path = next(compress(paths, is_there), None) or next(filter(Path.exists, paths), paths[-1])
    return str(path) if base or root else place
