"""The English of the judge: each cause, each thing that was not checked, and each remedy."""

from collections.abc import Iterable
from dataclasses import replace

from cuwheel.core.formatting import shell_command
from cuwheel.fit.remedies import (
    Build,
    ChangeTorch,
    Fix,
    Install,
    OtherWheel,
    Remedy,
    Run,
    Text,
    TorchBuild,
    UpdateDriver,
)
from cuwheel.machine.model import Machine
from cuwheel.variants import releases

_CAUSES = {
    "platform": "It is built for {there}, and this machine is {here}.",
    "other-libc": "{library} is linked against {there}, and this system has {here}.",
    "python": "It is for {wanted}, and {executable} is {here}.",
    "python-of-module": "the Python that {module} is named for",
    "renamed": "It was renamed: its contents are those of {name}.",
    "compiled-for-other": "Its name says {claimed}, but it is compiled for {built}.",
    "invalid-module": "{module} is named as an extension module, but is neither an ELF nor a PE file.",
    "placeholder": "It has no code, and only reserves the name.",
    "claims-new-abi": "Its name says cxx11abiTRUE, but its binary imports the old std::string.",
    "claims-old-abi": "Its name says cxx11abiFALSE, but its binary imports __cxx11 symbols.",
    "claims-cuda": "Its name says CUDA {claimed}, but it was built with CUDA {built}.",
    "glibc": "{library} needs glibc {needed}, and this system has {here}.",
    "glibcxx": "{library} needs GLIBCXX_{needed}, and the libstdc++ that this Python loads stops at {here}.",
    "glibcxx-of-torch": "{library} needs GLIBCXX_{needed}, "
    "and the libstdc++ that torch loads stops at {here}.",
    "exec-stack": "{library} asks for an executable stack, which glibc {glibc} refuses.",
    "numpy": "{library} is built for NumPy 1, and does not import beside NumPy {numpy}.",
    "torch-missing": "It needs torch, and {executable} has none.",
    "described-without-torch": "It needs torch, and {executable}, as {file} describes it, has none.",
    "torch-cpu": "It needs a CUDA build of torch, and torch {torch} is built without CUDA.",
    "torch-idle": "torch {torch} is built without CUDA, so it cannot use the GPU.",
    "torch-too-old": "It is for torch {built} or later, and torch {torch} is installed.",
    "torch-release": "It is built for torch {built}, and torch {torch} is installed.",
    "torch-nightly": "A nightly or container build of torch matches only itself. "
    "It is built for torch {built}, and torch {torch} is installed.",
    "torch-required": "It requires torch{specifier}, and torch {torch} is installed.",
    "torch-symbol": "{library} imports {symbols}, which torch {torch} does not export. "
    "It was built for another torch.",
    "later-torch": "It names no torch, and is built for a later one than {torch}: "
    "it was published after the next release of torch, and has a newer pybind11 than this one.",
    "torch-needs": "torch {torch} requires {requirement}, and {found}.",
    "found-version": "{version} is installed",
    "found-none": "that is not installed",
    "hidden-by": "Python imports {name} {version} from {directory}, "
    "and not this environment's {own} in {site}.",
    "torch-then": "When it was installed, torch was {torch}.",
    "string-abi": "It uses the {its} C++ string ABI, and this torch the {here}.",
    "links-other-cuda": "It links {library} of CUDA {major}, and torch {torch} brings CUDA {here}.",
    "other-cuda": "It is built with CUDA {major}, and torch {torch} brings CUDA {here}.",
    "no-library": "{library} needs {names}, which the loader will not find.",
    "no-symbol": "{library} imports {symbols}, which no library that it loads defines.",
    "off-path": "{library} needs {name}, which is in {directory}, where the loader does not look.",
    "only-with-torch": "{library} needs {name}, which is found only once torch is imported.",
    "no-member": "It has a library for each of {kind} {listed}, and none for {here}.",
    "optional": "That fails only {library}, which is optional.",
    "optionals": "That fails only {library} and {others} more, which are optional.",
    "torch-fails": "`import torch` fails: {cause}",
    "shadowed": "The loader takes {library} before the copy in NVIDIA's wheel.",
    "no-code": "It has no code for {card}: it holds {code}, so it needs {needs}.",
    "hidden-code": "{variable}=1 hides the code that it has for {card}.",
    "some-code": "There is no code for {card} in {lacking} of its {count} fatbins, which hold {code}.",
    "desktop-code": "It has only desktop cubins for {card}. Reports differ on whether they run there.",
    "driver": "{asker} needs a driver for CUDA {cuda}, and this driver is for {here}.",
    "built-with": "Code built with CUDA {major}",
    "zstd": "Its device code is compressed with zstd, which",
    "only-ptx": "Only PTX covers {card}, and its PTX {isa}",
    "driver-broken": "The NVIDIA driver is installed but does not work, so no GPU was checked: {cause}.",
    "torch-no-code": "torch {torch} has no code for {card}.",
    "torch-driver": "torch {torch} needs a driver for CUDA {major}.0, and this one is for {here}.",
    "torchs-fault": "That is torch's fault, not this wheel's.",
    "shared-library": "{names} both have {path}.",
    "overwrites-torchs": "It would overwrite {path}, which torch has from {owner}.",
    "replaces-torchs": "{name} {new} would replace the {old} that is part of this environment's torch.",
    "direct-url": "{by} has a direct URL requirement on {name}, which cuwheel does not install.",
    "not-from-a-wheel": "It was not installed from a wheel, so cuwheel leaves it.",
    "is-editable": "It is an editable install, so it has to be built again.",
    "is-condas": "conda installed it, so change it with conda.",
    "found-first": "Python imports it from {directory}, before any copy that cuwheel could install.",
    "overwritten": "The copy of {names} is gone.",
    "lost-library": "{name} has lost {libraries}.",
    "no-kernels": "It has CUDA sources and no compiled kernels, so it needs nvcc when it first runs one.",
    "compiles-cuda": "It compiles CUDA code as it runs.",
    "compiles-c": "Triton, which torch.compile uses, compiles C code as it runs.",
    "no-compilers": "These were not found: {names}.",
    "no-python-headers": "There is no Python.h in {directory}.",
    "nvcc-for-other-cuda": "{nvcc} is of CUDA {cuda}, and torch {torch} is built for CUDA {its}.",
    "nvcc-too-old": "{nvcc} is of CUDA {cuda}, which cannot compile for compute capability {gpu}.",
    "gcc-too-new": "The compiler is gcc {gcc}, and the nvcc of CUDA {cuda} accepts up to gcc {newest}.",
    "no-toolchain-python": "To build its CUDA code takes Python {oldest} or later, and not {python}.",
    "no-toolchain-torch": (
        "{name} has CUDA code to build. That takes a torch for CUDA 12 or later, and not torch {torch}."
    ),
    "no-such-python": "The files ask for Python {python}, and no torch that cuwheel can install runs on it.",
    "try-relax": "Add --relax, which takes the nearest Python that can work.",
    "only-a-front": "It has none of the libraries that it opens. Those come only with an extra.",
    "import-hangs": "`import {modules}` did not finish in {seconds:g} s.",
    "import-crashes": "`import {modules}` ended Python with {ending}. {last}",
    "import-fails": "`import {modules}` fails: {error}\n{cause}",
    "import-library": "The loader did not find {name}.",
    "import-symbol": "No loaded library defines {name}.",
    "import-torch-symbol": "No loaded library defines {name}. It was built for another torch.",
    "import-numpy-abi": "It is built for another NumPy.",
    "import-exec-stack": "This glibc refuses a library's executable stack.",
    "import-glibcxx": "The libstdc++ that was loaded is too old.",
    "import-glibc": "This system's glibc is too old for it.",
    "import-torch-version": "Its compiled part did not load beside this torch.",
    "import-library-missing": "Windows did not find a DLL, or a function in one.",
}
_UNCHECKED = {
    "platform?": "the platform: the machine's is not given",
    "python?": "Python: the machine's is not given",
    "glibc?": "glibc: it needs {needed}, and the machine's is not known",
    "glibcxx?": "libstdc++: it needs GLIBCXX_{needed}, and the machine's is not known",
    "exec-stack?": "the stack: {library} needs an executable one, and the machine's glibc is not known",
    "numpy?": "NumPy: {library} needs NumPy 1, and the one that will be beside it is not known",
    "torch?": "torch: the machine's is not given",
    "string-abi?": "the C++ string ABI: torch's is not known",
    "torch-exports?": "torch's symbols: torch itself is not at hand",
    "torch-imports?": "torch's symbols: the wheel has not been downloaded",
    "torch-cuda?": "the CUDA runtime: torch's is not known",
    "libraries?": "the libraries that it needs ({names}): expected from the system or another package",
    "awaited-libraries?": "the libraries that it needs ({names}): other packages may bring them",
    "awaited-symbol?": "the libraries that it needs: its dependencies may define {name}",
    "binaries?": "its binaries: only its {level} is known",
    "device-code?": "the GPU: it holds no device code",
    "gpu?": "the architecture: no GPU detected",
    "unread?": "{files}: not a kind of library that cuwheel reads",
    "driver?": "the driver: it needs one for CUDA {cuda}, and none was detected",
}
_STEPS = {
    "verbatim": "{text}",
    "for": "for {what}",
    "for-glibc": "for glibc {glibc} or older",
    "for-abi": "against this torch, with the {abi} ABI",
    "with-cuda": "with CUDA {major}",
    "other-interpreter": "If you meant another interpreter, name it with --python.",
    "not-by-renaming": "Renaming a wheel does not change what it was compiled for. "
    "Use one built for this machine.",
    "build-again": "Build the wheel again, or tell its publisher.",
    "real-release": "Use a real release of it. Its makers may publish those on an index of their own.",
    "preload-libstdcxx": "Have Python's own copy loaded first: export LD_PRELOAD={library}",
    "import-before-torch": "Or import it before torch.",
    "binaries-count": "It was judged by its binaries. Tell its publisher.",
    "other-release": "Use another release of it, or tell its publisher.",
    "update-libstdcxx": "Update libstdc++ (with conda: conda install libstdcxx-ng), "
    "or use a manylinux wheel.",
    "allow-exec-stack": "Use a later release of it.\n"
    "Or start Python with GLIBC_TUNABLES=glibc.rtld.execstack=2",
    "for-numpy-2": "Use a release that is built for NumPy 2.",
    "back-to-numpy-1": "Or go back",
    "abi-twin": "Use its twin with the other ABI, which should be named like {file}",
    "no-torch-for-wheel": "No build of torch that it takes is known to suit this Python, driver and GPU. "
    "Use another wheel.",
    "no-torch-for-gpus": "No build of torch that cuwheel knows suits this Python, driver and every GPU. "
    "Update the driver, or hide a GPU with CUDA_VISIBLE_DEVICES.",
    "install-unmet": "Install what it requires",
    "install-nvidias": "NVIDIA's wheels have {libraries}",
    "system-library": "Install the system's package that has {name}, "
    "or put its directory on the loader's path.",
    "system-dll": "Install the system's package that has {name}, "
    "or put its directory on Python's search path for DLLs.",
    "cuda-of-torch": "Or use a wheel built with CUDA {major}, which torch brings.",
    "add-directory": "Add that directory: {how}",
    "perhaps-add-directory": "Unless the package loads it from there itself, add that directory: {how}",
    "by-dll-directory": "call os.add_dll_directory() before the import.",
    "by-library-path": "export LD_LIBRARY_PATH={directory}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
    "covering-release": "If the package insists on the exact version, "
    "use a release of it that covers {kind} {here}.",
    "then-add-directory": "Then add their directories: {how}",
    "or-add-directory": "Or add its directory: {how}",
    "meet-torchs": "To give torch what it requires",
    "leave-user-site": "Remove that copy, or have Python leave out the user's directory: "
    "export PYTHONNOUSERSITE=1",
    "leave-python-path": "Remove that copy, or take {directory} out of PYTHONPATH.",
    "restore-torch": "To restore torch's libraries",
    "unshadow": "Take {directory} out of LD_LIBRARY_PATH.",
    "other-torch-in-manifest": "Install that library on this machine, "
    "or allow only another release under `torch` in the manifest.",
    "unset": "Unset {variable}.",
    "hide-gpu": "Hide that GPU with CUDA_VISIBLE_DEVICES.",
    "kernels-may-fail": "Those kernels fail if called. "
    "Packages often call them only on the cards that can run them.",
    "if-no-kernel-image": "If a kernel fails with 'no kernel image':",
    "without-ptx": "Or do without PTX.",
    "check-driver": "Run nvidia-smi. After a driver update, restart the computer; "
    "in a container, pass it the GPUs.",
    "leave-out": "Leave it out, since {owner} has that library. --force installs regardless.",
    "name-the-others": "Leave it out by naming the other packages, or add --force.",
    "install-first": "Install {name} first, or pin it in the manifest.",
    "other-target": "Use a machine that the manifest lists, or add this one under `unbuilt` and build it.",
    "keep-one": "To keep one",
    "restore": "To restore it",
    "planned": "The plan repairs this",
    "beyond-repair": "`cuwheel doctor --fix` cannot repair this.",
    "editable": "It is an editable install. Build it again from {directory}.",
    "name-an-extra": "Ask for one of these: {extras}",
    "have-compilers": "Have a C++ compiler and the CUDA toolkit of torch's major on PATH.",
    "has-compilers": "This machine has the compilers for that.",
    "get-compiled": "Get a compiled wheel",
    "import-torch-first": "Import torch first, which loads that library.",
    "raise-timeout": "If it compiles at its first import, raise --timeout.",
    "of-the-driver": "It comes with the NVIDIA driver, so try where the GPU is.",
    "install-module": "Install the package that has the module {name}.",
}
_TO_CHANGE_TORCH = {
    "absent": "Install torch first",
    "cpu": "Install a CUDA build",
    "instead": "Or change torch",
    "unserved": "Install another build of torch",
    "driver": "Or install another build of torch",
}
SENTENCES = _CAUSES | _UNCHECKED | _STEPS


