"""Load the recipe's modules and libraries beside the target's torch, on a machine with no driver."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pefile

from cuwheel.errors import BuildError
from cuwheel.process import run
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.finish.workshop import Workshop
from cuwheel_builder.folders import link, link_missing

_TIMEOUT_SECONDS = 900


def loading(facts: WheelFacts, tree: Path, shop: Workshop) -> Iterator[str]:
    check, stub = shop.target.recipe.check, shop.folder / "driver"
    stub.mkdir()
    (_stub_nvcuda if shop.target.windows else _stub_libcuda)(facts, tree, stub, shop)
    # With its neighbours beside it, the wheel's RPATH is tested as well.
    link_missing(tree, shop.site)
    asked = {
        "tree": str(tree),
        "torch": shop.target.torch,
        "preload": [str(shop.site / path) for path in check.preload],
        "modules": check.modules,
        "libraries": check.libraries,
        "dll_folders": [str(folder) for folder in (stub, *tree.glob("*.libs"), *shop.neighbours)],
    }
    try:
        said = run(
            [shop.python, "-I", Path(__file__).with_name("load_probe.py")],
            error=BuildError,
            doing="load its native code",
            env={**shop.variables, "LD_LIBRARY_PATH": str(stub)},
            stdin=json.dumps(asked),
            timeout=_TIMEOUT_SECONDS,
        )
    except BuildError as failure:
        yield failure.message
        return
    yield from (line.removeprefix("cuwheel: ") for line in said.splitlines() if line.startswith("cuwheel: "))


def _stub_libcuda(facts: WheelFacts, tree: Path, stub: Path, shop: Workshop) -> None:
    for folder in shop.library_folders:
        if (folder / "stubs/libcuda.so").exists():
            link(stub / "libcuda.so.1", folder / "stubs/libcuda.so")
            return


def _stub_nvcuda(facts: WheelFacts, tree: Path, stub: Path, shop: Workshop) -> None:
    """NVIDIA ships no stub for Windows, so one is compiled that exports what the wheel imports."""
    names: set[str] = set()
    for library in (each for each in facts.libraries if "nvcuda.dll" in map(str.lower, each.needed)):
        with pefile.PE(tree / library.path) as binary:
            from_driver = (dll for dll in binary.DIRECTORY_ENTRY_IMPORT if dll.dll.lower() == b"nvcuda.dll")
            names.update(symbol.name.decode() for dll in from_driver for symbol in dll.imports)
    if names:
        exports = (f"__declspec(dllexport) int {name}(void) {{ return 1; }}\n" for name in sorted(names))
        (stub / "nvcuda.c").write_text("".join(exports))
        command = [shutil.which("cl", path=shop.variables["PATH"]) or "cl", "/LD", "nvcuda.c"]
        run(command, error=BuildError, doing="make a stub of the driver", cwd=stub, env=shop.variables)
