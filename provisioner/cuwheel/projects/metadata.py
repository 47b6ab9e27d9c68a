"""Read what a source says of itself in PKG-INFO, pyproject.toml, setup.cfg and setup.py. Nothing is run."""

import ast
import configparser
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli
from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuwheel.core.errors import InputError
from cuwheel.documents.text import read_text
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.headers import Headers


@dataclass(frozen=True)
class Project:
    directory: Path

    def field(self, name: str) -> str:
        """The `name`, `version`, `license` or `description`. Empty if absent, or only known by running."""
        declared = self._table("project").get(name)
        candidates = [
            *(self.pkg_info.get(key) for key in _HEADERS[name]),
            declared.get("text") if isinstance(declared, dict) else declared,
            self._setup_cfg.get("metadata", name, fallback=""),
            *(value.value for value in self._setup_argument(name) if isinstance(value, ast.Constant)),
        ]
        known = (each.strip() for each in candidates if isinstance(each, str))
        return next(
            (each for each in known if each and each != "UNKNOWN" and not each.startswith(_COMPUTED)), ""
        )

    @cached_property
    def pkg_info(self) -> Headers:
        file = self.directory / "PKG-INFO"
        return Headers.parse(file.read_bytes() if file.is_file() else b"")

    @property
    def backend(self) -> str:
        return str(self._table("build-system").get("build-backend", ""))

    @property
    def build_requirements(self) -> list[str]:
        declared = self._table("build-system").get("requires")
        lists = (
            each for each in self._setup_argument("setup_requires") if isinstance(each, ast.List | ast.Tuple)
        )
        in_setup = (item.value for each in lists for item in each.elts if isinstance(item, ast.Constant))
        return [
            each
            for each in (*(declared if isinstance(declared, list) else ()), *in_setup)
            if isinstance(each, str)
        ]

    @property
    def requirements(self) -> tuple[list[str], bool]:
        """What its wheel will require, with those of its extras, and whether that is certain."""
        project, info = self._table("project"), self.pkg_info
        if project and "dependencies" not in project.get("dynamic", ()):
            optional = project.get("optional-dependencies")
            extras = (
                _with_extra(line, extra)
                for extra, lines in (optional.items() if isinstance(optional, dict) else ())
                for line in _valid(lines)
            )
            is_certain = "optional-dependencies" not in project.get("dynamic", ())
            return [*_valid(project.get("dependencies")), *extras], is_certain
        if info.requirements or version_tuple(info.get("Metadata-Version") or "1") >= (2, 2):
            return _valid(list(info.requirements)), "requires-dist" not in map(
                str.lower, info.get_all("Dynamic")
            )
        lists = [value for value in self._setup_argument("install_requires") if isinstance(value, ast.List)]
        written = (
            [item.value for item in lists[0].elts if isinstance(item, ast.Constant)]
            if len(lists) == 1
            else []
        )
        return _valid(
            written or self._setup_cfg.get("options", "install_requires", fallback="").split("\n")
        ), False

    @property
    def requires_python(self) -> str:
        written = (
            value.value
            for value in self._setup_argument("python_requires")
            if isinstance(value, ast.Constant)
        )
        declared = self._table("project").get("requires-python"), *written
        return next((text for text in declared if isinstance(text, str)), "")

    @property
    def is_package(self) -> bool:
        uv = self._table("tool").get("uv")
        chosen = uv.get("package") if isinstance(uv, dict) else None
        calls = (node for node in ast.walk(self._setup_py) if isinstance(node, ast.Call))
        return chosen is not False and bool(
            chosen or self.build_system or any(ast.unparse(call.func).endswith("setup") for call in calls)
        )

    @property
    def build_system(self) -> dict[str, Any]:
        return self._table("build-system")

    @cached_property
    def build_text(self) -> str:
        """What says how it is built: its backend, its build requirements, and setup.py without comments."""
        declared = self._table("tool").get("setuptools")
        modules = "ext-modules" if isinstance(declared, dict) and "ext-modules" in declared else ""
        return " ".join([self.backend, modules, *self.build_requirements, ast.unparse(self._setup_py)])

    @property
    def takes_version_from_git(self) -> bool:
        """Whether the project's build reads git tags, as it does to work out a version."""
        return bool(_READS_TAGS.search(self.build_text))

    @property
    def packages_tracked_files(self) -> bool:
        """Whether setuptools-scm adds the files that git tracks to the project's wheel."""
        return bool(re.search(r"setuptools.scm", self.build_text))

    @property
    def asks_git(self) -> bool:
        """Whether the project's build runs git on its own source, if only to learn the commit."""
        return self.takes_version_from_git or bool(_READS_COMMIT.search(self.build_text))

    @property
    def uses_cmake(self) -> bool:
        """Some sources have a CMakeLists.txt only for their C++ users."""
        return bool(re.search(r"cmake|scikit.build|skbuild", self.build_text, re.IGNORECASE))

    @property
    def setup_imports(self) -> set[str]:
        """The top-level modules that setup.py imports, other than the source's own."""
        own = {name for name in self.imported_modules if any(self.directory.glob(f"{name}/__init__.py"))}
        return {name for name in self.imported_modules - own if not (self.directory / f"{name}.py").exists()}

    @cached_property
    def imported_modules(self) -> set[str]:
        names = set()
        for node in ast.walk(self._setup_py):
            if isinstance(node, ast.Import):
                names |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(str(node.module).partition(".")[0])
        return names

    @property
    def setup_variables(self) -> dict[str, str | None]:
        """The environment variables that setup.py reads, each with the text that it compares it to."""
        found: dict[str, str | None] = {}
        for node in ast.walk(self._setup_py):
            if name := _variable(node):
                found.setdefault(name, None)
            elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.In):
                texts = (
                    each.value for each in ast.walk(node.comparators[0]) if isinstance(each, ast.Constant)
                )
                value = next((text for text in texts if isinstance(text, str)), None)
                found |= {name: value for name in map(_variable, ast.walk(node.left)) if name and value}
        return found

    def _setup_argument(self, name: str) -> Iterator[ast.expr]:
        """The values given to setup() for an argument. A plain variable stands for what is assigned to it."""
        nodes = list(ast.walk(self._setup_py))
        calls = (
            each for each in nodes if isinstance(each, ast.Call) and ast.unparse(each.func).endswith("setup")
        )
        for value in (keyword.value for call in calls for keyword in call.keywords if keyword.arg == name):
            yield value
            assignments = (
                each for each in nodes if isinstance(each, ast.Assign) and isinstance(value, ast.Name)
            )
            yield from (
                each.value for each in assignments if ast.unparse(each.targets[0]) == ast.unparse(value)
            )

    def _table(self, name: str) -> dict[str, Any]:
        table = self._pyproject.get(name)
        return table if isinstance(table, dict) else {}

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        file = self.directory / "pyproject.toml"
        try:
            return tomli.loads(read_text(file)) if file.is_file() else {}
        except (tomli.TOMLDecodeError, RecursionError) as failure:
            raise InputError(f"{file} is not valid TOML: {failure}.", "Correct it.") from None

    @cached_property
    def _setup_cfg(self) -> configparser.RawConfigParser:
        parser = configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error, UnicodeError):
            parser.read(self.directory / "setup.cfg", "utf-8-sig")
        return parser

    @cached_property
    def _setup_py(self) -> ast.Module:
        """One that this Python cannot parse counts as empty. The build will show what is wrong with it."""
        with suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse((self.directory / "setup.py").read_bytes())
        return ast.Module([], [])