def say(text: Text) -> str:
    values = {name: say(value) if isinstance(value, Text) else value for name, value in text.values}
    return SENTENCES[text.key].format_map(values).rstrip()


def remedies_text(remedies: Iterable[Remedy]) -> str:
    return "\n".join(map(remedy_text, remedies))


def remedy_text(remedy: Remedy) -> str:
    match remedy:
        case OtherWheel(kind):
            return f"Use a wheel built {say(kind)}."
        case Build(recipes=()):
            flags = shell_command(*_flags(remedy), windows=remedy.is_for_windows)
            return "Or give its source to `cuwheel build`" + (f", with {flags}" if flags else ".")
        case Build():
            return f"Or build one: {build_command(remedy)}"
        case ChangeTorch(build, reason, machine):
            return f"{_TO_CHANGE_TORCH[reason]}: {doctor_fix(machine, '--torch', str(build))}"
        case UpdateDriver(cuda):
            branch = releases.driver_branch(cuda)
            shown = f"one for which nvidia-smi shows CUDA Version {cuda} or more"
            return f"Update the NVIDIA driver to {f'{branch} or newer' if branch else shown}."
        case Install(purpose, arguments, machine):
            return f"{say(purpose)}: {command_for(machine, 'install', *arguments)}"
        case Fix(purpose, machine):
            return f"{say(purpose)}: {doctor_fix(machine)}"
        case Run(machine):
            command = command_for(replace(machine, source_flags=()), "run")
            return f"To start your program with compilers that match: {command} -- python YOUR_SCRIPT.py"
    return say(remedy)


