"""Keep the report of an install that had nothing to do, for as long as nothing that it read has changed.

Giving it again needs neither the resolver nor the judge, whose imports alone take most of such a run.
"""

import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cuwheel.cache_dir import cache_dir
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.environment.record import has_recorded_sizes, is_installed_by_cuwheel
from cuwheel.fetch.copies import load_copy, save_copy
from cuwheel.fingerprint import Fingerprint, digest
from cuwheel.machine.driver import probing_driver

VARIABLES = (
    *("CUWHEEL_", "CUDA_", "PIP_", "HF_ENDPOINT", "GITHUB_API_URL"),
    *("LD_LIBRARY_PATH", "GLIBC_TUNABLES", "PATH", "SYSTEMROOT"),
    *("HOME", "USERPROFILE", "XDG_C"),
)
"""Prefixes of those that may change the result. Many others differ from one terminal to the next."""


def store_report(command: object, fingerprint: Fingerprint, report: Any) -> None:
    """`command` is known by its repr, and `report` is JSON data. No cache is made for this alone."""
    with suppress(OSError):  # The current directory may be gone.
        if fingerprint.is_complete and cache_dir().is_dir():
            save_copy(_key(command), json.dumps([asdict(fingerprint), report]))


def stored_report(command: object, python: str | Path | None) -> Any:
    """The report of the same command, or None if there is none or it may no longer be true."""
    with suppress(ImportError, OSError):  # An interrupted install may have moved what finds the cache.
        text = load_copy(_key(command))
        return _if_current(text, python) if text else None
    return None


def _if_current(text: str, python: str | Path | None) -> Any:
    recorded, report = json.loads(text)
    fingerprint = Fingerprint(**recorded)
    if not fingerprint.is_current():
        return None
    with probing_driver() as driver:
        answers = {"interpreter": lambda: read_interpreter(python), "driver": driver}
        holds = _are_packages_whole(fingerprint) and all(
            digest(answers[name]()) == answer for name, answer in fingerprint.probes.items()
        )
    return report if holds else None


def _are_packages_whole(fingerprint: Fingerprint) -> bool:
    packages = (Path(path).parent for path in fingerprint.paths if path.endswith(f"{os.sep}RECORD"))
    return all(map(has_recorded_sizes, filter(is_installed_by_cuwheel, packages)))


def _key(command: object) -> str:
    variables = sorted(each for each in os.environ.items() if each[0].startswith(VARIABLES))
    return ascii(("report 1", command, Path.cwd(), sys.executable, __file__, variables))
