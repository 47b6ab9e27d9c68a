"""Huge pages reach the compiler, and change no object."""

import subprocess
import sys
from pathlib import Path

import pytest

from cuwheel_builder.compile import settings
from cuwheel_builder.compile.huge_pages import huge_page_variables
from cuwheel_builder.compile.root import build_root
from tests.support.recipes import kernel, write_files

pytestmark = pytest.mark.toolchain

# By its symbol, as cicc calls it. The kernel lists `hg` among the flags of a mapping that asked.
MAP = """
import ctypes, mmap, re
call = ctypes.CDLL(None, use_errno=True).mmap
call.restype = ctypes.c_ssize_t
call.argtypes = [ctypes.c_ssize_t, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_ssize_t]
for size in (4096, 64 << 20):
    start = call(0, size, mmap.PROT_READ, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    mappings = re.findall(r"(?ms)^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", open("/proc/self/smaps").read())
    print(*("hg" in flags for low, high, flags in mappings if int(low, 16) <= start < int(high, 16)))
print(call(0, 64 << 20, mmap.PROT_READ, mmap.MAP_PRIVATE, -1, 0), ctypes.get_errno())
"""


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="the kernel has none")
def test_large_mappings_ask_for_them_and_failures_come_through(toolchain, cache):
    toolchain.share(cache)
    with build_root(toolchain.provided) as root:
        env = huge_page_variables(root)
        said = subprocess.check_output([sys.executable, "-c", MAP], cwd=root.path, env=env, text=True)
    assert said.splitlines() == ["False", "True", "-1 9"]


def test_the_object_is_the_same_without_them(toolchain, tmp_path, monkeypatch):
    def compile_in(folder, variables):
        monkeypatch.setenv("CUWHEEL_CACHE_DIR", str(toolchain.share(tmp_path / folder)))
        monkeypatch.setattr(settings, "huge_page_variables", variables)
        with build_root(toolchain.provided) as root:
            write_files(root.source, {"one.cu": kernel("one")})
            env = settings.configure(root, 1) | {
                "LD_DEBUG": "files",
                "LD_DEBUG_OUTPUT": str(root.path / "ld"),
            }
            subprocess.run(["nvcc", "-c", "one.cu"], cwd=root.source, env=env, check=True)
            loads = [line for file in root.path.glob("ld.*") for line in file.read_text().splitlines()]
            reached = any("huge_pages.so" in line and "cicc" in line for line in loads)
            return reached, (root.source / "one.o").read_bytes()

    reached, made = compile_in("with a space", huge_page_variables)
    assert reached
    assert compile_in("without", lambda root: {}) == (False, made)
