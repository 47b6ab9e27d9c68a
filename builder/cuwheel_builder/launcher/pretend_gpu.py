"""Make torch report a GPU of the recipe's architecture, for a setup.py that refuses to go on without one.

It is copied into the build as sitecustomize.py. torch is patched when the build imports it, not before.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace


def _patch(cuda: ModuleType) -> None:
    major, minor = map(int, os.environ["CUWHEEL_PRETEND_GPU"].split("."))
    gpu = SimpleNamespace(name=f"NVIDIA sm_{major}{minor}", major=major, minor=minor, total_memory=16 << 30)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_name": gpu.name,
        "get_device_properties": gpu,
    }
    for name, answer in answers.items():
        setattr(cuda, name, lambda *_, answer=answer, **__: answer)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _patch(module.cuda)

            vars(spec.loader)["exec_module"] = execute_and_patch
        return spec


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
