"""Hold a plan to what requirements files demand of every package: hashes, pins and formats."""

from collections.abc import Iterable

from cuwheel.core.errors import InputError
from cuwheel.fetch.locations import hash_in, redacted
from cuwheel.resolve.request import Request
from cuwheel.sources.candidate import Candidate
from cuwheel.variants.specifiers import pins_one_version

_HASHES_ARE_ON = (
    "As with pip, one --hash or --require-hashes demands a hash and == for all that is installed."
)
_WAYS_ON = "Add a line like `NAME==VERSION --hash=sha256:HEX`, or the line --no-require-hashes."


def check_demands(request: Request, wheels: Iterable[Candidate], unresolved: Iterable[str]) -> None:
    """`wheels` are to be installed, and `unresolved` requirements would be. A manifest's are pinned."""
    unhashed = list(unresolved)
    for wheel in (wheel for wheel in wheels if not wheel.manifest):
        lines = request.lines_on(wheel.name)
        places = [line.wheel for line in lines if line.wheel]
        if url := next((line.url for line in lines if line.url), None):
            raise InputError(
                f"A constraint takes {wheel.name} from {redacted(url)}, which cuwheel cannot install here.",
                "Install that first, or remove the constraint.",
            ).about(wheel.name)
        if len(set(places)) > 1 and any(line.wheel for line in lines if line in request.constraints):
            raise InputError(
                f"A constraint and another line name different wheels of {wheel.name}.", "Remove one."
            )
        if not (places or request.formats.get(wheel.name, request.formats.get(":all:", True))):
            raise InputError(
                f"--no-binary forbids a wheel of {wheel.name}, and cuwheel installs only wheels.",
                "Make one with `cuwheel build` and name that file, or remove the option.",
            ).about(wheel.name)
        specifiers = (specifier for line in lines for specifier in line.requirement.specifier)
        is_pinned = places or pins_one_version(specifiers)
        if not (is_pinned and (request.hashes_of(wheel.name) or any(map(hash_in, places)))):
            unhashed.append(f"{wheel.name}=={wheel.facts.version}")
    if unhashed and request.requires_hashes:
        raise InputError(f"{_HASHES_ARE_ON}\nThese lack one or the other: {', '.join(unhashed)}", _WAYS_ON)
