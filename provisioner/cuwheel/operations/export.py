"""Write a plan's wheels in the formats that pip and uv read."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urlsplit

import tomlkit
from packaging.pylock import Package, PackageWheel, Pylock
from packaging.utils import canonicalize_name
from packaging.version import Version

from cuwheel.core.errors import InputError, MisfitError
from cuwheel.core.progress import null_listener
from cuwheel.documents.text import read_text
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError, all_failed
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.machine.model import Machine
from cuwheel.manifest.model import Manifest
from cuwheel.operations.installed import list_installed, manifest_of, omission_warnings
from cuwheel.operations.options import Request
from cuwheel.resolve import planner
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.locate import place_on_index
from cuwheel.sources.manifest import ManifestSource

# Both tools put a variable's value in place of ${NAME}, and would send it to the manifest's server.
_SYNTAX = re.compile(r'\$(?=\{)|[{}\s\\"]')
_HEADING = (
    "# Written by `cuwheel export`: the pinned wheels that fit one machine, without their dependencies.\n"
)


def plan_export(request: Request, machine: Machine) -> Plan:
    """Choose the wheels to export: a manifest's, or else those that cuwheel has installed."""
    if request.manifest is None:
        source = ManifestSource(_installed_manifest(machine), request.sources)
    else:
        source = ManifestSource.load(request.manifest, request.sources, offline=request.search.policy.offline)
    goal = Goal(source=source, names=request.arguments, dependencies=False, force=request.force)
    with Session(null_listener, pip_settings(machine.prefix), request.search) as session:
        return planner.plan(goal, State(machine), session).complete()


def _installed_manifest(machine: Machine) -> Manifest:
    interpreter = read_interpreter(machine.executable)
    if not (
        wheels := [
            wheel for wheel in list_installed(interpreter) if wheel.record.pinned and not wheel.record.project
        ]
    ):
        message = f"cuwheel has installed no pinned wheel for {interpreter.executable}."
        raise InputError(message, "Give a manifest, or name the environment with --python.")
    return replace(manifest_of(wheels, interpreter), given=str(interpreter.prefix))


def omissions(plan: Plan) -> list[str]:
    """Warn of what an export of an environment leaves out: ordinary packages, and those of other tools."""
    interpreter = read_interpreter(plan.machine.executable)
    return omission_warnings(interpreter, {wheel.name for wheel in plan.wheels}, "cuwheel has not pinned")


def refuse_overwriting(out: Path) -> None:
    """Refuse a file that has anything in it but an earlier export."""
    text = read_text(out) if out.is_file() else ""
    if out.name == "pyproject.toml":
        raise InputError(f"That would overwrite {out}.", "Add --format uv, which edits it.")
    if text.strip() and not text.startswith(_HEADING):
        raise InputError(
            f"That would overwrite {out}, which `cuwheel export` did not write.",
            "Give --out another name, or delete that file.",
        )


def format_requirements(plan: Plan) -> str:
    def line(wheel: Candidate) -> str:
        url = first_url(wheel)
        which = f" @ {url}" if url else f"=={wheel.facts.version}"
        return f"{canonicalize_name(wheel.name)}{which} \\\n    --hash=sha256:{wheel.sha256}\n"

    return _HEADING + "".join(line(wheel.candidate) for wheel in plan.wheels)


def format_pylock(plan: Plan) -> str:
    """Write PEP 751's format. It cannot say "on the index", so the index is asked for such a wheel's URL."""

    def package(wheel: Candidate) -> Package:
        url = first_url(wheel) or _url_on_index(wheel, plan.machine)
        file = PackageWheel(
            name=wheel.facts.file, url=url, size=wheel.download.size, hashes={"sha256": wheel.sha256}
        )
        return Package(name=canonicalize_name(wheel.name), version=wheel.facts.version, wheels=[file])

    packages = [package(wheel.candidate) for wheel in plan.wheels]
    lock = Pylock(lock_version=Version("1.0"), created_by="cuwheel", packages=packages)
    return _HEADING + tomlkit.dumps(lock.to_dict())


def _url_on_index(wheel: Candidate, machine: Machine) -> str:
    try:
        with Connection(null_listener, pip_settings(machine.prefix)) as connection:
            place = place_on_index(wheel.download, connection)
    except SourceError as fault:
        raise all_failed(wheel.facts.file, [(Path("the package index"), fault)]) from None
    return place.resolve().as_uri() if isinstance(place, Path) else _escaped(place)


def first_url(wheel: Candidate) -> str | None:
    """The wheel's first URL, or None for the package index. Each format takes one, so mirrors are lost."""
    for location in wheel.download.locations:
        if not isinstance(location, Path):
            return _escaped(location)
        if location.is_file():
            return location.resolve().as_uri()
    if wheel.download.on_index:
        return None
    raise MisfitError(
        f"None of the manifest's sources has {wheel.path_in_source}.", "Give one with --source."
    )


def _escaped(url: str) -> str:
    """The URL without its password, and with nothing that pip or uv would take for syntax."""
    parts = urlsplit(url)
    public = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return _SYNTAX.sub(lambda match: quote(match[0]), public)
