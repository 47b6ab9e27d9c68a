import hashlib
import io
import tarfile

import pytest
from packaging.requirements import Requirement

from cuwheel.core.errors import BuildError, IntegrityError, TransferError
from cuwheel.core.files import sha256_of
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.source import package_index
from cuwheel_builder.source.package_index import configured_index
from cuwheel_builder.source.prepare import prepare_source
from tests.support.recipes import make_recipe, write_files
from tests.support.repositories import commit, git
from tests.support.server import Server

PATCH = "--- a/part/setup.py\n+++ b/part/setup.py\n@@ -1 +1 @@\n-{}\n+patched\n"


@pytest.fixture
def laid_out(tmp_path):
    def lay_out(source, **changes):
        prepare_source(load_recipe(str(make_recipe(tmp_path, source=source, **changes))), tmp_path / "out")
        files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
        return {path.relative_to(tmp_path / "out").as_posix(): path.read_text() for path in files}

    return lay_out


def test_a_commit_with_submodule_subdirectory_extra_and_patch(laid_out, tmp_path):
    commit(tmp_path / "library", {"library.h": "pinned"})
    extra = commit(tmp_path / "extra", {"extra.h": "pinned"})
    commit(tmp_path / "upstream", {"part/setup.py": "old\n"})
    git(tmp_path / "upstream", "submodule", "add", tmp_path / "library", "part/library")
    pinned = commit(tmp_path / "upstream", {})
    for name in ("upstream", "library", "extra"):
        commit(tmp_path / name, {"later.txt": ""})
    (tmp_path / "fix.patch").write_text(PATCH.format("old"))
    source = {"git": "upstream", "commit": pinned, "submodules": True, "subdirectory": "part"}
    source["extras"] = [{"git": "extra", "commit": extra, "into": "part/third_party/extra"}]
    files = laid_out(source, build={"patches": ["fix.patch"]})
    del files[".gitmodules"]
    assert files == {
        "part/setup.py": "patched\n",
        "part/library/library.h": "pinned",
        "part/third_party/extra/extra.h": "pinned",
    }


def test_a_commit_that_the_repository_lacks(laid_out, tmp_path):
    commit(tmp_path / "upstream", {"setup.py": ""})
    with pytest.raises(TransferError, match="has this commit"):
        laid_out({"git": "upstream", "commit": "1" * 40})


@pytest.mark.parametrize("patch", [PATCH.format("something else"), "no patch at all\n"])
def test_a_patch_that_does_not_apply_is_an_error_inside_another_repository_too(laid_out, tmp_path, patch):
    commit(tmp_path, {"fix.patch": patch, "source/part/setup.py": "old\n"})
    with pytest.raises(BuildError, match=r"Could not apply fix\.patch"):
        laid_out({"path": "source"}, build={"patches": ["fix.patch"]})


def test_a_link_does_not_lead_an_extra_out_of_the_source(laid_out, tmp_path):
    extra = commit(tmp_path / "extra", {"extra.h": ""})
    (tmp_path / "upstream").mkdir()
    (tmp_path / "upstream/vendor").symlink_to(tmp_path)
    source = {"git": "upstream", "commit": commit(tmp_path / "upstream", {"setup.py": ""})}
    with pytest.raises(BuildError, match="leads out of the source"):
        laid_out(source | {"extras": [{"git": "extra", "commit": extra, "into": "vendor/x"}]})


def test_a_directory_without_a_project(laid_out):
    with pytest.raises(BuildError, match=r"no pyproject\.toml or setup\.py in small"):
        laid_out({"path": "source", "subdirectory": "small"})


class Index(Server):
    def open(self, path):
        return super().open(path.rstrip("/") + "/index.html" * (not path.endswith(".gz")))


