"""Write a wheel's variant, requirements, licences and build record into its .dist-info."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuwheel.core.errors import BuildError
from cuwheel.wheel.headers import Headers
from cuwheel.wheel.metadata import BUILD_RECORD
from cuwheel_builder.compile.inputs import build_record
from cuwheel_builder.finish.context import FinishContext
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.policy import LIBRARIES, fetched_with_torch

RESOLVED_RECORD = "cuwheel-resolved.json"
_REPLACED = ("Metadata-Version", "Name", "Version", "License-File", "Requires-Dist", "Dynamic")


def stamp(tree: Path, context: FinishContext, needed: Collection[str] = ()) -> None:
    """`needed` are the file names of the libraries that the wheel's own link to."""
    target = context.target
    old = next(tree.glob("*.dist-info"))
    info = tree / f"{target.recipe.name}-{target.version}.dist-info"
    for directory in (old, old.with_suffix(".data")):
        if directory.exists():
            directory.rename(info.with_suffix(directory.suffix))
    # delvewheel notes its command line there, paths and all.
    (info / "DELVEWHEEL").unlink(missing_ok=True)
    upstream = Headers.parse((info / "METADATA").read_bytes())
    files = {
        "METADATA": _metadata(upstream, context, needed).encode(),
        "WHEEL": _wheel_file(target).encode(),
        BUILD_RECORD: build_record(target, context.restored),
        **{f"licenses/{name}": text for name, text in context.licenses.items()},
    }
    if context.resolved:
        files[RESOLVED_RECORD] = json.dumps(context.resolved, indent=1, sort_keys=True).encode()
    for name, data in files.items():
        (info / name).parent.mkdir(parents=True, exist_ok=True)
        (info / name).write_bytes(data)
        (info / name).chmod(0o644)


def corrected_requirements(
    upstream: Iterable[str], target: Target, libraries: Iterable[str] = ()
) -> list[str]:
    """Upstream's, with the recipe's corrections. Those of an extra stay as they are."""
    changes = target.recipe.dependencies
    pin = f">={target.torch_minor}" if target.is_for_later_torches else f"=={target.torch_minor}.*"
    torch = [f"torch{pin}"] if target.torch else []
    added = {_name(text): text for text in (*torch, *libraries, *changes.add)}
    removed = set(map(canonicalize_name, changes.remove))
    given = list(upstream)
    if absent := removed - set(map(_name, given)):
        raise BuildError(
            f"dependencies.remove names {', '.join(sorted(absent))}, which the wheel does not require.",
            f"Correct {target.recipe.file}.",
        )
    kept = [text for text in given if _name(text) not in removed]
    return [*(text for text in kept if _name(text) not in added or _is_optional(text)), *added.values()]


def _metadata(upstream: Headers, context: FinishContext, needed: Collection[str]) -> str:
    target = context.target
    required = corrected_requirements(
        upstream.get_all("Requires-Dist"), target, _library_wheels(context, needed)
    )
    expression = target.recipe.license.expression
    kept = [each for each in upstream.fields if each[0].lower() not in map(str.lower, _REPLACED)]
    if expression:  # Metadata 2.4 allows no other statement of the licence beside License-Expression.
        kept = [each for each in kept if each[0].lower() not in ("license", "license-expression")]
        kept = [*(each for each in kept if "License ::" not in each[1]), ("License-Expression", expression)]
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", upstream.get("Name")),
        ("Version", target.version),
        *kept,
        *(("License-File", name) for name in context.licenses),
        *(("Requires-Dist", text) for text in required),
    ]
    return "".join(f"{name}: {value}\n" for name, value in fields) + f"\n{upstream.body}"


def _wheel_file(target: Target) -> str:
    number = f"Build: {target.recipe.build.number}\n" if target.recipe.build.number else ""
    return f"Wheel-Version: 1.0\nGenerator: cuwheel\nRoot-Is-Purelib: false\n{number}Tag: {target.tag}\n"


def _library_wheels(context: FinishContext, needed: Collection[str]) -> Iterator[str]:
    """NVIDIA's wheels that were built against, or newer ones of the same ABI. torch pins its own."""
    target, build = context.target, context.target.recipe.build
    linked = {re.sub(r"^lib|(Lt)?(64_\w+)?\.(so|dll).*", "", name) for name in needed}
    optional = (
        name for name in build.optional_libraries if str(LIBRARIES[name].link).removesuffix("Lt") in linked
    )
    for library in (*build.libraries, *optional):
        if not LIBRARIES[library].link or (target.torch and fetched_with_torch(library)):
            continue
        wheel = LIBRARIES[library].wheel
        for name in (wheel, f"{wheel}_cu{target.cuda.partition('.')[0]}"):
            for found in distributions(name=name, path=[str(context.site)]):
                major, minor = found.version.split(".")[:2]
                yield f"{canonicalize_name(name)}>={major}.{minor},<{int(major) + 1}"


def _name(requirement: str) -> str:
    return canonicalize_name(_parsed(requirement).name)


def _is_optional(requirement: str) -> bool:
    return "extra ==" in str(_parsed(requirement).marker)


def _parsed(requirement: str) -> Requirement:
    try:
        return Requirement(requirement)
    except InvalidRequirement:
        raise BuildError(
            f"The wheel's requirement {requirement!r} is not valid.", "Fix it with a patch."
        ) from None
