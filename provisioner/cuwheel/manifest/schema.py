"""The manifest file: its keys, their meaning, and parsing it."""

import re
from dataclasses import replace
from urllib.parse import unquote

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cuwheel.core.errors import InputError
from cuwheel.documents import tree, validators
from cuwheel.documents.schema import Key, ListOf, Scalar, Struct
from cuwheel.documents.shipped import wrong_kind_error
from cuwheel.fetch.locations import Location, check_source, redacted
from cuwheel.manifest.model import Lock, Manifest, ManifestEntry, Unbuilt
from cuwheel.projects.schema import REFERENCE
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.schema import FACTS


def _wheel_path(text: str) -> str:
    path = validators.RELATIVE_PATH.parse(unquote(text))
    try:
        facts_from_name(path)
    except InputError as failure:
        raise ValueError(f"{failure.message} {failure.fix}") from None
    return path


def _specifier(text: str) -> str:
    """A version alone stands for itself, and `3.12` for its patch releases too."""
    text = "".join(text.split())
    if text.lower() in ("*", "any"):
        return "*"
    if text[:1].isdigit():
        text = f"=={text}.*" if re.fullmatch(r"\d+(\.\d+)?", text) else f"=={text}"
    try:
        SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(f'{text[:100]!r} is not a version specifier; write one like ">=2.8,<3"') from None
    return text


def _requirement(text: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(text.strip())
    except (InvalidRequirement, RecursionError):
        raise ValueError(
            f'{text[:100]!r} is not a requirement; write one like pillow or "trimesh>=4"'
        ) from None
    if requirement.url:
        raise ValueError(
            f"{requirement.name} has a URL; add a wheel with `cuwheel pin`, or a source under `projects`"
        )
    return text.strip()


_SOURCE = Scalar(check_source, examples=("hf://datasets/OWNER/NAME@COMMIT", "../dist"))
ENTRY = Struct(
    ManifestEntry,
    {
        "file": Key(Scalar(_wheel_path), "The wheel's path inside each source.", required=True),
        "sha256": Key(validators.SHA256, "The wheel's SHA-256.", required=True),
        "size": Key(validators.COUNT, "Its size in bytes. A download is cut off there."),
        "url": Key(_SOURCE, "Its own URL, tried before the manifest's sources."),
        "index": Key(validators.FLAG, "Whether it is on the package index, which is tried last."),
        "recipe": Key(validators.NAME, "The recipe that builds it."),
        "facts": Key(FACTS, "What its binaries hold, as `cuwheel pin` or `cuwheel build` found it."),
    },
)
UNBUILT = Struct(
    Unbuilt,
    {
        "recipe": Key(validators.NAME, "The recipe's name.", required=True),
        "platform": Key(validators.PLATFORM, "The target's platform.", required=True),
        "python": Key(validators.PYTHON, "The target's Python.", required=True),
        "torch": Key(validators.VERSION, "The target's torch."),
        "cuda": Key(validators.CUDA, "The target's CUDA.", required=True),
    },
)
LOCK = Struct(
    Lock,
    {
        "platform": Key(validators.TEXT, "The platform that it is for.", required=True),
        "python": Key(validators.PYTHON, "The Python that it is for.", required=True),
        "torch": Key(validators.VERSION, "Its build of torch, like 2.11.0+cu130."),
        "cuda": Key(validators.CUDA, "The CUDA of that build."),
        "inputs": Key(validators.SHA256, "The digest of what it was resolved from.", required=True),
        "wheels": Key(ListOf(ENTRY, unique=lambda entry: entry.wheel.name), "One wheel of each package."),
        "projects": Key(ListOf(REFERENCE), "The sources to build, each by its commit or hash."),
    },
)
MANIFEST = Struct(
    Manifest,
    {
        "format": Key(validators.format_number(1), "The format's number, 1."),
        "name": Key(validators.TEXT, "The pipeline's name."),
        "description": Key(validators.TEXT, "What the pipeline is for."),
        "python": Key(Scalar(_specifier, examples=(">=3.11,<3.13",)), "The Pythons that `sync` may choose."),
        "torch": Key(
            Scalar(_specifier, examples=(">=2.8",)), "The releases of torch that `sync` may choose."
        ),
        "requirements": Key(ListOf(Scalar(_requirement)), "More packages, which are found by name."),
        "projects": Key(ListOf(REFERENCE), "Sources to build: directories, git repositories and sdists."),
        "sources": Key(ListOf(_SOURCE), "Directories, HTTP URLs and hf:// names, tried in order."),
        "wheels": Key(ListOf(ENTRY, unique=lambda entry: entry.file), "The pinned wheels."),
        "unbuilt": Key(ListOf(UNBUILT), "Targets that the pipeline needs and nobody has built yet."),
        "locks": Key(ListOf(LOCK), "Every wheel for each kind of machine, as `cuwheel pin --all` wrote it."),
    },
)


def parse_manifest(text: str, location: Location) -> Manifest:
    origin = redacted(location)
    document = tree.parse(text, origin)
    if document.has("targets"):
        raise wrong_kind_error("recipes", origin)
    return replace(MANIFEST.load(document, origin), location=location, given=origin)
