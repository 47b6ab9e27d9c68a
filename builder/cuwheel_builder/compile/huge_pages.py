"""Give the compilers transparent huge pages, on a Linux that grants them only to those who ask.

A compiler touches gigabytes in small pieces, and loses time to page faults and address look-ups.
No object changes, and ccache hashes none of these variables.
"""

from cuwheel.errors import BuildError
from cuwheel.process import run
from cuwheel_builder.compile.root import Root

# Relative, because LD_PRELOAD cannot hold a space. Every compile runs in the build root.
_LIBRARY = "tools/huge_pages.so"

# cicc takes most of a unit's time, and has a jemalloc of its own that was built without huge pages.
# So the asking is done for it, where it gets its memory.
_SOURCE = """
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
void *mmap(void *wanted, size_t size, int protection, int flags, int file, off_t offset) {
  void *start = (void *)syscall(SYS_mmap, wanted, size, protection, flags, file, offset);
  if (start != MAP_FAILED && flags & MAP_ANONYMOUS && size >= 2 << 20) {
    int before = errno;
    madvise(start, size, MADV_HUGEPAGE);
    errno = before;
  }
  return start;
}
"""


def huge_page_variables(root: Root) -> dict[str, str]:
    chain = root.toolchain
    if chain.target.windows:
        return {}
    if not (root.path / _LIBRARY).exists():
        gcc = chain.programs / f"{chain.triplet}-gcc"
        run(
            [gcc, "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", root.path / _LIBRARY],
            error=BuildError,
            doing="compile a small C file",
            fix=f"The toolchain is damaged. Delete {chain.compilers}, and it is fetched again.",
            env={"PATH": str(chain.programs), "TMPDIR": str(root.path / "tmp")},
            stdin=_SOURCE,
        )
    return {
        "LD_PRELOAD": _LIBRARY,
        "MALLOC_CONF": "dirty_decay_ms:-1",  # or jemalloc splits the pages up again to return parts of them
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # for ptxas, cudafe++ and gcc, from glibc 2.35
    }
