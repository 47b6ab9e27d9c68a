import errno
import hashlib
import os
import sys
from contextlib import contextmanager

import pytest

import cuwheel
from cuwheel.fetch.store import Store
from tests.support.environments import make_env

DATA = bytes(2000)
HASH = hashlib.sha256(DATA).hexdigest()
DOWNLOADS = [f"store/{HASH}/a.whl", f"store/{HASH}/.partial", f".documents.old/{HASH}"]
BUILDS = [
    "build/toolchains/0123456789ab/.complete",
    "build/packages/uv/CACHEDIR.TAG",
    "build/sources/units-0123456789ab.json",
    "build/logs/small-cu130-torch2.11-cp312-linux_x86_64-shard2.log",
]
COMPILED = ["build/ccache/0/CACHEDIR.TAG"]
USERS = [
    "mine.txt",
    *(f"{name}/mine.txt" for name in ("documents", "store", "dependencies", "build", ".documents.old")),
    *(
        f"build/{name}/mine/notes.txt"
        for name in ("toolchains", "packages", "sources", "work", "logs", "ccache")
    ),
    "store/photos/cat.jpg",
    "store/scratch-pad/notes.txt",
    f"store/{HASH}/notes.txt",
    f"store/{'1' * 64}/their-1.0-py3-none-any.whl",
    "build/work/decade/notes.txt",
    "build/work/poetry.lock",
    "build/packages/uv2/CACHEDIR.TAG",
    "build/ccache/a/notes.txt",
]


def test_clean_removes_only_what_cuwheel_made(cli, cache):
    for file in [*DOWNLOADS, *BUILDS, *COMPILED, *USERS]:
        (cache / file).parent.mkdir(parents=True, exist_ok=True)
        (cache / file).write_bytes(f"{HASH}\n".encode().ljust(2000) if file == DOWNLOADS[2] else DATA)

    def left():
        return {path.relative_to(cache).as_posix() for path in cache.rglob("*") if path.is_file()}

    assert cli("cache", "info").out.split()[-10:] == [
        "downloads",
        "6.0",
        "kB",
        "toolchains",
        "8.0",
        "kB",
        "compile",
        "cache",
        "2.0",
        "kB",
    ]
    assert "--compile-cache removes it" in cli("cache", "clean").out
    assert left() == {*COMPILED, *USERS}
    cli("cache", "clean", "--compile-cache")
    assert left() == set(USERS)


def test_clean_beside_an_install_and_after_it(cli, env, dist, server):
    wheel, cleaned = dist.add(), []

    def clean_once_it_is_stored(progress):
        if progress.step == "unpack" and not cleaned:
            cleaned.append(cli("cache", "clean"))

    cuwheel.install_manifest(server.url, python=env.python, listener=clean_once_it_is_stored)
    assert (cleaned[0].status, "another cuwheel is using it" in cleaned[0].out) == (0, True)
    assert (env.installed(), [path.name for path in Store.pinned().files()]) == (
        {"demo": "1.0"},
        [wheel.name],
    )
    cli("cache", "clean")
    assert Store.pinned().files() == []


def test_clean_while_the_cache_grows(cli, monkeypatch):
    sizes = iter(range(100))
    monkeypatch.setattr("cuwheel.operations.cache.size_of", lambda _: next(sizes))
    assert cli("cache", "clean").status == 0


_read_only = []


def _refuse_changes(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if _read_only and (writes or event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir")):
        path = str(arguments[0])
        if path.startswith(_read_only[0]) and not (event == "os.mkdir" and os.path.isdir(path)):  # noqa: PTH112
            raise OSError(errno.EROFS, "Read-only file system", path)


sys.addaudithook(_refuse_changes)


@contextmanager
def read_only(directory):
    """Permissions would not stop root."""
    _read_only.append(str(directory))
    try:
        yield
    finally:
        _read_only.clear()


@pytest.mark.slow
def test_a_read_only_cache_serves_an_offline_install(cache, dist, server, package_index, install, tmp_path):
    package_index.add("helper")
    dist.add(requires=["helper"])
    install(server.url)
    other = make_env(tmp_path / "other")
    with read_only(cache):
        cuwheel.install_manifest(server.url, python=other.python, offline=True)
    assert other.installed() == {"demo": "1.0", "helper": "1.0"}


def test_an_error_of_the_cache_names_the_cache(cache, dist, server, install):
    dist.add()
    with read_only(cache):
        error = install(server.url, status=7).err
    assert (f"The cache {cache} cannot be written" in error, "CUWHEEL_CACHE_DIR" in error) == (True, True)
    assert "environment" not in error


def test_clean_leaves_a_download_in_progress(cli):
    with Store.pinned().scratch() as directory:
        cli("cache", "clean")
        assert directory.is_dir()
    assert list(Store.pinned().root.iterdir()) == []


def test_what_a_killed_run_left_is_swept_by_the_next():
    stale = Store.pinned().root / "scratch-0123456789ab"
    stale.mkdir(parents=True)
    with Store.pinned().scratch():
        assert not stale.exists()