@pytest.fixture
def publish_sdist(tmp_path, monkeypatch):
    def publish(members):
        file = tmp_path / "index/small/small-1.0.tar.gz"
        file.parent.mkdir(parents=True)
        with tarfile.open(file, "w:gz") as archive:
            for name, text in members.items():
                member = tarfile.TarInfo(name)
                if isinstance(text, tuple):
                    member.type, member.linkname = text
                    text = ""
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
        file.with_name("index.html").write_text(f'<a href="{file.name}#sha256={sha256}">{file.name}</a>')
        return file, {"sdist": "small", "sha256": sha256}

    with Index(tmp_path / "index") as server:
        monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
        configured_index.cache_clear()
        yield publish
    configured_index.cache_clear()


def test_an_sdist_is_unpacked_and_not_run(laid_out, publish_sdist):
    _, source = publish_sdist({"small-1.0/setup.py": "raise SystemExit(1)"})
    assert laid_out(source) == {"setup.py": "raise SystemExit(1)"}


def test_an_sdist_with_other_bytes(laid_out, publish_sdist):
    file, source = publish_sdist({"small-1.0/setup.py": ""})
    with pytest.raises(IntegrityError, match="has no file of small with"):
        laid_out(source | {"sha256": "1" * 64})
    file.write_bytes(b"swapped")
    with pytest.raises(IntegrityError, match="does not match its pinned hash"):
        laid_out(source)


@pytest.fixture
def without_filters(monkeypatch):
    """tarfile as in Python 3.11.2, where `filter` is no argument. Extracting without one is not allowed."""

    def extract(self, path=".", members=None, *, numeric_owner=False):
        raise AssertionError("extracted with no filter")

    monkeypatch.setattr(tarfile.TarFile, "extractall", extract)
    monkeypatch.setattr(tarfile.TarFile, "extract", extract)


def test_an_sdist_with_links_on_a_python_without_filters(laid_out, publish_sdist, without_filters):
    links = {"soft": (tarfile.SYMTYPE, "setup.py"), "hard": (tarfile.LNKTYPE, "./small-1.0/setup.py")}
    _, source = publish_sdist(
        {f"./small-1.0/{name}": held for name, held in ({"setup.py": "x"} | links).items()}
    )
    assert laid_out(source) == dict.fromkeys(["setup.py", "soft", "hard"], "x")


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../escaped": ""}, "outside"),
        ({"small-1.0/../../escaped": ""}, "outside"),
        ({"/small-1.0/escaped": ""}, "outside"),
        ({"other/escaped": ""}, "beside"),
        ({"small-1.0/up": (tarfile.SYMTYPE, "..")}, "leads outside"),
        ({"small-1.0/up": (tarfile.SYMTYPE, ".."), "small-1.0/up/escaped": ""}, "exists"),
        ({"small-1.0/hard": (tarfile.LNKTYPE, "../small.yaml")}, "not found"),
        ({"small-1.0/pipe": (tarfile.FIFOTYPE, "")}, "not a file"),
        ({"small-1.0/" + "a/" * 1500 + "deep": ""}, "limit of 100"),
    ],
)
def test_an_sdist_that_reaches_out(laid_out, publish_sdist, without_filters, tmp_path, members, cause):
    _, source = publish_sdist({"small-1.0/setup.py": ""} | members)
    with pytest.raises(IntegrityError, match=cause):
        laid_out(source)
    assert not (tmp_path / "escaped").exists()


def test_an_index_may_be_a_directory_whose_files_stay(tmp_path, monkeypatch):
    sdist = tmp_path / "simple/small/small-1.0.tar.gz"
    write_files(sdist.parent, {"index.html": f'<a href="{sdist.name}">{sdist.name}</a>', sdist.name: "bytes"})
    monkeypatch.setattr(package_index, "configured_index", (tmp_path / "simple").as_uri)
    version, sha256 = package_index.newest_sdist(Requirement("small"))
    assert (str(version), sha256) == ("1.0", sha256_of(sdist))
    assert package_index.fetch_sdist("small", sha256).read_bytes() == b"bytes"