def build_command(build: Build) -> str:
    return shell_command("cuwheel", "build", *build.recipes, *_flags(build), windows=build.is_for_windows)


def _flags(build: Build) -> list[str]:
    arch = f"{';'.join(build.gpus)}+PTX" if build.gpus else None
    flags = {"--python": build.python, "--torch": build.torch, "--cuda": build.cuda, "--arch": arch}
    return [word for flag, value in flags.items() if value for word in (flag, value)]


def torch_with_toolchain(machine: Machine, build: TorchBuild | None) -> str:
    """The way on for an environment whose torch, being for CUDA 11, nothing can be built for."""
    if build is None:
        return "No torch for CUDA 12 or later suits this Python, driver and GPU."
    return (
        f"The nearest torch that has a toolchain is {build}:\n  {doctor_fix(machine, '--torch', str(build))}"
    )


def doctor_fix(machine: Machine, *flags: str) -> str:
    return command_for(machine, "doctor", "--fix", *flags)


def command_for(machine: Machine, *words: str) -> str:
    """A command for the same environment, computer and sources as the one that the user ran."""
    python = ["--python", machine.executable] if machine.executable else []
    described = ["--machine", machine.described_in] if python and machine.described_in else []
    flags = *machine.source_flags, *python, *described
    return shell_command("cuwheel", *words, *flags, windows=machine.is_windows)
