"""Tell which distributions belong to conda, which keeps its own list of their files."""

import json
from collections.abc import Mapping
from contextlib import suppress

from packaging.version import Version

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.formatting import name_list, shell_command
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.model import Environment


def conda_name(package: Distribution, environment: Environment) -> str | None:
    """Return conda's name for the package, such as `pytorch` for torch. None if it is not conda's."""
    if package.install_record:
        return None
    its_metadata = f"/{package.directory.name}/".encode()
    for path in sorted(environment.interpreter.prefix.glob("conda-meta/*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if its_metadata in (data := path.read_bytes()):
                return str(json.loads(data)["name"])
    return package.name.replace("_", "-") if package.installer == "conda" else None


def refuse_replacing_condas(environment: Environment, wanted: Mapping[str, Version]) -> None:
    """Refuse to install these versions where one would take the place of a package of conda's."""
    copies = (copy for name in wanted for copy in environment.copies_of(name))
    if condas := {copy.name: name for copy in copies if (name := conda_name(copy, environment))}:
        specs = (f"{its_name}={wanted[name].public}" for name, its_name in condas.items())
        command = shell_command("conda", "install", "--prefix", environment.interpreter.prefix, *specs)
        raise UnchangeableError(
            f"conda installed {name_list(condas)}, and would not know that cuwheel had replaced it.",
            f"Change it with conda, and then run this command again:\n  {command}\n"
            "`cuwheel install --break-system-packages` replaces it regardless.",
        ).about(next(iter(condas)))
