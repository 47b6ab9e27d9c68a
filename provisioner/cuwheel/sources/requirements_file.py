"""Read requirements: from the command line, requirements.txt or pyproject.toml."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from cuwheel.documents.text import read_text
from cuwheel.errors import InputError
from cuwheel.fetch.locations import is_url, looks_like_path, name_of, parse_location
from cuwheel.fingerprint import is_file, note_volatile
from cuwheel.progress import Listener, Progress
from cuwheel.sources.files import named_wheel, wheel_location
from cuwheel.sources.links import is_wheel_name, valid_hash
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import WheelFacts, facts_from_name
from cuwheel.wheel.metadata import without_browsers_changes

MAX_LINES = 10_000

_COMMENT = re.compile(r"(?:^|\s)#.*")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_OPTION = re.compile(r"(--[\w-]+|-\w)[=\s]*(.*)")
_HASHES = re.compile(r"\s--hash[=\s]+(\S+)")
_WHEEL = re.compile(
    r"(?P<place>.*?\.whl(?:[?#][^\s\[;]*)?)(?P<rest>(?:\[[^\]]*\])?\s*(?:;.*)?)", re.IGNORECASE
)
_NAMED_URL = re.compile(r"[\w.-]+\s*(?:\[[^\]]*\]\s*)?@")
_SOURCE_ARCHIVE = re.compile(r"\.(tar\.\w+|tgz|zip)$", re.IGNORECASE)
_IGNORED = ("--pre", "--prefer-binary", "--only-binary", "--no-binary", "--trusted-host", "--require-hashes")
"""They choose among sources and wheels in ways that do not arise here."""


@dataclass
class UserRequirement:
    """One requirement, which may name its very wheel."""

    requirement: Requirement
    wheel: str | None = None
    """A path or a URL."""
    hashes: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return normalize_name(self.requirement.name)


@dataclass
class Requirements:
    requested: list[UserRequirement] = field(default_factory=list)
    constraints: list[Requirement] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    no_index: bool = False
    _files: set[Path] = field(default_factory=set)

    def add_argument(self, given: str) -> None:
        try:
            self.requested.append(parse_requirement(given))
        except ValueError as failure:
            raise InputError(*failure.args) from None

    def add_requirement(self, valid: str) -> None:
        """One of a manifest, which is never a path."""
        self.requested.append(UserRequirement(Requirement(valid)))

    def add_file(self, path: Path, *, constraints: bool = False) -> None:
        """A file that is included twice, or includes itself, is read once."""
        if path.resolve() in self._files:
            return
        self._files.add(path.resolve())
        lines = _project_lines(path) if path.suffix.lower() == ".toml" else _logical_lines(read_text(path))
        for count, (where, line) in enumerate(lines):
            try:
                if count == MAX_LINES:
                    raise ValueError(f"The file passes the limit of {MAX_LINES:,} lines.", "Check the path.")
                self._add_line(line, path, constraints)
            except ValueError as failure:
                cause, *fix = failure.args
                raise InputError(f"{path}:{where}: {cause}", *fix or ["Correct that line."]) from None

    def applying_to(
        self, markers: Mapping[str, str], listener: Listener
    ) -> tuple[list[UserRequirement], list[Requirement]]:
        """The requirements and the constraints whose markers hold. A wheel of torch counts as its version."""
        requested = []
        for each in (each for each in self.requested if _applies(each.requirement, markers)):
            if each.name == "torch" and each.wheel:
                listener(
                    Progress("note", "cuwheel never installs torch. Its wheel is only compared by version.")
                )
                each = UserRequirement(Requirement(f"torch=={_facts_of(each.wheel).version}"))
            requested.append(each)
        return requested, [each for each in self.constraints if _applies(each, markers)]

    def _add_line(self, line: str, path: Path, constraints: bool) -> None:
        if option := _OPTION.fullmatch(line):
            self._add_option(option[1], option[2], path, constraints)
            return
        hashes = [valid_hash(each.removeprefix("sha256:")) for each in _HASHES.findall(line)]
        if None in hashes:
            raise ValueError("A hash is not like --hash=sha256:HEX, with 64 digits.")
        wanted = parse_requirement(_HASHES.sub("", line), path.parent)
        wanted.hashes = frozenset(filter(None, hashes))
        self.constraints.append(wanted.requirement) if constraints else self.requested.append(wanted)

    def _add_option(self, flag: str, rest: str, path: Path, constraints: bool) -> None:
        value = shlex.split(rest)[0] if rest[:1] in ("'", '"') else rest
        if flag in ("-r", "--requirement", "-c", "--constraint"):
            if is_url(value):
                raise ValueError("A file cannot be included by its URL.", "Download it, and give its path.")
            included = Path(parse_location(value, path.parent))
            self.add_file(included, constraints=constraints or flag.lstrip("-")[0] == "c")
        elif flag in ("-i", "--index-url", "--extra-index-url"):
            self.indexes.append(value)
        elif flag in ("-f", "--find-links"):
            self.find_links.append(_beside(value, path.parent))
        elif flag == "--no-index":
            self.no_index = True
        elif flag in ("-e", "--editable"):
            raise _not_a_wheel(value)
        elif flag not in _IGNORED:
            raise ValueError(f"cuwheel does not know the option {flag}.", "Remove that line.")


def parse_requirement(text: str, base: Path | None = None) -> UserRequirement:
    """Parse a requirement, or a wheel's path or URL. Raise ValueError with a cause, and perhaps a fix."""
    text = text.strip()
    is_named = _NAMED_URL.match(text) and not is_file(text)
    if (wheel := _WHEEL.fullmatch(text)) and not is_named:
        place = _beside(wheel["place"], base)
        return UserRequirement(_requirement(_facts_of(place).name + wheel["rest"], text), place)
    if not is_named and (is_url(text) or text.startswith("git+") or _SOURCE_ARCHIVE.search(text)):
        raise _not_a_wheel(text)
    if not is_named and looks_like_path(text, extensions=base is None):
        raise ValueError(
            f"{text[:200]} looks like a path, and is neither a wheel nor a manifest.",
            "Check it. A requirements file goes after -r, and a directory of wheels after --find-links.",
        )
    requirement = _requirement(text, text)
    url, requirement.url = requirement.url, None
    if url and not _WHEEL.fullmatch(url):
        raise _not_a_wheel(url)
    wanted = UserRequirement(requirement, url and _beside(url, base))
    if wanted.wheel and (held := _facts_of(wanted.wheel).name) != wanted.name:
        raise ValueError(
            f"The wheel given for {requirement.name} is one of {held}.", "Correct the name or the URL."
        )
    return wanted


