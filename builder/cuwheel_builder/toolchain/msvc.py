"""Find a Visual Studio that nvcc accepts, and the variables that activate it."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel.core.process import run
from cuwheel.variants.releases import toolkits

_FIX = (
    "Install the Visual Studio 2022 Build Tools with the C++ workload:\n"
    "  winget install --id Microsoft.VisualStudio.2022.BuildTools --override "
    '"--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"'
)
_KEPT = ("PATH", "INCLUDE", "LIB", "LIBPATH", "WINDOWSSDK", "UCRT", "UNIVERSALCRT", "VC", "VS")


@dataclass(frozen=True)
class Toolset:
    version: str
    """Like 14.44.35207."""
    studio: Path

    @property
    def msc_ver(self) -> int:
        """Toolset 14.44 defines _MSC_VER as 1944."""
        return 1900 + int(self.version.split(".")[1])


@dataclass(frozen=True)
class Msvc:
    version: str
    programs: Path
    """The directory of cl.exe and link.exe."""
    variables: Mapping[str, str]


def activate(cuda: str) -> Msvc:
    """Each part that is missing is named, with the command that installs it."""
    if not (studios := _studios()):
        raise BuildError("Visual Studio is not installed, and nvcc needs its compiler.", _FIX)
    if not (toolsets := installed_toolsets(studios)):
        raise BuildError(f"{studios[0]} has no C++ compiler for x64.", _adding_the_workload(studios[0]))
    toolset = choose(toolsets, cuda)
    variables = _variables(toolset)
    compiler = shutil.which("cl.exe", path=variables.get("PATH", ""))
    if compiler is None:
        raise BuildError(f"Activating {toolset.studio} put no cl.exe on PATH.", _FIX)
    if not any(Path(each, "corecrt.h").is_file() for each in variables.get("INCLUDE", "").split(";")):
        raise BuildError(f"{toolset.studio} has no Windows SDK.", _adding_the_workload(toolset.studio))
    return Msvc(toolset.version, Path(compiler).parent, variables)


def installed_toolsets(studios: Iterable[Path]) -> list[Toolset]:
    """One Visual Studio may hold older toolsets beside its own."""
    return [
        Toolset(directory.name, studio)
        for studio in studios
        for directory in studio.glob("VC/Tools/MSVC/14.[0-9]*")
        if (directory / "bin/Hostx64/x64/cl.exe").is_file()
    ]


def choose(toolsets: list[Toolset], cuda: str) -> Toolset:
    accepted = toolkits()[cuda].msvc
    fitting = [toolset for toolset in toolsets if toolset.msc_ver in accepted]
    if fitting:
        return max(fitting, key=lambda toolset: [int(part) for part in toolset.version.split(".")])
    found = ", ".join(f"{toolset.version} (_MSC_VER {toolset.msc_ver})" for toolset in toolsets) or "none"
    raise BuildError(
        f"The nvcc of CUDA {cuda} needs MSVC with _MSC_VER {accepted[0]} to {accepted[-1]}. Found: {found}.",
        _FIX,
    )


def system_variables() -> dict[str, str]:
    """What Windows programs need in order to start, and nothing that a user's shell added."""
    needed = ("SYSTEM", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAM", "COMMONPROGRAM", "PROCESSOR_", "NUMBER_OF")
    variables = {name: value for name, value in os.environ.items() if name.upper().startswith(needed)}
    system = Path(os.environ.get("SYSTEMROOT", "C:/Windows"))
    directories = [system / "System32", system, system / "System32/WindowsPowerShell/v1.0"]
    return variables | {"PATH": os.pathsep.join(map(str, directories))}


def _installer() -> Path:
    return Path(
        os.environ.get("PROGRAMFILES(X86)", "C:/Program Files (x86)"), "Microsoft Visual Studio/Installer"
    )


def _adding_the_workload(studio: Path) -> str:
    workload = "VCTools" if studio.name.lower() == "buildtools" else "NativeDesktop"
    return (
        "Add the C++ workload, in a Command Prompt that runs as administrator:\n"
        f'  "{_installer() / "setup.exe"}" modify --installPath "{studio}" --passive '
        f"--add Microsoft.VisualStudio.Workload.{workload} --includeRecommended"
    )


def _studios() -> list[Path]:
    vswhere = shutil.which("vswhere", path=_installer())
    if vswhere is None:
        return []
    query = [vswhere, "-products", "*", "-format", "json", "-utf8"]
    listing = run(query, error=BuildError, doing="list the installed Visual Studios", fix=_FIX)
    return [Path(studio["installationPath"]) for studio in json.loads(listing)]


def _variables(toolset: Toolset) -> dict[str, str]:
    # The path travels in a variable, so that cmd's quoting rules never meet it.
    script = """@echo off
        call "%VCVARS%" x64 -vcvars_ver=%VCVARS_VERSION% 1>&2
        if errorlevel 1 exit /b 1
        chcp 65001 >nul
        set
        exit /b 0
    """
    given = {
        "VCVARS": str(toolset.studio / "VC/Auxiliary/Build/vcvarsall.bat"),
        "VCVARS_VERSION": toolset.version,
        "VSCMD_SKIP_SENDTELEMETRY": "1",
    }
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "activate.bat").write_text(script)
        listing = run(
            ["cmd", "/d", "/c", ".\\activate.bat"],
            error=BuildError,
            doing=f"activate MSVC {toolset.version}",
            fix=_FIX,
            cwd=Path(directory),
            env=system_variables() | given | {"TEMP": directory, "TMP": directory},
        )
    pairs = (line.partition("=") for line in listing.splitlines())
    return {name.upper(): value for name, _, value in pairs if name.upper().startswith(_KEPT)}
