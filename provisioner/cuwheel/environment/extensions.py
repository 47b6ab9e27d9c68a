"""Find the compiled extensions of an environment, whichever tool installed them."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cuwheel.core.errors import IntegrityError
from cuwheel.environment.claims import missing_libraries
from cuwheel.environment.distributions import Distribution, find_distributions
from cuwheel.environment.editable import editable_files, is_editable
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.record import read_record
from cuwheel.environment.requirements import find_dependencies, torch_and_its_libraries
from cuwheel.wheel import linked
from cuwheel.wheel.facts import WheelFacts, facts_from_name, is_token_version
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.payload import payload_of
from cuwheel.wheel.read import read_loose_files, read_unpacked, recorded_files
from cuwheel.wheel.sources import PythonSources, read_start, rests_on_cuda_sources

_NAMED_FOR_CUDA = re.compile(r"(?:^|_)(?:cuda(?:1\dx?)?|cu1\d\d?)(?:_|$)")


@dataclass(frozen=True)
class Extension:
    wheel: WheelFacts
    package: Distribution

    @property
    def site(self) -> Path:
        """The directory that its libraries' paths start from."""
        return self.wheel.site or self.package.directory.parent

    @property
    def is_gpu_package(self) -> bool:
        """Whether the installed package uses CUDA or torch, so that `doctor` should judge it.

        Its binaries usually show that. If they open CUDA's libraries only at run time, its name and
        requirements tell. If they have been deleted, its label and Python imports count too.
        """
        wheel = self.wheel
        if wheel.invalid_modules or wheel.uses_gpu or self.compiles_at_first_use:
            return True
        is_declared = bool(_NAMED_FOR_CUDA.search(wheel.name)) or any(
            line.startswith(("nvidia-", "nvidia_", "cuda-toolkit")) for line in wheel.requirements
        )
        if all(library.bundled for library in wheel.libraries) and missing_libraries(self.package):
            is_declared |= bool(wheel.torch or wheel.cuda) or _requires_torch(self.package)
            return is_declared or bool(wheel.sources and wheel.sources.finds_nvidias_libraries)
        return is_declared and bool(wheel.libraries)

    @cached_property
    def compiles_at_first_use(self) -> bool:
        """Whether it has CUDA sources for torch in the place of kernels."""
        if self.wheel.own_fatbins or any(library.uses_torch for library in self.wheel.libraries):
            return False
        has_sources = _requires_torch(self.package) and read_record(
            self.package.directory, holding=(b".cu,",)
        )
        return bool(has_sources) and rests_on_cuda_sources(self.package.files)

    def modules(self, sys_path: Sequence[Path]) -> list[str]:
        """What a user imports of it. That need not be the distribution's name, nor start at site-packages."""
        if is_editable(self.package) and self.wheel.sources:
            return self.wheel.sources.main_modules
        site = self.package.directory.parent
        added = [
            f"{path.relative_to(site).as_posix()}/"
            for path in map(Path.resolve, sys_path)
            if site in path.parents
        ]
        files = [
            file.removeprefix(max(filter(file.startswith, added), key=len, default=""))
            for file in self.package.files
        ]
        return PythonSources(self.wheel.name, files, lambda _: b"").main_modules


@dataclass(frozen=True)
class Extensions:
    found: tuple[Extension, ...]
    unreadable: Mapping[str, str]
    """A sentence for each distribution whose libraries are damaged."""


def find_extensions(interpreter: Interpreter, names: Collection[str] = ()) -> Extensions:
    """The distributions of these names, or else all that use CUDA or torch but for torch's own runtime."""
    sites = [path.resolve() for path in interpreter.sys_path]
    first_of_each = {package.name: package for package in reversed(find_distributions(sites))}
    found, unreadable = [], {}
    of_torch = torch_and_its_libraries(first_of_each, interpreter.markers)
    for name, installed in sorted(first_of_each.items()):
        if name in names if names else name not in of_torch and not linked.is_runtime_package(name):
            try:
                extension = Extension(installed_facts(installed), installed)
            except IntegrityError as failure:
                unreadable[name] = failure.message
                continue
            is_hollow = extension.wheel.is_placeholder and _serves_torch(name, first_of_each, interpreter)
            if names or is_hollow or extension.is_gpu_package:
                found.append(extension)
    return Extensions(tuple(found), unreadable)


def _requires_torch(package: Distribution) -> bool:
    return any(re.match(r"torch(?![\w-])", line) for line in package.requirements)


def _serves_torch(name: str, packages: Mapping[str, Distribution], interpreter: Interpreter) -> bool:
    """Whether the package requires torch, or one that does requires it."""
    users = [user for user, package in packages.items() if _requires_torch(package)]
    needs = find_dependencies(users, packages, interpreter.markers)
    return name in users or any(need.name == name for need in needs)


def installed_facts(installed: Distribution) -> WheelFacts:
    facts, record = _facts(installed), installed.install_record
    facts = facts if facts.site else replace(facts, site=installed.directory.parent)
    # conda, Debian and people who work round a requirement leave metadata alone, with a real version.
    if (
        is_token_version(facts.version)
        and installed.entries
        and len(installed.files) == len(installed.entries)
    ):
        payload = payload_of(installed.files, lambda file: read_start(installed.files[file]))
        facts = replace(facts, payload=payload, summary=installed.summary)
    # What an install left for later has to be there by now.
    return facts.with_claims_of(replace(record.label, expects=())) if record and record.label else facts


def _facts(installed: Distribution) -> WheelFacts:
    directory, site = installed.directory, installed.directory.parent
    is_wheel = (directory / "WHEEL").is_file() and (directory / "RECORD").is_file()
    files = recorded_files(directory) if is_wheel else {}
    if is_wheel and installed.libraries:
        return read_unpacked(directory, file=_file_name(installed), files=files)
    if is_editable(installed):
        files = editable_files(installed)
        sites = (path.parents[name.count("/")] for name, path in files.items() if is_library_name(name))
        site = next(sites, site)
    elif not is_wheel:
        files = installed.files
    contents = replace(
        read_loose_files(installed.name, files, directory.name), requirements=installed.requirements
    )
    file = f"{installed.name}-{installed.version}-py3-none-any.whl"
    return replace(facts_from_name(file, contents, level="binaries"), site=site)


def _file_name(installed: Distribution) -> str | None:
    """Find the name of the wheel that it came from.

    Some publishers put the label in the file's name alone. pip and uv keep its URL.
    """
    if installed.install_record:
        return installed.install_record.file
    with suppress(OSError, ValueError, LookupError, TypeError):
        url = json.loads((installed.directory / "direct_url.json").read_bytes())["url"]
        return str(url).partition("?")[0]
    return None
