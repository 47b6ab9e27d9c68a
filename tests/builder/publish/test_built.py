from pathlib import Path

import pytest

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.files import sha256_of
from cuwheel_builder.publish.built import read_built
from cuwheel_builder.publish.upload import PublishOptions, publish
from tests.support.dists import add_wheel
from tests.support.hub import REPO


def pin_alone(dist, path):
    (dist / "manifest.yaml").unlink()
    (dist / "SHA256SUMS.txt").write_text(f"{sha256_of(path)}  {path.relative_to(dist).as_posix()}\n")


def change(dist, path):
    path.write_bytes(path.read_bytes() + b"\0")


def change_with_sums(dist, path):
    old = sha256_of(path)
    change(dist, path)
    sums = dist / "SHA256SUMS.txt"
    sums.write_text(sums.read_text().replace(old, sha256_of(path)))


def cut_short(dist, path):
    path.write_bytes(path.read_bytes()[:100])
    pin_alone(dist, path)


def rename(dist, path):
    pin_alone(dist, path.rename(path.with_name(path.name.replace("demo", "torch"))))


def move_to_odd_directory(dist, path):
    pin_alone(dist, path.parent.rename(dist / "a%20b") / path.name)


def add_unpinned(dist, path):
    (dist / path.name).write_bytes(path.read_bytes())


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (change, "SHA256SUMS.txt says"),
        (change_with_sums, "manifest.yaml says"),
        (lambda dist, path: path.unlink(), "it is missing"),
        (cut_short, "an invalid wheel"),
        (rename, "its contents are those of demo-"),
        (move_to_odd_directory, "would not survive"),
        (add_unpinned, "pins it"),
    ],
)
def test_a_wheel_that_is_not_as_pinned_stops_everything(hub, cli, tmp_path, harm, cause):
    dist = tmp_path / "dist"
    harm(dist, dist / add_wheel(dist))

    result = cli("publish", dist, "--repo", REPO, "--create")

    assert result.status == 4
    assert cause in result.err
    assert not hub.datasets


def test_a_wheel_that_changes_after_the_check_is_not_sent(hub):
    file = add_wheel(Path("dist"))
    built = read_built(Path("dist"))
    change(None, Path("dist", file))

    with pytest.raises(IntegrityError, match="changed while"):
        publish(built, REPO, PublishOptions(create=True))
    assert file not in hub.head().files


def test_the_directories_of_several_jobs_are_joined(tmp_path):
    files = {add_wheel(tmp_path / job, name) for job, name in [("a", "one"), ("b", "two"), ("c", "two")]}

    built = read_built(tmp_path)

    assert [wheel.entry.file for wheel in built.wheels] == sorted(files)
    assert not built.refused


def test_two_jobs_with_other_bytes_for_one_path_are_both_refused(tmp_path):
    file = add_wheel(tmp_path / "a")
    add_wheel(tmp_path / "b", files={"demo/more": ""})

    built = read_built(tmp_path)

    assert (built.wheels, [each.file for each in built.refused]) == ((), [file])


def test_a_wheel_beside_the_jobs_directories_is_not_passed_over(tmp_path):
    add_wheel(tmp_path / "a")
    (tmp_path / "stray-1-py3-none-any.whl").touch()
    (tmp_path / "._stray-1-py3-none-any.whl").touch()

    assert [each.file for each in read_built(tmp_path).refused] == ["stray-1-py3-none-any.whl"]


def test_sums_as_powershell_saves_them_are_read(tmp_path):
    file = add_wheel(tmp_path)
    (tmp_path / "manifest.yaml").unlink()
    line = f"{sha256_of(tmp_path / file).upper()} *{file}\r\n".replace("/", "\\")
    (tmp_path / "SHA256SUMS.txt").write_bytes(line.encode("utf-16"))

    assert [wheel.entry.file for wheel in read_built(tmp_path).wheels] == [file]


@pytest.mark.parametrize(("name", "cause"), [(".", "holds no wheel"), ("absent", "is not a directory")])
def test_a_directory_without_wheels_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        read_built(tmp_path / name)
