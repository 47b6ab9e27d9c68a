"""What `install`, `doctor`, `inspect`, `pin` and `download` take besides a manifest."""

import json
from pathlib import Path

import pytest

from cuwheel.core.files import sha256_of
from cuwheel.manifest.load import load_manifest
from tests.support.channels import FlatPage, HubTree
from tests.support.environments import make_env
from tests.support.pipelines import pure_wheel
from tests.support.wheels import THIS_TAG, kernel_wheel


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def url_of(page, wheel):
    return f"{page.url}/files/v1/{wheel.name}"


def test_files_urls_and_names_in_one_command(publish, install, env, tmp_path):
    at_url, by_name = kernel_wheel(tmp_path, "at_url", "1.0+cu128"), kernel_wheel(tmp_path, "by_name")
    page = publish(FlatPage, at_url, by_name)
    saved = pure_wheel(tmp_path / "my files", version="1.0+a", file="demo-1.0%2Ba-py3-none-any (1).whl")
    words = [saved, f"{url_of(page, at_url)}?download=true", *page.flags, "by-name"]
    assert "No hash is listed for at_url" in install(*words).out
    assert env.installed() == {"demo": "1.0+a", "at_url": "1.0+cu128", "by_name": "1.0"}
    assert "Nothing to do" in install(*words).out


def test_the_hash_in_a_url_is_enforced(publish, install, tmp_path):
    wheel = kernel_wheel(tmp_path)
    page = publish(FlatPage, wheel)
    install(f"{url_of(page, wheel)}#sha256={'0' * 64}", status=4)
    install(f"demo @ {url_of(page, wheel)}#sha256={sha256_of(wheel)}")


def test_a_wheel_that_does_not_fit(publish, install, tmp_path):
    error = install(kernel_wheel(tmp_path, tag="cp38-cp38-" + THIS_TAG.split("-")[2]), status=3).err
    assert "python-tag" in error
    assert "cuwheel search demo" in error


@pytest.mark.parametrize(
    "words",
    [
        ["dist"],
        ["./demo"],
        ["demo.yaml"],
        ["a/b"],
        ["~x"],
        ["empty"],
        ["demo-1-py3-none-any.whl"],
        ["demo", "b/"],
        [],
    ],
)
def test_what_looks_like_a_path_is_never_looked_up(words, package_index, install):
    Path("empty").mkdir()
    install(*words, status=2)
    assert package_index.requests == []


def test_a_packages_source_directory_does_not_hide_its_name(package_index, install, env):
    package_index.add("demo")
    Path("demo").mkdir()
    Path("demo/__init__.py").touch()
    install("demo")
    assert env.installed() == {"demo": "1.0"}


def test_another_directory_of_that_name_is_told_from_the_package(package_index, install, env):
    package_index.add("demo")
    Path("demo").mkdir()
    assert 'write "demo>=0"' in install("demo", status=2).err
    install("demo>=0")
    assert env.installed() == {"demo": "1.0"}


def test_a_requirements_file_needs_its_flag(install):
    Path("requirements.txt").write_text("demo")
    assert "-r requirements.txt" in install("requirements.txt", status=2).err


@pytest.mark.parametrize("place", ["directory", "dataset"])
def test_wheels_with_only_a_checksum_file(place, publish, install, env, tmp_path):
    wheels = [pure_wheel(tmp_path / "only", name) for name in ("one", "two")]
    sums = tmp_path / "only/SHA256SUMS.txt"
    sums.write_text(
        "".join(f"{sha256_of(each)}  {each.name}\n" for each in wheels) + f"{'0' * 64}  README.md\n"
    )
    hub = publish(HubTree)
    hub.files = {f"{hub.repository}/resolve/main/{each.name}": each for each in (*wheels, sums)}
    source, good = "only" if place == "directory" else hub.source, wheels[1].read_bytes()
    pure_wheel(tmp_path / "only", "two", files={"two/changed": ""})
    install(source, status=4)
    wheels[1].write_bytes(good)
    install(source)
    assert env.installed() == {"one": "1.0", "two": "1.0"}
    assert "Nothing to do" in install(source, "--offline").out


