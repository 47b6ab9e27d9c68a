"""Find the compiled extensions of an environment, whichever tool installed them."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuwheel.environment.distributions import Distribution, find_distributions
from cuwheel.environment.interpreter import Interpreter
from cuwheel.errors import IntegrityError
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Contents, WheelFacts, facts_from_name
from cuwheel.wheel.library import is_library_name
from cuwheel.wheel.read import read_libraries, read_unpacked, recorded_files


@dataclass(frozen=True)
class Extension:
    wheel: WheelFacts
    site: Path
    """The directory that its libraries' paths start from."""
    torch_then: str | None
    """The torch that was there when cuwheel installed it."""


@dataclass(frozen=True)
class Extensions:
    found: tuple[Extension, ...]
    unreadable: tuple[str, ...]
    """A sentence for each distribution whose libraries are damaged."""


def find_extensions(interpreter: Interpreter, names: Collection[str] = ()) -> Extensions:
    """The distributions of these names, or else all that use CUDA or torch but for torch's own runtime."""
    first_of_each = {each.name: each for each in reversed(find_distributions(interpreter.sys_path))}
    found, unreadable = [], []
    for name, installed in sorted(first_of_each.items()):
        if name in names if names else name != "torch" and not linked.is_runtime_package(name):
            try:
                wheel = installed_facts(installed)
            except IntegrityError as failure:
                unreadable.append(failure.message)
                continue
            if (
                names
                or wheel.invalid_modules
                or any(library.uses_cuda_or_torch for library in wheel.libraries)
            ):
                torch_then = installed.install_record.torch if installed.install_record else None
                found.append(Extension(wheel, installed.directory.parent, torch_then))
    return Extensions(tuple(found), tuple(unreadable))


def installed_facts(installed: Distribution) -> WheelFacts:
    facts, record = _facts(installed), installed.install_record
    return facts.with_claims_of(record.label) if record and record.label else facts


def _facts(installed: Distribution) -> WheelFacts:
    directory = installed.directory
    if (directory / "WHEEL").is_file() and (directory / "RECORD").is_file():
        files = recorded_files(directory)
        if any(map(is_library_name, files)):
            return read_unpacked(directory, file=_file_name(installed), files=files)
        libraries = {}
    else:
        paths = (entry.path for entry in installed.entries or () if is_library_name(entry.path.name))
        libraries = {path.as_posix(): path for path in paths if path.is_file()}
    contents = Contents(
        libraries=read_libraries(libraries, directory.name), requirements=installed.requirements
    )
    return facts_from_name(
        f"{installed.name}-{installed.version}-py3-none-any.whl", contents, level="binaries"
    )


def _file_name(installed: Distribution) -> str | None:
    """Find the name of the wheel that it came from.

    Some publishers put the label in the file's name alone. pip and uv keep its URL.
    """
    if installed.install_record:
        return installed.install_record.file
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((installed.directory / "direct_url.json").read_bytes())["url"]).partition("?")[
            0
        ]
    return None
