"""Find the compilers that match an environment, and the variables under which its programs use them."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.progress import Listener
from cuwheel.documents.shipped import shipped_dir
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.machine.described import described_driver
from cuwheel.machine.driver import probing_driver
from cuwheel.machine.model import ABSENT
from cuwheel.machine.read import bare_machine, with_driver
from cuwheel.machine.torch import read_torch
from cuwheel.projects.cache import build_cache, digest
from cuwheel_builder.compile.jobs import job_count
from cuwheel_builder.launcher.config import GENCODE, JOBS
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.environment import Host
from cuwheel_builder.recipe.model import Recipe, SourceSpec, TargetGroup
from cuwheel_builder.recipe.targets import Target

SETTINGS = "settings.json"
"""The file in a lent directory with its `variables`, and with those that are `appended` to the user's.

It also has the directories of PATH: `first`, `next` after the environment's, and `last`.
"""

_WITHOUT_A_GPU = "8.6+PTX"
_MEMORY_PER_JOB = 4 << 30
"""A unit that includes all of torch's headers peaks near 3.2 GB, and some of CUTLASS's a little higher."""
_MAKERS = ("lend", "compile", "launcher", "launcher/pruning", "removed", "removed/headers", "toolchain")
"""The parts of the builder that decide what a lent directory holds."""


def read_host(python: str | Path | None, machine_file: Path | None) -> Host:
    """Like `Host.read`, but quicker, since no library of torch's is opened."""

    def host(interpreter: Interpreter) -> Host:
        machine, torch = bare_machine(interpreter), read_torch(interpreter)
        machine = replace(machine, torch=torch.version, torch_cuda=torch.cuda or ABSENT) if torch else machine
        return Host(interpreter, with_driver(machine, driver()))

    if machine_file:
        driver = described_driver(machine_file)
        return host(read_interpreter(python))
    with probing_driver() as driver:
        return host(read_interpreter(python))


def target_of(host: Host) -> Target:
    """Describe whatever a command may compile as the target of a recipe, which is what toolchains are for."""
    if host.machine.has_torch:
        host.torch_for("CUDA code", host.toolkit)
    row = TargetGroup(str(host.machine.platform), (host.interpreter.python,), host.toolkit, host.torch)
    recipe = Recipe(1, "run", "0", SourceSpec(path="."), ArchList.parse(_WITHOUT_A_GPU), (row,))
    return host.target(replace(recipe, file=shipped_dir("recipes") / "run.yaml", is_draft=True))


@dataclass(frozen=True)
class Loan:
    host: Host
    target: Target

    @property
    def environment_path(self) -> list[Path]:
        """What activating the environment would put on PATH."""
        interpreter = self.host.interpreter
        of_conda = [interpreter.prefix / "Library/bin"] if self.target.windows and self._is_conda else []
        return [interpreter.executable.parent, *of_conda, interpreter.paths["scripts"]]

    def variables(self, listener: Listener) -> dict[str, str]:
        """Return what to add to the user's variables. The first call may fetch the toolchain."""
        directory = build_cache("lent") / self._name()
        if not all((directory / link / ".complete").exists() for link in (".", "tc", "py", "env")):
            from cuwheel_builder.lend.directory import make_lent_directory

            make_lent_directory(directory, self.host, self.target, listener)
        settings = json.loads((directory / SETTINGS).read_bytes())
        # An outer `run` may have been for another environment.
        users = [entry for entry in os.get_exec_path() if not Path(entry).is_relative_to(directory.parent)]
        path = [
            *settings["first"],
            *map(str, self.environment_path),
            *settings["next"],
            *users,
            *settings["last"],
        ]
        searched = {
            name: os.pathsep.join(
                dict.fromkeys(filter(None, [*os.environ.get(name, "").split(os.pathsep), *ours]))
            )
            for name, ours in settings["appended"].items()
        }
        return {
            "PATH": os.pathsep.join(dict.fromkeys(path)),
            **self._activation(),
            **settings["variables"],
            **searched,
            GENCODE: " ".join(self.target.recipe.arch.nvcc_flags()),
            **{name: os.environ.get(name) or value for name, value in self._defaults().items()},
        }

    @property
    def _is_conda(self) -> bool:
        return (self.host.interpreter.prefix / "conda-meta").is_dir()

    def _activation(self) -> dict[str, str]:
        """pip needs none of these, but uv and conda go by them."""
        prefix = str(self.host.interpreter.prefix)
        if self.host.interpreter.is_venv:
            return {"VIRTUAL_ENV": prefix}
        other = {"VIRTUAL_ENV": ""} if os.environ.get("VIRTUAL_ENV") else {}
        return other | ({"CONDA_PREFIX": prefix} if self._is_conda else {})

    def _defaults(self) -> dict[str, str]:
        """The variables whose value is the user's, if they have one."""
        chosen = os.environ.get("MAX_JOBS", "")
        jobs = chosen if chosen.isdecimal() else str(job_count(_MEMORY_PER_JOB))
        limits = dict.fromkeys((JOBS, "MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), jobs)
        return self.target.recipe.arch.variables() | limits

    def _name(self) -> str:
        """One environment keeps its directory on any GPU, since a new path makes ninja compile again."""
        target, interpreter, torch = self.target, self.host.interpreter, self.target.installed_torch
        site = torch.directory.parent if torch else interpreter.paths["platlib"]
        builder, locks = Path(__file__).parents[1], shipped_dir("recipes") / "locks" / target.platform
        makers = [file for part in _MAKERS for file in sorted((builder / part).glob("*.*"))]
        makers += [*locks.glob(f"cuda-{target.cuda}.yaml"), *locks.glob(f"python-{target.python}.yaml")]
        return digest(
            [target.platform, target.python, target.cuda, torch and torch.version, interpreter.glibcxx],
            [str(site), str(interpreter.paths["include"]), interpreter.has_headers],
            sorted(path.name for path in site.glob("nvidia*.dist-info")),
            [file.read_text("utf-8") for file in makers],
        )