def test_doctor_and_inspect_take_urls(publish, cli, env, tmp_path):
    wheel = kernel_wheel(tmp_path, arch="7.5")
    url = url_of(publish(FlatPage, wheel), wheel)
    assert json.loads(cli("inspect", url, "--json").out) == json.loads(cli("inspect", wheel, "--json").out)
    Path("gpu.yaml").write_text("gpus: [8.9]")
    result = cli("doctor", url, "--machine", "gpu.yaml")
    assert (result.status, "gpu-arch" in result.out) == (3, True)
    assert cli("inspect", url.replace("1.0", "2.0")).status == 5


def test_what_was_found_once_is_pinned_from_then_on(publish, cli, install, env, tmp_path):
    page = publish(FlatPage, hashes=False)
    page.add(wheel := kernel_wheel(tmp_path), "cu128")
    for requirement in ("demo", "demo==1.0"):
        result = cli("pin", requirement, *page.flags, "--manifest", "m.yaml", "--python", env.python)
        assert result.status == 0, result.err
    (entry,) = load_manifest("m.yaml").wheels
    assert (entry.file, entry.sha256, entry.wheel.cuda) == (f"cu128/{wheel.name}", sha256_of(wheel), "12.8")
    page.add(kernel_wheel(tmp_path, version="2.0"))
    cli("cache", "clean")
    install("m.yaml")
    assert env.installed() == {"demo": "1.0"}


def test_pin_for_several_platforms_and_from_the_index(package_index, publish, cli, env, tmp_path):
    tags = ["cp311-cp311-win_amd64", "cp311-cp311-linux_x86_64"]
    page = publish(FlatPage, *(kernel_wheel(tmp_path, tag=tag) for tag in tags))
    package_index.add("plain")
    targets = ["--platform", "windows", "--platform", "linux", "--python-version", "3.11"]
    assert cli("pin", "demo", "plain", *page.flags, *targets, "--manifest", "m.yaml").status == 0
    assert [(each.file, each.index) for each in load_manifest("m.yaml").wheels] == [
        *((f"demo-1.0-{tag}.whl", False) for tag in tags),
        ("plain-1.0-py3-none-any.whl", True),
    ]


@pytest.mark.slow
def test_download_by_name_gives_a_directory_that_installs_offline(
    package_index, publish, cli, install, env, tmp_path
):
    page = publish(FlatPage, kernel_wheel(tmp_path, requires=["needed"]))
    for name in ("needed", "plain"):
        package_index.add(name)
    assert cli("download", "demo", "plain", *page.flags, "--out", "out", "--python", env.python).status == 0
    cli("cache", "clean")
    install("out", "--offline")
    assert env.installed() == dict.fromkeys(["demo", "needed", "plain"], "1.0")


@pytest.mark.slow
def test_freeze_gives_the_same_files_in_a_new_environment(
    package_index, publish, dist, cli, install, env, tmp_path
):
    page = publish(FlatPage, kernel_wheel(tmp_path, requires=["needed"]), hashes=False)
    for name in ("needed", "plain"):
        package_index.add(name)
    dist.add("pinned")
    install("demo", "plain", *page.flags)
    install(dist)
    frozen = cli("freeze", "--python", env.python)
    assert "pinned-1.0-py3-none-any.whl came from a file on this computer" in frozen.err
    Path("frozen.yaml").write_text(frozen.out, "utf-8")
    page.add(kernel_wheel(tmp_path, version="2.0"))
    package_index.add("needed", "2.0")
    cli("cache", "clean")
    other = make_env(tmp_path / "other")
    assert cli("install", "frozen.yaml", "--python", other.python).status == 0

    def files(of):
        ours = ("cuwheel-install.json", "RECORD", "REQUESTED")
        return {
            path: data for path, data in of.snapshot().items() if "site-p" in path and not path.endswith(ours)
        }

    def listed(of):
        return [
            (each["file"], each["sha256"])
            for each in json.loads(cli("list", "--json", "--python", of.python).out)
        ]

    assert (files(other), listed(other)) == (files(env), listed(env))
    assert len(listed(env)) == 4
