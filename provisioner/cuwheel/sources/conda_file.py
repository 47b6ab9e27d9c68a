"""Read conda's environment.yml: its pip section, and those of its packages that the package index has too.

A name on the package index may be anyone's, so only those in conda_names.yaml are looked up there.
"""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from packaging.specifiers import SpecifierSet

from cuwheel.core.errors import InputError
from cuwheel.documents import tree

if TYPE_CHECKING:
    from cuwheel.sources.requirements_file import Requirements

_SPEC = re.compile(r"(?:\S+::)?(?P<name>\w[\w.+-]*)\s*(?P<rest>[^\[]*)(?:\[(?P<keys>.*)\])?")
_CLAUSE = re.compile(r"(?P<operator>[<>!~=]=|[<>=]|)\s*(?P<version>\d[\w.!+]*?|)(?P<star>\.?\*)?")
_SELECTORS = {"linux": {"linux", "unix", "linux64"}, "win32": {"win", "win64"}, "darwin": {"osx", "unix"}}


def is_environment_file(path: Path, text: str) -> bool:
    return tree.parse(text, str(path)).has("dependencies")


def read_environment_file(path: Path, into: "Requirements") -> None:
    text = into.read(path)
    document, lines = tree.parse(text, str(path)), text.split("\n")
    listed = document.value.get("dependencies") if isinstance(document.value, dict) else None
    if not listed or not isinstance(listed.value, list):
        raise InputError(f"{path} has no list under `dependencies`.", "Give -r conda's environment.yml.")
    left_out = []
    for item in (item for item in listed.value if _is_selected(lines[item.line - 1], into)):
        if isinstance(item.value, dict) and item.value.keys() == {"pip"}:
            _add_pip_section(item.value["pip"], path, lines, into)
        elif isinstance(item.value, str):
            try:
                left_out += _add_package(item.value, into)
            except ValueError:
                message = f"{path}:{item.line}: {item.value[:100]!r} is not a package as conda writes one."
                raise InputError(message, "Write it like numpy=1.26 or numpy>=1.24.") from None
        elif item.value is not None:
            raise InputError(
                f"{path}:{item.line}: this is neither a package nor the pip section.", "Check its indent."
            )
    if left_out:
        into.notes.append(
            f"Left out of {path.name}, as the package index is not known to have the same project: "
            f"{', '.join(dict.fromkeys(left_out))}."
        )


def _is_selected(line: str, into: "Requirements") -> bool:
    """Follow a selector like `# [win]`, which conda-lock and others read."""
    selector = re.search(r"#\s*\[(not )?(linux|linux64|win|win64|osx|unix)\]\s*$", line)
    return not selector or (selector[2] in _SELECTORS.get(into.markers.get("sys_platform", ""), ())) != bool(
        selector[1]
    )


def _add_pip_section(section: tree.Node, path: Path, lines: list[str], into: "Requirements") -> None:
    """conda runs pip in the file's directory."""
    root, into.root = into.root, path.parent
    for item in section.value if isinstance(section.value, list) else [section]:
        if not isinstance(item.value, str | None):
            raise InputError(f"{path}:{item.line}: this is not a line for pip.", "Put it in quotes.")
        if item.value and _is_selected(lines[item.line - 1], into):
            into.add_text(item.value, str(path), path.parent, constraints=False, first=item.line)
    into.root = root


def _add_package(spec: str, into: "Requirements") -> list[str]:
    """Return its name if it is left out and might be missed."""
    if not (match := _SPEC.fullmatch(spec.strip())):
        raise ValueError(spec)
    name, names = match["name"].lower(), _names()
    on_index = names["renamed"].get(name) or (name if name.replace("_", "-") in names["same"] else None)
    if not (on_index or name == "python" or name in names["cuda"]):
        return [] if any(fnmatchcase(name, pattern) for pattern in names["not_needed"]) else [name]
    in_brackets = re.search(r"version\s*=\s*(?:'([^']*)'|\"([^\"]*)\"|([^,]*))", match["keys"] or "")
    specifier = _specifier("".join(filter(None, in_brackets.groups())) if in_brackets else match["rest"])
    if name == "python":
        # conda's patch release is seldom the one that can be had, and all have one ABI.
        into.python.append(re.sub(r"==(\d+\.\d+)[\w.*]*", r"==\1.*", specifier))
    elif name in names["cuda"]:
        into.cuda = into.cuda or (pin[1] if (pin := re.match(r"==(\d+(\.\d+)?)", specifier)) else None)
    else:
        into.add_line(f"{on_index}{specifier}", None)
    return []


def _specifier(versions: str) -> str:
    """Turn conda's `=1.2`, `1.2.*` or `=1.2.3=BUILD` into pip's form. Of alternatives, the last counts."""
    text = re.sub(r"\s*(,|\||[<>!~=]=|[<>]|^=)\s*", r"\1", versions.strip())
    text, *build = re.split(r"(?<=[\w*])(?:=|\s+)", text, maxsplit=1)
    clauses = []
    for clause in filter(None, text.rpartition("|")[2].split(",")):
        if not (match := _CLAUSE.fullmatch(clause)) or not (match["version"] or match["star"]):
            raise ValueError(clause)
        operator, version = match["operator"], match["version"].rstrip(".")
        is_prefix = match["star"] or (operator == "=" and not build and version.count(".") < 2)
        if version and operator in ("", "=", "==", "!="):
            clauses.append(f"{'!=' if operator == '!=' else '=='}{version}{'.*' * bool(is_prefix)}")
        elif version:
            clauses.append(operator + version)
    SpecifierSet(",".join(clauses))
    return ",".join(clauses)


@cache
def _names() -> dict[str, Any]:
    names = yaml.load(Path(__file__).with_name("conda_names.yaml").read_bytes(), yaml.BaseLoader)
    return {key: value.split() if isinstance(value, str) else value for key, value in names.items()}
