from cuwheel.fetch.store import Store


def test_clean_spares_the_compile_cache_and_what_is_not_ours(cli, cache):
    for file in ("store/ab/a.whl", "build/toolchains/t/nvcc", "build/ccache/unit", "mine.txt"):
        (cache / file).parent.mkdir(parents=True, exist_ok=True)
        (cache / file).write_bytes(bytes(2000))

    def left():
        return {path.name for path in cache.rglob("*") if path.is_file() and path.stat().st_size == 2000}

    assert cli("cache", "info").out.count("2.0 kB") == 3
    assert "--compile-cache removes it" in cli("cache", "clean").out
    assert left() == {"unit", "mine.txt"}
    cli("cache", "clean", "--compile-cache")
    assert left() == {"mine.txt"}


def test_clean_leaves_a_download_in_progress(cli):
    with Store.pinned().scratch() as folder:
        cli("cache", "clean")
        assert folder.is_dir()
    assert list(Store.pinned().root.iterdir()) == []


def test_what_a_killed_run_left_is_swept_by_the_next():
    stale = Store.pinned().root / "scratch-dead"
    stale.mkdir(parents=True)
    with Store.pinned().scratch():
        assert not stale.exists()
