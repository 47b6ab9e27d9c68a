"""Find the fatbins that the driver would have to compile."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cuwheel.environment.extensions import Extension
from cuwheel.fit.alternatives import loaded_libraries
from cuwheel.fit.coverage import ptx_runs, route
from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel import fatbin
from cuwheel.wheel.binary import Span
from cuwheel.wheel.library import open_library


@dataclass(frozen=True)
class JitJob:
    package: str
    library: Path
    span: Span
    device: int
    ptx_size: int
    """Expanded. The time and memory that compiling takes grow with it."""


def find_jobs(extensions: Iterable[Extension], machine: Machine) -> list[JitJob]:
    """List the fatbins to compile.

    Largest first, so that no long one starts last. The cache serves every GPU of one kind.
    """
    devices = {gpu: machine.gpus.index(gpu) for gpu in machine.gpus}
    jobs = [
        job
        for extension in extensions
        for library in loaded_libraries(extension.wheel, machine)
        for gpu, device in devices.items()
        if any(route(code, gpu, machine) == "ptx" for code in library.fatbins)
        for job in _jobs_in(extension.wheel.name, extension.site / library.path, device, machine)
    ]
    return sorted(jobs, key=lambda job: -job.ptx_size)


def _jobs_in(package: str, library: Path, device: int, machine: Machine) -> Iterator[JitJob]:
    gpu = machine.gpus[device]
    with open_library(library) as (stream, reader):
        for found in fatbin.walk(stream, reader.fatbin_sections()):
            if route(found.summary(), gpu, machine) == "ptx" and fatbin.holds_kernel(stream, found):
                yield JitJob(package, library, found.span, device, _ptx_size(found, gpu))


def _ptx_size(container: fatbin.Fatbin, gpu: Arch) -> int:
    usable = (entry for entry in container.entries if entry.kind == fatbin.PTX and ptx_runs(entry.arch, gpu))
    return max(entry.expanded_size for entry in usable)