def _applies(requirement: Requirement, markers: Mapping[str, str]) -> bool:
    try:
        return not requirement.marker or requirement.marker.evaluate({**markers, "extra": ""})
    except (ValueError, LookupError) as failure:
        raise InputError(f"The marker of {requirement} is invalid: {failure}", "Correct it.") from None


def _facts_of(wheel: str) -> WheelFacts:
    """What the name of the wheel at a path or URL says, or its contents if that name is not valid."""
    file = without_browsers_changes(name_of(wheel_location(wheel)))
    return facts_from_name(file) if is_wheel_name(file) else named_wheel(wheel).facts


def _requirement(text: str, shown: str) -> Requirement:
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        example = "Write one like flash-attn, gsplat==1.5.3 or 'natten>=0.21'."
        raise ValueError(f"{shown[:200]!r} is not a valid requirement.", example) from None


def _not_a_wheel(place: str) -> ValueError:
    return ValueError(
        f"{place[:200]} is not a wheel, and cuwheel installs only wheels.",
        "Give its name to search for one, make one with `cuwheel build`, or install this with pip.",
    )


def _beside(place: str, base: Path | None) -> str:
    """pip takes a relative path from the current directory. People often mean the file's own."""
    if base and not is_url(place) and not Path(parse_location(place)).exists():
        return str(parse_location(place, base))
    return place


def _logical_lines(text: str) -> Iterator[tuple[object, str]]:
    """Each with the number of its first line, without comments, and with variables put in as pip does."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := "".join(parts).strip():
                yield number - len(parts) + 1, _VARIABLE.sub(_value_of, whole)
            parts = []


def _value_of(variable: re.Match[str]) -> str:
    note_volatile()
    return os.environ.get(variable[1]) or variable[0]


def _project_lines(path: Path) -> Iterator[tuple[object, str]]:
    import tomli

    try:
        lines = tomli.loads(read_text(path))["project"]["dependencies"]
    except (tomli.TOMLDecodeError, RecursionError) as failure:
        raise InputError(f"{path} is not valid TOML: {failure}.", "Correct the file.") from None
    except (KeyError, TypeError):
        lines = None
    if not (isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
        raise InputError(
            f"{path} has no list of requirements under [project] dependencies.",
            "Add one, or export a requirements.txt with the tool that manages it.",
        )
    return ((f" dependencies[{index}]", line) for index, line in enumerate(lines))
