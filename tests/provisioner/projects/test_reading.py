"""What is read from a source's URL, from its files and from conda's specs."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import CuwheelError, InputError
from cuwheel.projects import files
from cuwheel.projects.checkout import read_checkout
from cuwheel.projects.reference import Reference, parse_reference
from cuwheel.sources.requirements_file import Requirements
from tests.support.projects import cuda_setup
from tests.support.recipes import write_files

_PIECES = ["git+", "https://", "ssh://", "host", "/", "@", "#", "?", "a.git", "a.zip", "subdirectory=", ".."]


@given(st.sampled_from(["git+https", "git+ssh", "https"]), st.lists(st.sampled_from(_PIECES), max_size=6))
def test_no_url_keeps_its_password_or_leaves_its_repository(scheme, pieces):
    try:
        reference = parse_reference(f"{scheme}://me:s3cret@host/{''.join(pieces)}")
    except (ValueError, CuwheelError):
        return
    assert "s3cret" not in f"{reference} {reference!r} {reference.direct_url()}"
    assert ".." not in (reference.subdirectory or "").split("/")


@pytest.mark.parametrize(
    ("spec", "line"),
    [
        ("numpy", "numpy"),
        ("numpy=1.26", "numpy==1.26.*"),
        ("numpy=1.26.4", "numpy==1.26.4"),
        ("numpy=1.26.4=py310h5f9d8c6_0", "numpy==1.26.4"),
        ("numpy 1.26.*", "numpy==1.26.*"),
        ("numpy >= 1.24, <2", "numpy<2,>=1.24"),
        ("conda-forge::numpy[version='>=1.2']", "numpy>=1.2"),
        ("pytorch=2.0.1=py3.9_cuda11.8_cudnn8.7.0_0", "torch==2.0.1"),
    ],
)
def test_a_conda_spec(spec, line, tmp_path):
    (tmp_path / "environment.yml").write_text(f"dependencies:\n  - {spec}\n")
    (read := Requirements()).add_file(tmp_path / "environment.yml")
    assert [str(each.requirement) for each in read.requested] == [line]


@given(st.lists(st.sampled_from([*"=<>!~*.,| []1a:#'", "version", "==", "2.0"]), max_size=8))
def test_any_conda_spec_is_read_or_refused(tmp_path_factory, pieces):
    (file := tmp_path_factory.getbasetemp() / "environment.yml").write_text(
        f"dependencies:\n- numpy={''.join(pieces)}"
    )
    read = Requirements()
    try:
        read.add_file(file)
    except InputError as error:
        names = [file.name in error.message and "numpy"]
    else:
        names = [each.name for each in read.requested]
    assert names == ["numpy"]


@pytest.mark.parametrize(
    ("tree", "cuda", "torch"),
    [
        (cuda_setup("a"), True, True),
        (
            {"setup.py": "import torch\nsetup(ext_modules=[CppExtension('a', ['a.cpp'])])", "a.cpp": ""},
            False,
            True,
        ),
        ({"setup.py": "setup(ext_modules=[Extension('a', ['a.c'])])", "a.c": ""}, False, False),
        ({"setup.py": "import torch\nsetup(package_data={'a': ['*.cu']})", "a/jit.cu": ""}, False, False),
    ],
)
def test_what_a_build_needs(tree, cuda, torch, tmp_path):
    write_files(tmp_path / "a", tree)
    needs = read_checkout(Reference(path=str(tmp_path / "a"))).needs
    assert (needs.cuda, needs.torch) == (cuda, torch)


@pytest.mark.parametrize("folders", [1, 10, 400])
def test_a_data_set_is_not_looked_through(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_DATA_FILES", 40)
    data = {f"data/{number % folders}/{number}.png": "" for number in range(400)}
    write_files(
        tmp_path / "a", data | {"setup.py": "", "z/ops/a.cu": "", "z/icons/a.png": "", "env/pyvenv.cfg": ""}
    )
    visited, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: visited.append(path) or scandir(path))
    listing = files.list_files(tmp_path / "a")
    assert sorted(map(listing.name_of, listing.files)) == ["setup.py", "z/icons/a.png", "z/ops/a.cu"]
    assert len(visited) < 50