_HEADERS = {
    "name": ("Name",),
    "version": ("Version",),
    "license": ("License-Expression", "License"),
    "description": ("Summary",),
}
_READS_TAGS = re.compile(
    r"setuptools.scm|hatch.vcs|versioneer|\bpbr\b|dynamic.versioning|\bgit\W+(describe|rev-list|tag)\b"
)
_READS_COMMIT = re.compile(r"\bgit\b.{0,40}\b(rev-parse|log|show|branch|submodule)\b")
_COMPUTED = ("attr:", "file:")


def _valid(lines: object) -> list[str]:
    """The requirements among `lines`. What is wrong with another, the build will say."""
    found = []
    for line in lines if isinstance(lines, list) else ():
        with suppress(InvalidRequirement, TypeError, RecursionError):
            found.append(str(Requirement(line)))
    return found


def _with_extra(line: str, extra: str) -> str:
    requirement, condition = Requirement(line), f'extra == "{canonicalize_name(extra)}"'
    with suppress(InvalidMarker):
        requirement.marker = Marker(
            f"({requirement.marker}) and {condition}" if requirement.marker else condition
        )
    return str(requirement)


def _variable(node: ast.AST) -> str | None:
    """The name in `os.getenv("NAME")`, `os.environ.get("NAME")` or `os.environ["NAME"]`."""
    if (
        isinstance(node, ast.Call)
        and node.args
        and ast.unparse(node.func).endswith(("getenv", "environ.get"))
    ):
        key = node.args[0]
    elif isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("environ"):
        key = node.slice
    else:
        return None
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
