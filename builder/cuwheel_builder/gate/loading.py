"""Load the recipe's modules and libraries beside the target's torch, on a machine with no driver."""

import glob
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import pefile

from cuwheel.core.errors import BuildError
from cuwheel.core.links import link, link_missing
from cuwheel.core.process import run
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.finish.context import FinishContext
from cuwheel_builder.modules import is_module, module_of

_TIMEOUT_SECONDS = 900


def loading(facts: WheelFacts, tree: Path, context: FinishContext) -> Iterator[str]:
    check, stub = context.target.recipe.check, context.directory / "driver"
    stub.mkdir()
    (_stub_nvcuda if context.target.windows else _stub_libcuda)(facts, tree, stub, context)
    # With its neighbours beside it, the wheel's RPATH is tested as well.
    link_missing(tree, context.site)
    if check.names_native_code:
        yield from _probe(tree, context, check.modules, check.libraries)
    else:
        yield from _probe(tree, context, (), *_found_in(facts, tree))


def _found_in(facts: WheelFacts, tree: Path) -> tuple[list[str], list[str]]:
    """For a recipe that names nothing: the plain libraries that hold kernels, and all modules."""
    own = [library for library in facts.libraries if not library.bundled]
    modules = [library.path for library in own if is_module(tree, library.path)]
    return [glob.escape(each.path) for each in own if each.fatbins and each.path not in modules], modules


def loading_unlisted(facts: WheelFacts, tree: Path, context: FinishContext) -> Iterator[str]:
    """After `loading`, try the wheel's other libraries. One may be optional, so a failure only warns."""
    check = context.target.recipe.check
    patterns, found = (check.libraries, []) if check.names_native_code else _found_in(facts, tree)
    matched = {file for pattern in patterns for file in tree.glob(pattern)} | {tree / path for path in found}
    unlisted = [
        glob.escape(library.path)
        for library in facts.libraries
        if not library.bundled
        and tree / library.path not in matched
        and module_of(library.path) not in check.modules
    ]
    for failure in _probe(tree, context, (), unlisted) if unlisted else ():
        yield f"Not listed under the recipe's check: {failure}"


def _probe(
    tree: Path,
    context: FinishContext,
    modules: Sequence[str],
    libraries: Sequence[str],
    found: Sequence[str] = (),
) -> Iterator[str]:
    stub = context.directory / "driver"
    asked = {
        "tree": str(tree),
        "torch": context.target.torch,
        "preload": [str(context.site / path) for path in context.target.recipe.check.preload],
        "modules": modules,
        "libraries": libraries,
        "found": found,
        "dll_directories": [
            str(directory) for directory in (stub, *tree.glob("*.libs"), *context.neighbours)
        ],
    }
    search = os.pathsep.join(filter(None, (str(stub), context.variables.get("LD_LIBRARY_PATH"))))
    try:
        output = run(
            [context.python, "-I", Path(__file__).with_name("load_probe.py")],
            error=BuildError,
            doing="load its native code",
            env={**context.variables, "LD_LIBRARY_PATH": search},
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
        for name in ("libcuda.so", "libnvidia-ml.so"):
            if (directory / "stubs" / name).exists() and not (stub / f"{name}.1").exists():
                link(stub / f"{name}.1", directory / "stubs" / name)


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
