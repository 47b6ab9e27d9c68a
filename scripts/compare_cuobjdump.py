"""Compare what cuwheel reads in wheels with what NVIDIA's cuobjdump lists.

    python scripts/compare_cuobjdump.py WHEEL... [--cuobjdump EXE]... [--fetch-corpus DIR]

Every entry is compared by kind, architecture, suffix, compression and PTX version. New releases of cuobjdump
abort on some old binaries, so a second --cuobjdump is tried where the first fails.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import pefile

from cuwheel.core.errors import CuwheelError
from cuwheel.wheel import fatbin
from cuwheel.wheel.facts import Library
from cuwheel.wheel.library import open_library
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.read import read_wheel

CORPUS = [
    ("bitsandbytes==0.50.2", "manylinux_2_24_x86_64"),
    ("bitsandbytes==0.50.2", "win_amd64"),
    ("cuequivariance-ops-cu12==0.13.0", "manylinux_2_28_x86_64"),
    ("cuequivariance-ops-jax-cu12==0.4.0", "manylinux_2_28_x86_64"),
    ("gsplat==1.5.3", "any"),
    ("nvidia-curand==10.4.4.72", "win_amd64"),
    ("nvidia-cusparselt-cu12==0.7.1", "manylinux2014_x86_64"),
    ("nvidia-nvjpeg-cu11==11.9.0.86", "manylinux2014_x86_64"),
    ("torchao==0.18.0", "manylinux_2_28_x86_64"),
    ("torchvision==0.16.2", "manylinux1_x86_64"),
    ("torchvision==0.24.1", "manylinux_2_28_x86_64"),
    ("torchvision==0.24.1", "win_amd64"),
    ("warp-lang==1.19.0", "manylinux_2_28_x86_64"),
    ("xformers==0.0.32.post2", "manylinux_2_28_x86_64"),
]
Entries = Counter[tuple[str, str, str, bool]]
"""Kind, architecture, PTX version, and whether it is compressed."""


def fetch_corpus(directory: Path) -> list[Path]:
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:", "-d", directory]
    for requirement, platform in CORPUS:
        subprocess.run([*pip, "--python-version=3.11", f"--platform={platform}", requirement], check=True)
    return sorted(directory.glob("*.whl"))


def listing(library: Path, tools: list[str]) -> str:
    """cuobjdump's plain listing. `-lelf` would drop the `f` of sm_100f."""
    with library.open("rb") as stream:
        is_pe = stream.read(2) == b"MZ"
    if is_pe and not _rewrite_as_elf(library):
        return ""
    for tool in tools:
        done = subprocess.run([tool, library], capture_output=True, text=True, errors="replace")
        if done.returncode == 0 or "does not contain device code" in done.stderr:
            return done.stdout
    raise SystemExit(f"No cuobjdump reads {library.name}: {done.stderr.strip()}")


def _rewrite_as_elf(library: Path) -> bool:
    """Linux's cuobjdump finds nothing in a PE file, so its section is wrapped in an object file."""
    sections = pefile.PE(data=library.read_bytes(), fast_load=True).sections
    code = b"".join(each.get_data()[: each.Misc_VirtualSize] for each in sections if each.Name == b".nv_fatb")
    if code:
        library.write_bytes(code)
        wrap = ["objcopy", "-I", "binary", "-O", "elf64-x86-64", "--rename-section", ".data=.nv_fatbin"]
        subprocess.run([*wrap, library], check=True)
    return bool(code)


def _theirs(text: str) -> Entries:
    blocks = re.findall(
        r"Fatbin (elf|ptx) code:\n=+\narch = (\w+)\ncode version = \[(.*)\]\n((?:.+\n)*)", text
    )
    return Counter(
        (kind, arch, version.replace(",", ".") if kind == "ptx" else "", "compressed" in rest.split("\n"))
        for kind, arch, version, rest in blocks
    )


def _ours(library: Path) -> Entries:
    with open_library(library) as (stream, reader):
        entries = [entry for each in fatbin.walk(stream, reader.fatbin_sections()) for entry in each.entries]
    return Counter(
        ("ptx", str(entry.arch), "{}.{}".format(*entry.version), bool(entry.compression))
        if entry.kind == fatbin.PTX
        else ("elf", str(entry.arch), "", bool(entry.compression))
        for entry in entries
    )


def _same_architectures(library: Library, theirs: Entries) -> bool:
    ours = {("elf", str(arch)) for arch in library.cubin} | {("ptx", str(arch)) for arch in library.ptx}
    return ours == {entry[:2] for entry in theirs}


def compare(wheel: Path, tools: list[str]) -> bool:
    libraries = {library.path: library for library in read_wheel(wheel).libraries}
    agrees, entries = True, 0
    with zipfile.ZipFile(wheel) as archive:
        for name in filter(is_library_name, archive.namelist()):
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(archive.extract(name, scratch))
                ours = _ours(path) if name in libraries else Counter()
                theirs = _theirs(listing(path, tools))
            entries += theirs.total()
            if ours != theirs or not _same_architectures(libraries.get(name, Library(name)), theirs):
                agrees = False
                print(f"  {name}: only cuwheel has {ours - theirs}; only cuobjdump has {theirs - ours}")
    print(
        f"{'agrees ' if agrees else 'DIFFERS'} {len(libraries):3} libraries {entries:5} entries  {wheel.name}"
    )
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheels", nargs="*", type=Path)
    parser.add_argument("--cuobjdump", action="append")
    parser.add_argument("--fetch-corpus", metavar="DIR", type=Path, help="also 14 public wheels (730 MiB)")
    args = parser.parse_args()
    wheels = args.wheels + (fetch_corpus(args.fetch_corpus) if args.fetch_corpus else [])
    if not wheels:
        parser.error("give a wheel or --fetch-corpus")
    results = [compare(wheel, args.cuobjdump or ["cuobjdump"]) for wheel in wheels]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CuwheelError as error:
        sys.exit(str(error))
