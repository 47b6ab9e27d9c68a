"""Install only the CUDA wheels that will run.

The names in `__all__` are the public API, described in docs/api.md. Each is imported on first use, so that
`import cuwheel` costs an application nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cuwheel.core.cancellation import CancelToken
    from cuwheel.core.errors import (
        BuildError,
        CancelledError,
        CuwheelError,
        InputError,
        IntegrityError,
        MisfitError,
        TransferError,
        UnchangeableError,
    )
    from cuwheel.core.progress import Progress
    from cuwheel.core.version import __version__
    from cuwheel.operations.api import (
        download,
        download_manifest,
        install,
        install_manifest,
        sync,
        verify_installed,
    )
    from cuwheel.operations.queries import describe_machine, judge, search, warm
    from cuwheel.resolve.outcome import Outcome, Step

__all__ = [
    "BuildError",
    "CancelToken",
    "CancelledError",
    "CuwheelError",
    "InputError",
    "IntegrityError",
    "MisfitError",
    "Outcome",
    "Progress",
    "Step",
    "TransferError",
    "UnchangeableError",
    "__version__",
    "describe_machine",
    "download",
    "download_manifest",
    "install",
    "install_manifest",
    "judge",
    "search",
    "sync",
    "verify_installed",
    "warm",
]

_MODULES = {
    "CancelToken": "core.cancellation",
    "Outcome": "resolve.outcome",
    "Progress": "core.progress",
    "Step": "resolve.outcome",
    "__version__": "core.version",
    **dict.fromkeys(("download", "download_manifest", "install", "install_manifest"), "operations.api"),
    **dict.fromkeys(("sync", "verify_installed"), "operations.api"),
    **dict.fromkeys(("describe_machine", "judge", "search", "warm"), "operations.queries"),
    **{name: "core.errors" for name in __all__ if name.endswith("Error")},
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cuwheel' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cuwheel.{_MODULES[name]}"), name)
