"""Say what a package that compiles as it runs will miss on this machine."""

from collections.abc import Collection, Iterator

from cuwheel.fit import torch_builds
from cuwheel.fit.remedies import ChangeTorch, Remedy, Run, Text, text
from cuwheel.fit.verdict import Problem
from cuwheel.machine.compilers import Compilers
from cuwheel.machine.model import Machine
from cuwheel.variants import releases


def cuda_compiler_problem(compilers: Compilers, machine: Machine) -> Problem | None:
    """Say what torch lacks to compile a package's CUDA sources: nvcc, a C++ compiler or ninja."""
    needed = {"nvcc": compilers.nvcc, "a C++ compiler": compilers.cxx, "ninja": compilers.ninja}
    causes = [*_missing(needed, compilers), *_mismatches(compilers, machine)]
    return _problem(text("compiles-cuda"), causes, machine)


def triton_problem(files: Collection[str], compilers: Compilers, machine: Machine) -> Problem | None:
    """Say what Triton lacks to compile its C launchers. Its build for Windows brings a compiler."""
    if not any(file.endswith("/nvidia/driver.c") for file in files) or not machine.torch_cuda_major:
        return None
    has_own = any(file.endswith("/tcc.exe") for file in files)
    causes = list(_missing({} if has_own else {"a C compiler": compilers.c}, compilers))
    return _problem(text("compiles-c"), causes, machine)


def _missing(needed: dict[str, str | None], compilers: Compilers) -> Iterator[Text]:
    names = [name for name, found in needed.items() if not found]
    if names:
        yield text("no-compilers", names=", ".join(names))
    if not compilers.has_python_headers:
        yield text("no-python-headers", directory=compilers.interpreter.paths["include"])


def _mismatches(compilers: Compilers, machine: Machine) -> Iterator[Text]:
    if not (cuda := compilers.cuda):
        return
    if machine.torch_cuda_major not in (None, int(cuda.partition(".")[0])):
        yield text(
            "nvcc-for-other-cuda", nvcc=compilers.nvcc, cuda=cuda, torch=machine.torch, its=machine.torch_cuda
        )
    elif toolkit := releases.toolkits().get(cuda):
        lent = releases.toolkits().get(
            releases.toolkit_for(str(machine.torch_cuda), machine.platform) or cuda, toolkit
        )
        if unknown := [gpu for gpu in machine.gpus if gpu not in toolkit.archs and gpu in lent.archs]:
            yield text("nvcc-too-old", nvcc=compilers.nvcc, cuda=cuda, gpu=unknown[0].dotted)
        elif compilers.gcc and compilers.gcc > toolkit.newest_gcc:
            yield text("gcc-too-new", gcc=compilers.gcc, cuda=cuda, newest=toolkit.newest_gcc)


def _problem(need: Text, causes: list[Text], machine: Machine) -> Problem | None:
    return (
        Problem("no-compiler", need, lend_compilers(machine), refuses=False, remarks=tuple(causes))
        if causes
        else None
    )


def lend_compilers(machine: Machine) -> tuple[Remedy, ...]:
    """Advise `cuwheel run`, after a change of torch if the installed one has no toolchain."""
    if not machine.has_torch or (
        machine.torch_cuda_major and releases.toolkit_for(str(machine.torch_cuda), machine.platform)
    ):
        return (Run(machine),)
    build = torch_builds.nearest_to_build_with(machine)
    return (ChangeTorch(build, "absent", machine), Run(machine)) if build else (text("have-compilers"),)
