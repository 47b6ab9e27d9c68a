import pytest

from tests.support.pipelines import pure_wheel

LISTS = ["", "SHA256SUMS.txt", "manifest.yaml"]


@pytest.mark.parametrize("name", LISTS)
def test_a_flipped_byte_fails(dist, cli, name):
    dist.add("a")
    wheel = dist.add("b", variant="cu128")
    assert "2 files checked" in cli("verify", dist.directory / name).out
    wheel.write_bytes(wheel.read_bytes().replace(b"PK", b"PJ", 1))
    result = cli("verify", dist.directory / name)
    assert (result.status, f"FAILED  {wheel}" in result.out) == (4, True)


def test_a_missing_file_fails_unless_ignored_and_an_unpinned_one_is_named(dist, cli):
    dist.add("a")
    dist.add("b").unlink()
    pure_wheel(dist.directory, "c")
    assert cli("verify", dist).status == 4
    result = cli("verify", dist, "--ignore-missing")
    assert (result.status, "c-1.0-py3-none-any.whl is not pinned" in result.err) == (0, True)


@pytest.mark.parametrize("name", LISTS)
def test_checking_nothing_is_no_success(dist, cli, tmp_path, name):
    wheel = dist.add()
    wheel.rename(tmp_path / wheel.name)
    assert "nothing was checked" in cli("verify", dist.directory / name, "--ignore-missing").err
    assert cli("verify", dist.directory / name, "--source", tmp_path).status == 0


def test_a_directory_with_no_list_or_an_empty_one(cli, tmp_path):
    assert "has neither" in cli("verify", tmp_path).err
    (tmp_path / "SHA256SUMS.txt").write_text("")
    assert "pins no file" in cli("verify", tmp_path).err
