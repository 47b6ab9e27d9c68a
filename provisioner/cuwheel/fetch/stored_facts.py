"""Keep the facts of a wheel beside its tree, so that its libraries are read once."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import cuwheel.wheel
from cuwheel.core.errors import InputError
from cuwheel.core.version import __version__
from cuwheel.documents.tree import parse
from cuwheel.fetch.copies import read_checked, write_checked
from cuwheel.wheel.facts import WheelFacts, facts_from_name
from cuwheel.wheel.schema import FACTS
from cuwheel.wheel.sources import PythonSources, read_start


def remembered(
    tree: Path, file: str, files: Mapping[str, Path], read: Callable[[], WheelFacts]
) -> WheelFacts:
    """What `read` gives for these `files` of the wheel named `file`, if the directory `tree` exists."""
    key = hashlib.sha256(f"{_readers()} {file} {len(files)}".encode()).hexdigest()[:12]
    if (text := read_checked(path := tree / f"facts-{key}")) and (facts := _loaded(text)):
        return replace(facts, sources=PythonSources(facts.name, files, lambda name: read_start(files[name])))
    facts = read()
    # The schema is made for manifests, and refuses some odd values that a binary may have.
    if tree.exists() and _loaded(dumped := _dumped(facts)) == facts:
        with suppress(OSError):
            write_checked(path, dumped)
    return facts


def _dumped(facts: WheelFacts) -> str:
    more = [
        [library.is_runpath, sorted(library.torch_symbols), sorted(library.other_symbols)]
        for library in facts.libraries
    ]
    return json.dumps([facts.file, json.dumps(FACTS.dump(facts)), more])


def _loaded(text: str) -> WheelFacts | None:
    file, document, more = json.loads(text)
    try:
        contents = FACTS.load(parse(document, file), file)
    except InputError:
        return None
    libraries = tuple(
        replace(
            library, is_runpath=is_runpath, torch_symbols=frozenset(of_torch), other_symbols=frozenset(others)
        )
        for library, (is_runpath, of_torch, others) in zip(contents.libraries, more, strict=True)
    )
    return facts_from_name(file, replace(contents, libraries=libraries), level="binaries")


@cache
def _readers() -> str:
    """Changes with the code that reads facts, so that no fault of an earlier cuwheel outlives it."""
    files = [*sorted(Path(cuwheel.wheel.__file__).parent.glob("*.*")), Path(__file__)]
    return (
        hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()
        + __version__
    )
