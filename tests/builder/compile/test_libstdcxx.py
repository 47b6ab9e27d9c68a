"""The parts of libstdc++ that an extension carries when its torch does not export them."""

import subprocess
import sys
from dataclasses import replace

import pytest

from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.read import read_library
from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.libstdcxx import link_flags, make_archive

SOURCE = """
#include <condition_variable>
#include <filesystem>
#include <future>
#include <sstream>
#include <vector>
extern "C" void idle(std::condition_variable &on, std::unique_lock<std::mutex> &lock) { on.wait(lock); }
extern "C" int length(int count) {
  std::ostringstream text;
  text << std::vector<int>(count).size() << std::filesystem::exists("/");
  try {
    std::async([] { return std::vector<int>().at(1); }).get();
  } catch (const std::out_of_range &) {
    text << "thrown";
  }
  return text.str().size();
}
"""


@pytest.mark.toolchain
@pytest.mark.parametrize("abi", [0, 1])
def test_the_newer_parts_are_linked_in_and_the_rest_is_shared(toolchain, cache, tmp_path, abi):
    chain, library = toolchain.provided, tmp_path / "small.so"
    (tmp_path / "small.cpp").write_text(SOURCE)

    def link(*more):
        flags = ["-O1", "-std=c++17", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", "-shared", "-fPIC", "-pthread"]
        command = [chain.programs / f"{chain.triplet}-g++", *flags, "small.cpp", "-o", library]
        subprocess.run(
            [*command, *more, *link_flags(root), "-Wl,--no-whole-archive"], cwd=tmp_path, check=True
        )
        return read_library(library)

    with build_directory(replace(chain, target=replace(chain.target, torch="2.6.0"))) as root:
        assert version_tuple(link().glibcxx) > (3, 4, 24)
        make_archive(root)
        link("-Wl,-z,defs,--whole-archive")  # no member needs one that was left out
        linked = link()
    assert version_tuple(linked.glibcxx) <= (3, 4, 24)
    assert b"CXXABI_1.3.13" not in library.read_bytes()
    assert "libstdc++.so.6" in linked.needed
    call = f"import ctypes; print(ctypes.CDLL('{library}').length(100))"
    assert subprocess.check_output([sys.executable, "-c", call], text=True) == f"{len('1001thrown')}\n"
