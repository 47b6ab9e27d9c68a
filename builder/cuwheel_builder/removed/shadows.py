"""Write the headers that restore removed APIs into a build directory.

A shadow header has the name of one of torch's or CUDA's, in a directory that is searched first. It includes
the real one by its path, since MSVC has no `#include_next`, and then the header with the API.
"""

import posixpath
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from cuwheel_builder.launcher.config import Restoration
from cuwheel_builder.removed.table import RemovedApi

_TOP = "restored"
_REAL_HEADERS = ("site/torch/include", "cuda/include/cccl", "cuda/include")
# Only the outermost shadow adds the API: the headers that the real one includes are not complete yet.
_SHADOW = """\
#ifdef {entered}
{real}
#else
#define {entered}
{real}
#include "{header}"
#endif
"""


def write_shadows(root: Path, apis: Iterable[RemovedApi]) -> None:
    shutil.copytree(Path(__file__).with_name("headers"), root / _TOP)
    for api in apis:
        for name in api.after:
            shadow = root / _TOP / api.name / name
            shadow.parent.mkdir(parents=True, exist_ok=True)
            shadow.write_bytes(_shadow_text(root, api, name).encode())
        if api.include:
            (root / _header_of(api)).write_bytes(f"#include <{api.include}>\n".encode())


def restoration_of(api: RemovedApi) -> Restoration:
    """What the launcher has to know of an API."""
    if api.after:
        return Restoration(api.name, api.symptom, directory=f"{_TOP}/{api.name}")
    return Restoration(api.name, api.symptom, header=_header_of(api))


def _header_of(api: RemovedApi) -> str:
    return f"{_TOP}/{api.header or _identifier(api) + '.h'}"


def _identifier(api: RemovedApi) -> str:
    return re.sub(r"\W", "_", api.name)


def _shadow_text(root: Path, api: RemovedApi, name: str) -> str:
    def seen_from_shadow(path: str) -> str:
        return posixpath.relpath(f"/{path}", posixpath.dirname(f"/{_TOP}/{api.name}/{name}"))

    real = next((f"{top}/{name}" for top in _REAL_HEADERS if (root / top / name).is_file()), None)
    return _SHADOW.format(
        entered=f"CUWHEEL_{_identifier(api).upper()}",
        real=f'#include "{seen_from_shadow(real)}"' if real else "",
        header=seen_from_shadow(_header_of(api)),
    )
