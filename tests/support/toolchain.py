"""Real compilers for tests, fetched once."""

import subprocess
from functools import cached_property
from unittest.mock import Mock

import pytest


class SharedToolchain:
    def __init__(self, lasting_cache):
        self.lasting_cache = lasting_cache

    def share(self, cache):
        """Let a fresh cache use the downloads. Its compile cache stays its own."""
        (cache / "build").mkdir(parents=True, exist_ok=True)
        for kind in ("toolchains", "packages"):
            (self.lasting_cache / "build" / kind).mkdir(parents=True, exist_ok=True)
            (cache / "build" / kind).symlink_to(self.lasting_cache / "build" / kind)
        return cache

    @cached_property
    def provided(self):
        from cuwheel_builder.recipe.format import load_recipe
        from cuwheel_builder.recipe.targets import Target
        from cuwheel_builder.toolchain.install import ensure_toolchain

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CUWHEEL_CACHE_DIR", str(self.lasting_cache))
            return ensure_toolchain(
                Target(load_recipe("tridiag"), "linux_x86_64", "3.12", None, "13.0"), Mock()
            )

    def nvcc(self, *arguments):
        programs, triplet = self.provided.programs, self.provided.triplet
        subprocess.run([programs / "nvcc", "-ccbin", programs / f"{triplet}-g++", *arguments], check=True)
