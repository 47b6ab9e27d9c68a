"""Build a source into the cache: with the builder if it has CUDA code or uses torch, or else as pip would."""

import importlib.util
import json
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core import errors
from cuwheel.core.cancellation import checkpoint, wait_for
from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.process import child_process
from cuwheel.core.progress import Progress
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.machine.model import Machine
from cuwheel.projects.flags import BuildFlags
from cuwheel.resolve.session import Session
from cuwheel.sources.candidate import Candidate

if TYPE_CHECKING:
    from cuwheel.projects.checkout import Checkout


@dataclass(frozen=True)
class Builds:
    target: Interpreter | str | None
    """None for another computer, for which cuwheel's own Python stands in where that gives the same wheel."""
    session: Session

    def require_tools(self, checkouts: Iterable["Checkout"], machine: Machine) -> None:
        name = next(
            (source.description.name for source in checkouts if _is_for_builder(source, machine)), None
        )
        if name and not importlib.util.find_spec("rattler"):
            from cuwheel.environment.own import advice_for_extra

            message = f"To compile {name}, cuwheel needs its build extra, which is not installed."
            raise InputError(message, advice_for_extra("build")).about(name)

    def build(
        self,
        checkout: "Checkout",
        machine: Machine,
        beside: Sequence[Candidate],
        *,
        only_to_describe: bool,
        flags: BuildFlags,
    ) -> "Checkout":
        from cuwheel.installing import pep517
        from cuwheel.projects.cache import build_cache
        from cuwheel.projects.checkout import watch
        from cuwheel.projects.roots import scratch_root

        name, reference = checkout.description.name, checkout.reference
        place = "" if reference.is_by_name else f" from {reference}"
        self.session.listener(Progress("note", f"Building {name}{place}."))
        self.session.listener(Progress("build", name))
        own = {wheel.name for wheel in beside if wheel.project and not wheel.project.is_by_name}
        sees_plan = checkout.needs.builder or checkout.undeclared_imports or own & checkout.build_needs
        with scratch_root(build_cache("work")) as scratch:
            planned = _link_planned(beside, scratch / "planned") if sees_plan else None
            as_built = watch(checkout)
            if _is_for_builder(checkout, machine):
                wheel = self._with_builder(checkout, machine, planned, own, scratch, flags)
            else:
                wheel = pep517.build_wheel(checkout, self._python(), planned, own, self.session, scratch)
            return self._keep(wheel, as_built(), machine, only_to_describe)

    def _keep(
        self, wheel: Path, checkout: "Checkout", machine: Machine, only_to_describe: bool
    ) -> "Checkout":
        """Move a new wheel into the cache, if it is one for the machine."""
        from cuwheel.projects.cache import create_once
        from cuwheel.projects.wheels import loosen
        from cuwheel.sources.projects import wheel_directory
        from cuwheel.wheel.read import read_wheel

        _declare_pkg_resources(wheel, checkout)
        facts, python, by_builder = read_wheel(wheel), self._python(), _is_for_builder(checkout, machine)
        built = checkout.described_by(facts.name, facts.version.public, facts.requirements)
        # The builder's pin is on the very torch that the wheel needs.
        if names := set(checkout.reference.loosened) - ({"torch"} if by_builder else set()):
            loosen(wheel, names)
        if (
            facts.is_pure
            or by_builder
            or (python.python, python.platform) == (machine.python, machine.platform)
        ):
            create_once(wheel_directory(built, machine), lambda new: shutil.move(wheel, new))
        elif not only_to_describe:
            raise BuildError(
                f"{facts.name} has compiled code, so it can be built only "
                f"with Python {machine.python} on {machine.platform}.",
                "Run this command there, or give such an environment to --python.",
            ).about(facts.name)
        return built

    def _python(self) -> Interpreter:
        """One that runs now: that of an environment in the making has its final path already."""
        target = self.target if isinstance(self.target, Interpreter) else read_interpreter(self.target)
        is_away = target.is_venv and not target.executable.is_relative_to(target.prefix)
        return read_interpreter(target.prefix) if is_away else target

    def _with_builder(
        self,
        checkout: "Checkout",
        machine: Machine,
        planned: Path | None,
        own: Collection[str],
        scratch: Path,
        flags: BuildFlags,
    ) -> Path:
        """The builder is a process of its own, as it may not be installed. It prints its progress itself."""
        from cuwheel.projects.editable import make_editable
        from cuwheel.projects.schema import REFERENCE

        python = self._python()
        if python.platform != machine.platform:
            message = f"{checkout.description.name} can be compiled only on {machine.platform}."
            raise BuildError(message, "Run this command there.").about(checkout.description.name)
        order = {
            "reference": REFERENCE.dump(checkout.reference),
            "top": checkout.top and str(checkout.top),
            "project": checkout.project and str(checkout.project.directory),
            "sdist": checkout.sdist and str(checkout.sdist),
            "has_cuda": checkout.needs.cuda,
            "environment": str(python.executable) if self.target else None,
            "planned": planned and str(planned),
            "built": sorted(own),
            "python": machine.python,
            "torch": machine.installed_torch,
            "cuda": machine.torch_cuda if machine.torch_cuda_major else None,
            "gpus": [gpu.dotted for gpu in machine.gpus],
            "driver": machine.driver_cuda,
            "executor": flags.executor,
            "network": flags.network,
            "out": str(scratch / "out"),
        }
        # It starts in an empty directory, so that no file of the user's can stand for a module.
        command = [sys.executable, "-m", "cuwheel_builder.cli.order"]
        with child_process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=scratch) as child:
            output, _ = wait_for(lambda: child.communicate(json.dumps(order).encode()))
        wheel = _answer(output, child.returncode, checkout.description.name)
        if checkout.reference.editable and checkout.top:
            make_editable(wheel, checkout.top)
        return wheel


