"""Time `cuwheel index` on 500 made-up wheels: 50 packages, for two torches and five Pythons.

.venv/bin/python -m benchmarks.bench_index
"""

import itertools
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench_install import CUWHEEL, measure
from cuwheel.manifest.directory import record_wheels
from tests.support.dists import add_wheel

TORCHES = {"2.7.0": "12.8", "2.11.0": "13.0"}


def make_wheels(dist: Path) -> None:
    with patch("tests.support.dists.record_wheels"):  # They are pinned all at once.
        for number, torch, minor in itertools.product(range(50), TORCHES, range(10, 15)):
            tag, requires = f"cp3{minor}-cp3{minor}-manylinux_2_28_x86_64", [f"torch=={torch[:-1]}*", "numpy"]
            add_wheel(dist, f"package{number}", tag=tag, torch=torch, cuda=TORCHES[torch], requires=requires)
    record_wheels(dist, sorted(dist.glob("*/*.whl")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        make_wheels(Path(work, "dist"))
        cost = measure([*CUWHEEL, "index", Path(work, "dist"), "--out", Path(work, "site")], dict(os.environ))
        print(f"{cost}; the page has {Path(work, 'site/index.html').stat().st_size / 1000:.0f} kB")
