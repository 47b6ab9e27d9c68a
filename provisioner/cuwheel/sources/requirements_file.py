"""Gather requirements, constraints and sources: from the command line, and from each kind of file.

Each line is obeyed as pip obeys it, or is an error. None is ignored.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from packaging.requirements import Requirement

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import name_list
from cuwheel.core.paths import is_file
from cuwheel.documents.text import read_text
from cuwheel.fetch.locations import parse_location, redacted
from cuwheel.sources.links import valid_hash
from cuwheel.sources.pip_format import Option, logical_lines, split_line
from cuwheel.sources.requirement import (
    UserRequirement,
    facts_of,
    is_for_other_machines,
    parse_constraint,
    parse_requirement,
    parse_source,
)
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.projects.reference import Reference

MAX_LINES = 10_000
MAX_NESTING = 32


@dataclass
class Requirements:
    markers: Mapping[str, str] = field(default_factory=dict)
    """The target's. What is for other machines is left out."""
    root: Path | None = None
    """Where relative paths start. By default, the current directory."""
    extras: Sequence[str] = ()
    groups: Sequence[str] = ()
    """Those to take from a pyproject.toml or pylock.toml."""
    for_sync: bool = False
    """torch is to be installed too, and so is the project that a pyproject.toml describes."""
    with_dependencies: bool = True
    """False once a lock is read, which has them all."""
    python: list[str] = field(default_factory=list)
    """Specifiers."""
    cuda: str | None = None
    """The CUDA that a conda environment pins."""
    texts: list[str] = field(default_factory=list)
    """Those of the files that were read."""
    files: set[Path] = field(default_factory=set)
    found: set[str] = field(default_factory=set)
    """Each extra and group that some file has, like `extra dev`."""
    earlier_builds: list["Reference"] = field(default_factory=list)
    projects_read: set[Path] = field(default_factory=set)
    requested: list[UserRequirement] = field(default_factory=list)
    constraints: list[UserRequirement] = field(default_factory=list)
    index_url: str | None = None
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    only_sources: dict[str, tuple[Literal["index", "find-links"], str]] = field(default_factory=dict)
    trusted_hosts: list[str] = field(default_factory=list)
    switches: set[str] = field(default_factory=set)
    """Like `--pre` and `--no-index`."""
    formats: dict[str, bool] = field(default_factory=dict)
    """For a name, or `:all:`, True allows only wheels and False only sdists."""
    notes: list[str] = field(default_factory=list)
    _including: list[Path] = field(default_factory=list)
    _lines: int = 0

    @property
    def requires_hashes(self) -> bool:
        """As with pip, one hash makes them all required."""
        has_one = any(requirement.hashes for requirement in (*self.requested, *self.constraints))
        return "--require-hashes" in self.switches or (has_one and "--no-require-hashes" not in self.switches)

    def add_argument(self, given: str, *, editable: bool = False) -> None:
        try:
            self.add_editable(given, None) if editable else self.add_line(given, None)
        except ValueError as failure:
            raise InputError(*failure.args) from None

    def add_requirement(self, valid: str) -> None:
        """One of a manifest, which is never a path."""
        if not is_for_other_machines(valid, self.markers):
            self.requested.append(UserRequirement(Requirement(valid)))

    def add_file(self, path: Path, *, constraints: bool = False) -> None:
        suffix = "" if constraints else path.suffix.lower()
        if suffix == ".toml" and path.name.startswith("pylock."):
            from cuwheel.sources.pylock import read_lock

            read_lock(path, self)
        elif suffix == ".toml":
            from cuwheel.sources.pyproject import read_project

            read_project(path, self)
        else:
            self._including.append(path.resolve())
            if suffix in (".yml", ".yaml"):
                from cuwheel.sources.conda_file import read_environment_file

                read_environment_file(path, self)
            else:
                self.add_text(self.read(path), str(path), path.parent, constraints=constraints)
            self._including.pop()

    def read(self, path: Path) -> str:
        self.texts.append(read_text(path))
        self.files.add(path.resolve())
        return self.texts[-1]

    def require_all_found(self) -> None:
        for kind, names in (("extra", self.extras), ("group", self.groups)):
            if absent := [name for name in names if f"{kind} {normalize_name(name)}" not in self.found]:
                has = name_list(
                    sorted(line.partition(" ")[2] for line in self.found if line.startswith(kind))
                )
                fix = (
                    f"There is {has}."
                    if has
                    else "It is looked for in the pyproject.toml that is given to -r."
                )
                raise InputError(f"There is no {kind} {absent[0]}.", fix)

    def add_text(
        self, text: str, title: str, base: Path | None, *, constraints: bool, first: int = 1
    ) -> None:
        """Add the lines of a file in the directory `base`. One from a server has none."""
        for number, line in logical_lines(text):
            try:
                self._lines += 1
                if self._lines > MAX_LINES:
                    raise ValueError(f"The files pass the limit of {MAX_LINES:,} lines.", "Check the path.")
                self._add_line_of_file(line, base, constraints)
            except ValueError as failure:
                cause, *fix = failure.args
                raise InputError(
                    f"{title}:{first + number - 1}: {cause}", *fix or ["Correct that line."]
                ) from None

    def add_line(
        self,
        text: str,
        base: Path | None,
        *,
        is_constraint: bool = False,
        hashes: frozenset[str] = frozenset(),
    ) -> None:
        """Add a requirement without options. Raise ValueError with a cause, and perhaps a fix."""
        if is_for_other_machines(text, self.markers):
            return
        wanted = replace(
            (parse_constraint if is_constraint else parse_requirement)(text, base, self.root), hashes=hashes
        )
        if wanted.project:
            self.add_project(wanted)
            return
        if wanted.name == "torch" and wanted.wheel and not self.for_sync:
            self.notes.append("cuwheel never installs torch. Its wheel is only compared by version.")
            wanted = UserRequirement(Requirement(f"torch=={facts_of(wanted.wheel).version}"))
        if is_constraint and wanted.requirement.extras:
            raise ValueError("A constraint cannot have extras.")
        (self.constraints if is_constraint else self.requested).append(wanted)

    def add_editable(self, text: str, base: Path | None) -> None:
        if is_for_other_machines(text, self.markers):
            return
        wanted = (parse_requirement if re.search(r" ?@ |;", text) else parse_source)(text, base, self.root)
        if not wanted.project or wanted.project.archive:
            raise ValueError(f"{text[:200]} cannot be editable.", "Give -e a directory.")
        if wanted.project.git:
            self.notes.append(
                f"{wanted.project} is installed as a copy. To edit it, clone it and give -e that."
            )
        self.add_project(replace(wanted, project=replace(wanted.project, editable=bool(wanted.project.path))))

    def add_project(self, wanted: UserRequirement) -> None:
        """Add a requirement that names a source, with the sources that its pyproject.toml gives to uv."""
        assert wanted.project
        self.requested.append(wanted)
        if (
            wanted.project.path
            and self.with_dependencies
            and is_file(file := Path(wanted.project.path, "pyproject.toml"))
        ):
            from cuwheel.sources.pyproject import follow_sources

            follow_sources(file, wanted.requirement.extras, self)

    def add_pinned(self, project: "Reference") -> None:
        """Add a source of a manifest or a lock. One that was found by its name is looked up so again."""
        if not project.is_by_name:
            self.requested.append(UserRequirement(Requirement(project.name or "unnamed"), project=project))
            return
        hashes = frozenset(filter(None, [project.sha256]))
        self.requested.append(UserRequirement(Requirement(str(project)), hashes=hashes))
        self.switches.add("--no-require-hashes")
        self.formats[str(project.name)] = False
        self.earlier_builds.append(project)

    def set_format(self, names: str, *, takes_wheels: bool) -> None:
        for name in names.split(","):
            if name == ":all:":
                self.formats = {name: takes_wheels}
            elif name == ":none:":
                self.formats = {key: value for key, value in self.formats.items() if value != takes_wheels}
            else:
                self.formats[normalize_name(name)] = takes_wheels

    def _add_line_of_file(self, line: str, base: Path | None, constraints: bool) -> None:
        text, options = split_line(line)
        if text:
            if other := next((flag for flag, _ in options if flag != "--hash"), None):
                raise ValueError(f"{other} has no effect after a requirement.", "Give it a line of its own.")
            hashes = _sha256s([value for _, value in options])
            self.add_line(text, base, is_constraint=constraints, hashes=hashes)
            return
        flags = [flag for flag, _ in options]
        if "--hash" in flags:
            raise ValueError(
                "This hash belongs to no requirement.", "End the line before it with a backslash."
            )
        if (flags[1:] and {"--requirement", "--constraint"} & set(flags)) or flags.count("--find-links") > 1:
            raise ValueError(
                "pip obeys only one of the options on this line.", "Give each a line of its own."
            )
        # Within a line, --index-url does not undo --extra-index-url.
        for option in sorted(options, key=lambda option: option[0] != "--index-url"):
            self._add_option(option, base)

    def _add_option(self, option: Option, base: Path | None) -> None:
        match option:
            case ("--requirement" | "--constraint") as flag, place:
                self._include(place, base, constraints=flag == "--constraint")
            case "--editable", place:
                self.add_editable(place, base)
            case "--index-url", url:
                dropped = (redacted(parse_location(extra)) for extra in self.extra_indexes)
                self.notes += (
                    f"As with pip, a later --index-url drops the extra index {index}." for index in dropped
                )
                self.index_url, self.extra_indexes = url, []
            case "--extra-index-url", url:
                self.extra_indexes.append(url)
            case "--find-links", place:
                beside = parse_location(place, base)
                self.find_links.append(str(beside) if isinstance(beside, Path) and beside.exists() else place)
            case "--trusted-host", host:
                self.trusted_hosts.append(host)
            case ("--no-binary" | "--only-binary") as flag, names:
                self.set_format(names, takes_wheels=flag == "--only-binary")
            case switch, _:
                self.switches.add(switch)
                if self.switches >= {"--require-hashes", "--no-require-hashes"}:
                    raise ValueError("--require-hashes and --no-require-hashes contradict each other.")

    def _include(self, place: str, base: Path | None, *, constraints: bool) -> None:
        place = re.sub(r"^file:(?!/)", "", place)
        if base is None or not isinstance(path := parse_location(place, base), Path):
            raise ValueError("A file cannot be included by its URL.", "Download it, and give its path.")
        if path.resolve() in self._including:
            raise ValueError(f"{place} includes itself.")
        if len(self._including) >= MAX_NESTING:
            raise ValueError(f"The files include each other past the limit of {MAX_NESTING} levels.")
        self.add_file(path, constraints=constraints)


def _sha256s(hashes: list[str]) -> frozenset[str]:
    """A stronger hash may stand beside a SHA-256, which is the one that is checked."""
    checked = [given for given in hashes if not given.startswith(("sha384:", "sha512:"))]
    sha256s = [valid_hash(given.removeprefix("sha256:")) for given in checked]
    if None in sha256s:
        raise ValueError("A hash is not like --hash=sha256:HEX, with 64 digits.")
    if hashes and not sha256s:
        raise ValueError("cuwheel checks only SHA-256, and this line has none.", "Add --hash=sha256:HEX.")
    return frozenset(filter(None, sha256s))