def _is_for_builder(checkout: "Checkout", machine: Machine) -> bool:
    """C++ for a torch without a toolchain, such as a CPU build, takes the machine's compiler."""
    from cuwheel.sources.projects import has_toolchain

    return checkout.needs.cuda or (checkout.needs.torch and has_toolchain(machine))


def _declare_pkg_resources(wheel: Path, checkout: "Checkout") -> None:
    """Every environment once had it, so old sources do not ask for it."""
    from cuwheel.projects.files import list_files
    from cuwheel.projects.needs import WITH_PKG_RESOURCES, imports_pkg_resources
    from cuwheel.projects.wheels import add_requirement

    is_setuptools = checkout.description.name == "setuptools"
    if (
        checkout.project
        and not is_setuptools
        and imports_pkg_resources(list_files(checkout.project.directory))
    ):
        add_requirement(wheel, WITH_PKG_RESOURCES)


def _answer(output: bytes, status: int, name: str) -> Path:
    try:
        answer = json.loads(output.splitlines()[-1])
    except (ValueError, IndexError):
        message = f"The builder ended with status {status} while it built {name}."
        raise BuildError(message, "Run it again to go on: finished units are in the cache.").about(
            name
        ) from None
    if "wheel" in answer:
        return Path(answer["wheel"])
    kinds = (errors.InputError, errors.IntegrityError, errors.TransferError, errors.UnchangeableError)
    kind = next((kind for kind in kinds if kind.exit_code == answer["exit_code"]), BuildError)
    raise kind(answer["message"], answer["fix"]).about(name)


def _link_planned(wheels: Sequence[Candidate], site: Path) -> Path:
    """Lay the unpacked wheels of a plan out as one site-packages, so that a build can import them."""
    from cuwheel.core.links import link_file
    from cuwheel.wheel.sources import installed_path

    site.mkdir()
    for unpacked in (wheel.unpacked for wheel in wheels if wheel.unpacked):
        checkpoint()
        paths = {site / installed_path(name): unpacked.path_of(name) for name in unpacked.files}
        for directory in {path.parent for path in paths}:
            directory.mkdir(parents=True, exist_ok=True)
        for path, file in paths.items():
            path.unlink(missing_ok=True)
            link_file(file, path)
    return site
