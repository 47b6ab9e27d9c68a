"""What a wheel's Python sources show of its libraries. They are parsed on demand, and never run."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from cuwheel.core.errors import CuwheelError

if TYPE_CHECKING:
    import ast
    from pathlib import Path

MAX_METADATA = 16 << 20

_MODULES_FOR_A_UNIT = 20
_DATA_DIRECTORY = re.compile(r"[^/]*\.data/(?:purelib|platlib)/")
_MODULE = re.compile(r"((?:\w+/)*?\w+?)(?:/__init__)?(?:\.py|(?:\.[\w-]+)?\.(?:so|pyd))")
_LOADS_LIBRARIES = re.compile(rb"[CN]DLL|LoadLibrary|load_library|add_dll_directory|dlopen|pathfinder")
_IMPORTS_A_LOADER = re.compile(rb"^[ \t]*(?:import|from) (?:torch|cupy|cuda)\b", re.MULTILINE)
_NAMES_NVIDIAS = re.compile(rb"""["'/]nvidia["'/.]|import nvidia|from nvidia|pathfinder|cudart|cublas""")


def installed_path(path: str) -> str:
    """The path of a wheel's member below site-packages."""
    return path[match.end() :] if (match := _DATA_DIRECTORY.match(path)) else path


def read_start(path: "Path") -> bytes:
    """An unpacked member, up to the limit for those that are read whole."""
    with path.open("rb") as stream:
        return stream.read(MAX_METADATA)


def rests_on_cuda_sources(files: Collection[str]) -> bool:
    """Whether a package is largely CUDA sources. A library of models may have a few that are optional."""
    units, modules = (sum(file.endswith(suffix) for file in files) for suffix in (".cu", ".py"))
    return units > 0 and units * _MODULES_FOR_A_UNIT >= modules


class PythonSources:
    def __init__(self, name: str, files: Collection[str], read: Callable[[str], bytes]) -> None:
        self._name = name
        self._files = files
        self._read_file = read

    @cached_property
    def main_modules(self) -> list[str]:
        """What a user imports: the top-level packages that are named like the distribution, or else all."""
        packages = self._top_level_packages or [name for name in self._modules if "." not in name]
        named = [package for package in packages if self._name.startswith(package.lower().replace(".", "_"))]
        return named or [package for package in packages if not package.startswith("_")] or packages

    @cached_property
    def need_nvcc(self) -> bool:
        return rests_on_cuda_sources(self._files)

    def is_imported(self, path: str) -> bool:
        """Whether importing the package fails when this extension module does."""
        return _module_name(path) in self._imported

    def is_opened_at_import(self, path: str) -> bool:
        """Whether a module that the import runs names this library, and opens libraries with no fallback."""
        import ast

        stem = re.escape(path.rpartition("/")[2].partition(".")[0].encode())
        for module in self._imported:
            source = self._read(self._modules[module]) if self._modules[module].endswith(".py") else b""
            if _LOADS_LIBRARIES.search(source) and re.search(rb"""["'/]%s["'.]""" % stem, source):
                blocks = (node for node in ast.walk(_parsed(source)) if isinstance(node, ast.Try))
                opening = [block for block in blocks if _LOADS_LIBRARIES.search(ast.unparse(block).encode())]
                handlers = (handler for block in opening for handler in block.handlers)
                if all(
                    any(isinstance(node, ast.Raise) for node in ast.walk(handler)) for handler in handlers
                ):
                    return True
        return False

    def is_only_tried(self, path: str) -> bool:
        """Whether some source imports this extension module in a `try`, and goes on if that fails."""
        if not (name := _module_name(path)) or self.is_imported(path):
            return False
        word = name.rpartition(".")[2].encode()
        users = (
            module
            for module, file in self._modules.items()
            if file.endswith(".py") and word in self._read(file)
        )
        tried = (imported for module in users for imported in self._imports_of(module, _guarded))
        return any(name in (imported, *_parents(imported)) for imported in tried)

    def is_in_other_package(self, path: str) -> bool:
        """Whether a file belongs to a second top-level package, which importing the main one leaves alone."""
        dotted = installed_path(path).replace("/", ".")
        others = (package for package in self._top_level_packages if package not in self.main_modules)
        return any(dotted.startswith(f"{other}.") and other not in self._imported for other in others)

    @cached_property
    def loads_libraries(self) -> bool:
        """Whether it has code that opens libraries by their paths, or changes where they are looked for."""
        return self._mentions(_LOADS_LIBRARIES)

    @cached_property
    def finds_nvidias_libraries(self) -> bool:
        """Whether it may load the libraries of NVIDIA's wheels itself, or imports a package that does."""
        return self._mentions(_IMPORTS_A_LOADER) or (self.loads_libraries and self._mentions(_NAMES_NVIDIAS))

    def _mentions(self, pattern: re.Pattern[bytes]) -> bool:
        return any(pattern.search(self._read(path)) for path in self._files if path.endswith(".py"))

    @cached_property
    def _modules(self) -> dict[str, str]:
        """Each module's file. Python prefers an extension module to a source of the same name."""
        paths = sorted(self._files, key=lambda path: not path.endswith(".py"))
        return {name: path for path in paths if (name := _module_name(path))}

    @cached_property
    def _top_level_packages(self) -> list[str]:
        """One in a namespace package counts too."""
        packages = {name for name, path in self._modules.items() if "/__init__." in path}
        return sorted(name for name in packages if packages.isdisjoint(_parents(name)))

    @cached_property
    def _imported(self) -> set[str]:
        waiting = list(self.main_modules)
        seen = set(waiting)
        for module in waiting:
            for name in self._imports_of(module, lambda tree: _unconditional(tree.body, tree)):
                new = [
                    prefix
                    for prefix in (*_parents(name), name)
                    if prefix in self._modules and prefix not in seen
                ]
                seen.update(new)
                waiting += new
        return seen

    def _imports_of(
        self, module: str, select: Callable[["ast.Module"], Iterator["ast.stmt"]]
    ) -> Iterator[str]:
        import ast

        if not (path := self._modules[module]).endswith(".py"):
            return
        tree = _parsed(self._read(path))
        package = module.split(".") if path.endswith("/__init__.py") else module.split(".")[:-1]
        for statement in select(tree):
            if isinstance(statement, ast.Import):
                yield from (name.name for name in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                start = package[: len(package) - statement.level + 1] if statement.level else []
                base = [*start, *filter(None, [statement.module])]
                yield from (".".join([*base, name.name]) for name in statement.names)

    def _read(self, path: str) -> bytes:
        try:
            return self._read_file(path)
        except (OSError, CuwheelError):
            return b""


def _parsed(source: bytes) -> "ast.Module":
    """An empty module if the source cannot be parsed, since it may be for a later Python."""
    import ast

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _module_name(path: str) -> str | None:
    match = _MODULE.fullmatch(installed_path(path))
    return match[1].replace("/", ".") if match else None


def _parents(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _unconditional(body: Iterable["ast.stmt"], module: "ast.Module") -> Iterator["ast.stmt"]:
    """The statements that always run, and whose failure ends the import."""
    import ast

    for statement in body:
        if isinstance(statement, ast.Try) and all(_raises(handler, module) for handler in statement.handlers):
            yield from _unconditional([*statement.body, *statement.orelse], module)
        else:
            yield statement


def _guarded(module: "ast.Module") -> Iterator["ast.stmt"]:
    import ast

    for block in (t for t in ast.walk(module) if isinstance(t, ast.Try)):
        if not all(_raises(handler, module) for handler in block.handlers):
            yield from block.body


def _raises(handler: "ast.ExceptHandler", module: "ast.Module") -> bool:
    """Whether a handler raises, or keeps its exception in a variable that the module raises later."""
    import ast

    kept = {
        ast.unparse(statement.targets[0]) for statement in handler.body if isinstance(statement, ast.Assign)
    }
    later = (statement for block in module.body if isinstance(block, ast.If) for statement in block.body)
    raised = {
        ast.unparse(statement.exc)
        for statement in later
        if isinstance(statement, ast.Raise) and statement.exc
    }
    return isinstance(handler.body[-1], ast.Raise) or bool(kept & raised)
