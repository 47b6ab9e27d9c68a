"""How a project's reference is written in manifests, locks and records."""

import re

from cuwheel.documents import validators
from cuwheel.documents.schema import Key, ListOf, Scalar, Struct
from cuwheel.projects.reference import Reference


def _matching(pattern: str, expected: str) -> Scalar[str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text, re.DOTALL):
            raise ValueError(f"{text[:100]!r} is not {expected}")
        return text

    return Scalar(parse)


_PLACE = _matching(r"[^\0-][^\0]*", "a path or a URL")
REFERENCE = Struct(
    Reference,
    {
        "name": Key(validators.NAME, "The distribution that it builds."),
        "version": Key(
            validators.VERSION, "Without a path, git or archive, the release whose source is built."
        ),
        "path": Key(_PLACE, "A directory, relative to the manifest."),
        "git": Key(_matching(r"(https?|ssh|git|file)://[^\0]+", "a git URL"), "A repository's URL."),
        "revision": Key(_matching(r"[^\0-][^\0]*", "a revision"), "A branch or a tag of it."),
        "commit": Key(_matching(r"[0-9a-f]{40}", "a whole commit hash"), "The commit, which wins over that."),
        "archive": Key(_PLACE, "An sdist's URL, or its path relative to the manifest."),
        "sha256": Key(validators.SHA256, "The sdist's hash, or that of the directory's files."),
        "subdirectory": Key(validators.RELATIVE_PATH, "Where the project is in the repository or sdist."),
        "editable": Key(validators.FLAG, "Whether the directory's Python files are used in place."),
        "env": Key(ListOf(_matching(r"[A-Za-z_]\w*=[^\0]*", "NAME=VALUE")), "As --build-env."),
        "debug_info": Key(validators.FLAG, "As --debug-info."),
        "no_kernels": Key(validators.FLAG, "As --allow-no-kernels."),
        "loosened": Key(ListOf(validators.NAME), "The packages whose pins --relax has dropped from it."),
    },
)
