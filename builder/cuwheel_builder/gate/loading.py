"""Load the recipe's modules and libraries beside the target's torch, on a machine with no driver."""

import glob
import json
import posixpath
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import pefile

from cuwheel.errors import BuildError
from cuwheel.process import run
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.filesystem.links import link, link_missing
from cuwheel_builder.finish.context import FinishContext

_TIMEOUT_SECONDS = 900


def loading(facts: WheelFacts, tree: Path, context: FinishContext) -> Iterator[str]:
    check, stub = context.target.recipe.check, context.directory / "driver"
    stub.mkdir()
    (_stub_nvcuda if context.target.windows else _stub_libcuda)(facts, tree, stub, context)
    # With its neighbours beside it, the wheel's RPATH is tested as well.
    link_missing(tree, context.site)
    yield from _probe(tree, context, check.modules, check.libraries)


def loading_unlisted(facts: WheelFacts, tree: Path, context: FinishContext) -> Iterator[str]:
    """After `loading`, try the wheel's other libraries. One may be optional, so a failure only warns."""
    check = context.target.recipe.check
    matched = {file for pattern in check.libraries for file in tree.glob(pattern)}
    unlisted = [
        glob.escape(library.path)
        for library in facts.libraries
        if not library.bundled
        and tree / library.path not in matched
        and _module_of(library.path) not in check.modules
    ]
    for failure in _probe(tree, context, (), unlisted) if unlisted else ():
        yield f"Not listed under the recipe's check: {failure}"


def _module_of(path: str) -> str:
    directory, name = posixpath.split(path)
    return posixpath.join(directory, name.partition(".")[0]).replace("/", ".")


def _probe(
    tree: Path, context: FinishContext, modules: Sequence[str], libraries: Sequence[str]
) -> Iterator[str]:
    stub = context.directory / "driver"
    asked = {
        "tree": str(tree),
        "torch": context.target.torch,
        "preload": [str(context.site / path) for path in context.target.recipe.check.preload],
        "modules": modules,
        "libraries": libraries,
        "dll_directories": [
            str(directory) for directory in (stub, *tree.glob("*.libs"), *context.neighbours)
        ],
    }
    try:
        output = run(
            [context.python, "-I", Path(__file__).with_name("load_probe.py")],
            error=BuildError,
            doing="load its native code",
            env={**context.variables, "LD_LIBRARY_PATH": str(stub)},
            stdin=json.dumps(asked),
            timeout=_TIMEOUT_SECONDS,
        )
    except BuildError as failure:
        yield failure.message
        return
    yield from (
        line.removeprefix("cuwheel: ") for line in output.splitlines() if line.startswith("cuwheel: ")
    )


def _stub_libcuda(facts: WheelFacts, tree: Path, stub: Path, context: FinishContext) -> None:
    for directory in context.library_directories:
        if (directory / "stubs/libcuda.so").exists():
            link(stub / "libcuda.so.1", directory / "stubs/libcuda.so")
            return


def _stub_nvcuda(facts: WheelFacts, tree: Path, stub: Path, context: FinishContext) -> None:
    """Compile a stub driver that exports what the wheel imports. NVIDIA ships none for Windows."""
    names: set[str] = set()
    for library in (each for each in facts.libraries if "nvcuda.dll" in map(str.lower, each.needed)):
        with pefile.PE(tree / library.path) as binary:
            from_driver = (dll for dll in binary.DIRECTORY_ENTRY_IMPORT if dll.dll.lower() == b"nvcuda.dll")
            names.update(symbol.name.decode() for dll in from_driver for symbol in dll.imports)
    if names:
        exports = (f"__declspec(dllexport) int {name}(void) {{ return 1; }}\n" for name in sorted(names))
        (stub / "nvcuda.c").write_text("".join(exports))
        command = [shutil.which("cl", path=context.variables["PATH"]) or "cl", "/LD", "nvcuda.c"]
        run(command, error=BuildError, doing="make a stub of the driver", cwd=stub, env=context.variables)
