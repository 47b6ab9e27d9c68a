"""Install only the CUDA wheels that will run.

The names in `__all__` are the public API, described in docs/api.md. Each is imported on first use, so that
`import cuwheel` costs an application nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cuwheel.cancellation import CancelToken
    from cuwheel.errors import (
        CancelledError,
        CuwheelError,
        InputError,
        IntegrityError,
        MisfitError,
        TransferError,
        UnchangeableError,
    )
    from cuwheel.operations.api import download_manifest, install_manifest, sync, verify_installed
    from cuwheel.operations.queries import describe_machine, judge, search, warm
    from cuwheel.outcome import Outcome, Step
    from cuwheel.progress import Progress
    from cuwheel.version import __version__

__all__ = [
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
    "download_manifest",
    "install_manifest",
    "judge",
    "search",
    "sync",
    "verify_installed",
    "warm",
]

_MODULES = {
    "CancelToken": "cancellation",
    "Outcome": "outcome",
    "Progress": "progress",
    "Step": "outcome",
    "__version__": "version",
    **dict.fromkeys(("download_manifest", "install_manifest", "sync", "verify_installed"), "operations.api"),
    **dict.fromkeys(("describe_machine", "judge", "search", "warm"), "operations.queries"),
    **{name: "errors" for name in __all__ if name.endswith("Error")},
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cuwheel' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cuwheel.{_MODULES[name]}"), name)
