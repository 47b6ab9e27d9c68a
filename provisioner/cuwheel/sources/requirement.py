"""Parse one requirement as a user writes it: a name with versions, or a wheel's path or URL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement

from cuwheel.core.paths import is_file
from cuwheel.fetch.locations import is_url, looks_like_path, name_of, parse_location
from cuwheel.sources.files import named_wheel, wheel_location
from cuwheel.sources.links import is_wheel_name
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import WheelFacts, facts_from_name
from cuwheel.wheel.metadata import without_browsers_changes

_WHEEL = re.compile(
    r"(?P<place>.*?\.whl(?:[?#][^\s\[;]*)?)(?P<rest>(?:\[[^\]]*\])?\s*(?:;.*)?)", re.IGNORECASE
)
_NAMED_URL = re.compile(r"[\w.-]+\s*(?:\[[^\]]*\]\s*)?@")
_SOURCE_ARCHIVE = re.compile(r"\.(tar\.\w+|tgz|zip)$", re.IGNORECASE)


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

    @property
    def name(self) -> str:
        return normalize_name(self.requirement.name)


def parse_requirement(text: str, base: Path | None = None) -> UserRequirement:
    """Parse a requirement, or a wheel's path or URL. Raise ValueError with a cause, and perhaps a fix."""
    text = text.strip()
    is_named = _NAMED_URL.match(text) and not is_file(text)
    if (wheel := _WHEEL.fullmatch(text)) and not is_named:
        place = _beside(wheel["place"], base)
        return UserRequirement(_requirement(facts_of(place).name + wheel["rest"], text), place)
    if not is_named and (is_url(text) or text.startswith("git+") or _SOURCE_ARCHIVE.search(text)):
        raise not_a_wheel(text)
    if not is_named and looks_like_path(text, extensions=base is None):
        raise ValueError(
            f"{text[:200]} looks like a path, and is neither a wheel nor a manifest.",
            "Check it. A requirements file goes after -r, and a directory of wheels after --find-links.",
        )
    requirement = _requirement(text, text)
    url, requirement.url = requirement.url, None
    if url and not _WHEEL.fullmatch(url):
        raise not_a_wheel(url)
    wanted = UserRequirement(requirement, url and _beside(url, base))
    if wanted.wheel and (held := facts_of(wanted.wheel).name) != wanted.name:
        raise ValueError(
            f"The wheel given for {requirement.name} is one of {held}.", "Correct the name or the URL."
        )
    return wanted


def parse_constraint(text: str, base: Path | None) -> UserRequirement:
    """Parse a constraint. It may name any URL or a missing file, since its package may not be needed."""
    if _NAMED_URL.match(text.strip()) and (url := (named := _requirement(text, text)).url):
        place = _beside(url, base) if _WHEEL.fullmatch(url) else None
        if not place or (isinstance(path := wheel_location(place), Path) and not is_file(path)):
            named.url = None
            return UserRequirement(named, url=url)
    return parse_requirement(text, base)


def is_for_other_machines(text: str, markers: Mapping[str, str]) -> bool:
    """Whether a line ends in a marker that is false. What comes before that then need not be a wheel."""
    _, semicolon, marker = text.partition("; " if "://" in text.partition(";")[0] and "; " in text else ";")
    try:
        return bool(semicolon) and not Marker(marker).evaluate({**markers, "extra": ""})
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


def not_a_wheel(place: str) -> ValueError:
    return ValueError(
        f"{place[:200]} is not a wheel, and cuwheel installs only wheels.",
        "Give its name to search for one, make one with `cuwheel build`, or install this with pip.",
    )


def _beside(place: str, base: Path | None) -> str:
    """pip takes a relative path from the current directory. People often mean the file's own."""
    if base and not is_url(place) and not Path(parse_location(place)).exists():
        return str(parse_location(place, base))
    return place
