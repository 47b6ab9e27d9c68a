"""Read a wheel's .dist-info directory, and hold the file's name against it."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from packaging.tags import Tag
from packaging.utils import canonicalize_name
from packaging.version import Version

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.variants.wheel_names import project_of_wheel
from cuwheel.wheel.facts import NON_COMMERCIAL, BuildRecord, Contents, WheelFacts, facts_from_name
from cuwheel.wheel.headers import Headers

BUILD_RECORD = "cuwheel-build.json"
RESTORED = "restored"
"""The key of a build record that only the build can fill in. The hash of its inputs leaves it out."""

_LICENSE_FILE = re.compile(
    r"(?:^|/)(?:licen[cs]es/.|(?:licen[cs]e|copying|eula)[^/]*(?<!\.py)$)", re.IGNORECASE
)
_LONGEST_EXPRESSION = 120
"""Older wheels put the whole licence text in the License field."""
_MODULE_SUFFIX = re.compile(r"\.(?:cpython-|cp)(3\d+t?)m?-[\w-]+\.(?:so|pyd)$")
_PYTHON_LIBRARY = re.compile(r"(?:lib)?python(3\.?\d+t?)\.(?:dll|so[.\d]*)", re.IGNORECASE)


class DistInfo(NamedTuple):
    named: WheelFacts
    """The facts of the name that the contents give."""
    contents: Contents
    """Without libraries."""


def read_dist_info(
    directory: str, files: Collection[str], read: Callable[[str], bytes], origin: str
) -> DistInfo:
    """Read a wheel's metadata.

    `files` lists the whole wheel, and `read` gives one of them. `origin` names the wheel in errors.
    """
    for required in ("METADATA", "WHEEL"):
        if f"{directory}/{required}" not in files:
            raise invalid_wheel(origin, f"it has no {required} file")
    metadata = Headers.parse(read(f"{directory}/METADATA"))
    named = _named(metadata, Headers.parse(read(f"{directory}/WHEEL")), origin)
    record = f"{directory}/{BUILD_RECORD}"
    license_field = metadata.get("License-Expression") or metadata.get("License")
    is_text = len(license_field) > _LONGEST_EXPRESSION or "\n" in license_field
    is_unnamed = is_text or license_field in ("", "UNKNOWN")
    contents = Contents(
        label=named.label,
        summary=" ".join(metadata.get("Summary").split()) or None,
        requirements=metadata.requirements,
        requires_python=metadata.get("Requires-Python") or None,
        license=_restriction(metadata, license_field) or (None if is_unnamed else license_field),
        has_license_text=is_text or any(_LICENSE_FILE.search(file) for file in files),
        build=_build(read(record), origin) if record in files else None,
    )
    return DistInfo(named, contents)


def find_dist_info(files: Collection[str], origin: str) -> str:
    """The name of the wheel's one `.dist-info` directory."""
    directories = {top for name in files if (top := name.partition("/")[0]).endswith(".dist-info")}
    if len(directories) != 1:
        raise invalid_wheel(origin, f"it has {len(directories)} .dist-info directories, not one")
    return directories.pop()


def affects_facts(path: str) -> bool:
    return ".dist-info/" in path or bool(_LICENSE_FILE.search(path))


def original_name(saved: str, named: WheelFacts) -> str:
    """Undo what a browser or a cache did to a file's name. If that fails, the contents give it."""
    try:
        return facts_from_name(without_browsers_changes(saved)).file
    except InputError:
        return named.file


def without_browsers_changes(saved: str) -> str:
    return re.sub(r" ?\(\d+\)(?=\.whl$)", "", unquote(saved)).replace(" ", "+")


def renamed_from(file: str, named: WheelFacts, contents: Contents, *, uses_python: bool) -> str | None:
    """The name that the contents give, if `file` contradicts them in a way that matters.

    Publishers add labels and change platform tags by renaming, and that is no fault.
    """
    outer = facts_from_name(file)
    claimed, built = _pythons(outer.tags), _pythons_of_libraries(contents)
    if uses_python and not built:
        built = _pythons(named.tags)
    was_widened = not claimed and bool(_pythons(named.tags))
    if built and not claimed & built and (claimed or was_widened):
        abi = min(built)
        start, _, _, platform = named.file.rsplit("-", 3)
        return f"{start}-cp{abi.rstrip('t')}-cp{abi}-{platform}"
    same_release = outer.version.release == named.version.release
    return (
        None
        if outer.name == named.name and same_release and not outer.label.contradicts(named.label)
        else named.file
    )


def invalid_wheel(origin: str, cause: str) -> IntegrityError:
    error = IntegrityError(f"{origin} is an invalid wheel: {cause}.", "Download or build it again.")
    return error.about(project_of_wheel(origin), "invalid-wheel")


def _restriction(metadata: Headers, license_field: str) -> str | None:
    """The title of a licence text, or the classifier, that forbids commercial use.

    The body of a text does not count: the GPL speaks of distributing noncommercially.
    """
    classifiers = [line for line in metadata.get_all("Classifier") if line.startswith("License ::")]
    titles = [license_field.partition("\n")[0], *(line.rpartition("::")[2] for line in classifiers)]
    shortened = (title.strip()[:_LONGEST_EXPRESSION] for title in titles)
    return next(filter(NON_COMMERCIAL.search, shortened), None)


def _named(metadata: Headers, wheel: Headers, origin: str) -> WheelFacts:
    try:
        name = canonicalize_name(metadata.get("Name"), validate=True).replace("-", "_")
        version = str(Version(metadata.get("Version")))
        parts = zip(
            *(line.strip().split("-") for line in wheel.get_all("Tag") or ["py3-none-any"]), strict=True
        )
        tags = [".".join(sorted({tag for part in column for tag in part.split(".")})) for column in parts]
        build = [wheel.get("Build")] if wheel.get("Build") else []
        return facts_from_name("-".join([name, version, *build, *tags]) + ".whl")
    except (ValueError, InputError):
        raise invalid_wheel(origin, "its METADATA and WHEEL give no valid name, version and tags") from None


def record_bytes(record: Mapping[str, object]) -> bytes:
    return (json.dumps(record, indent=1, sort_keys=True) + "\n").encode()


def _build(data: bytes, origin: str) -> BuildRecord:
    from cuwheel.documents import validators

    try:
        record = json.loads(data)
        commercial = (record.get("license") or {}).get("commercial")
        if record.pop(RESTORED, None):
            data = record_bytes(record)
        return BuildRecord(
            recipe=str(record["recipe"]),
            platform=str(record["platform"]),
            python=validators.PYTHON.parse(record["python"]),
            torch=validators.VERSION.parse(record["torch"]) if record.get("torch") else None,
            cuda=validators.CUDA.parse(record["cuda"]),
            commercial=commercial if isinstance(commercial, bool) else None,
            inputs=hashlib.sha256(data).hexdigest(),
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise invalid_wheel(origin, f"its {BUILD_RECORD} is damaged") from None


def _pythons(tags: Collection[Tag]) -> set[str]:
    """List the CPythons that the tags tie a wheel to, like `311`."""
    return {tag.abi[2:].rstrip("md") for tag in tags if tag.abi.startswith("cp3")}


def _pythons_of_libraries(contents: Contents) -> set[str]:
    found = set()
    for library in contents.libraries:
        matches = [_MODULE_SUFFIX.search(library.name), *map(_PYTHON_LIBRARY.fullmatch, library.needed)]
        found |= {match[1].replace(".", "") for match in matches if match}
    return found
