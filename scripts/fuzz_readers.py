"""Fuzz one of cuwheel's readers with atheris, which has to be installed first.

    python scripts/fuzz_readers.py elf|pe|fatbin|zip|metadata [-max_total_time=60] [other libFuzzer flags]

A reader may refuse its input with an IntegrityError. Any other exception, 5 s for one input or 512 MB stops
the run, and the input is saved in the current directory.
"""

import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))

with atheris.instrument_imports(include=["cuwheel"]):
    import cuwheel.wheel.elf
    import cuwheel.wheel.pe  # noqa: F401 (the readers import these two only on first use)
    from cuwheel.cli.facts import facts_json, facts_text
    from cuwheel.core.errors import IntegrityError
    from cuwheel.fit.judge import fit
    from cuwheel.machine.model import Machine
    from cuwheel.variants.arch import Arch
    from cuwheel.wheel.library import open_library
    from cuwheel.wheel.read import read_library, read_wheel

from tests.support.binaries import elf, fatbin, pe, torch_extension
from tests.support.wheels import make_wheel

CODE = fatbin(compression="zstd") + fatbin(["9.0a"], compression="lz4") + fatbin(kernel=False)
ELF = torch_extension(CODE, cxx11abi=False, exports=["f"], versions=["GLIBC_2.17"], rpath="$ORIGIN")
PE = pe(CODE, imports={"c10.dll": ["?f@c10@@YAXXZ"]}, exports=["f", "g"])
METADATA = b"""Name: demo
Version: 1.0+cu128torch2.7
Requires-Python: >=3.10
Requires-Dist: torch==2.7.*; python_version >= "3.10"
|Tag: cp311-cp311-manylinux_2_28_x86_64
Build: 1
|{"recipe": "demo", "platform": "linux_x86_64", "python": "3.11", "torch": "2.7.0", "cuda": "12.8"}"""
MACHINE = Machine(
    python="3.11", torch="2.7.0+cu126", torch_exports=(), gpus=(Arch(9, 0),), driver_cuda="12.4"
)


def library(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    with open_library(path) as (_, reader):
        list(reader.exports())
    read_library(path)


def wheel(path: Path, data: bytes | None) -> None:
    if data is not None:
        path.write_bytes(data)
    facts = read_wheel(path)
    facts_text(facts), facts_json(facts), fit(facts, MACHINE)


def dist_info(path: Path, data: bytes) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in zip(("METADATA", "WHEEL", "cuwheel-build.json"), data.split(b"|"), strict=False):
            archive.writestr(f"demo.dist-info/{name}", text)
    wheel(path, None)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds, path = Path(scratch, "seeds"), Path(scratch, "input")
        readers = {
            "elf": (ELF, library),
            "pe": (PE, library),
            "fatbin": (CODE, lambda path, data: library(path, elf(data))),
            "zip": (make_wheel(Path(scratch)).read_bytes(), wheel),
            "metadata": (METADATA, dist_info),
        }
        if len(sys.argv) < 2 or sys.argv[1] not in readers:
            raise SystemExit(__doc__)
        seed, read = readers[sys.argv[1]]
        seeds.mkdir()
        (seeds / "sound").write_bytes(seed)

        def trial(data: bytes) -> None:
            with suppress(IntegrityError):
                read(path, data)

        limits = ["-max_total_time=60", "-timeout=5", "-rss_limit_mb=512", "-seed=1"]
        atheris.Setup([sys.argv[0], str(seeds), *limits, *sys.argv[2:]], trial)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
