"""Installing by name: what is chosen, what it costs, and what a refusal offers."""

import json
import sys

import pytest

from cuwheel.core.files import sha256_of
from tests.support.binaries import elf, pe, torch_extension
from tests.support.channels import KINDS, FlatPage, GitHub, SimpleIndex
from tests.support.machines import add_torch
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.programs import printed_commands
from tests.support.server import Reply
from tests.support.wheels import THIS_TAG, kernel_wheel, make_wheel

NEWER_SYMBOL = "_ZN2at5newerEv"


@pytest.fixture
def rtx40(tmp_path):
    (tmp_path / "rtx40.yaml").write_text("gpus: [8.9]\ndriver_cuda: 13.0")
    return ["--machine", tmp_path / "rtx40.yaml"]


@pytest.fixture
def follow(cli):
    """Run the command that a refusal prints with this flag."""

    def run(refusal, flag):
        (words,) = (each for each in printed_commands(refusal.err) if flag in each)
        result = cli(*words)
        assert result.status == 0, result.err
        return result

    return run


def extension(directory, version, requires=(), **more):
    return kernel_wheel(
        directory, version=version, requires=requires, libraries={"demo/_C.so": torch_extension(**more)}
    )


def cpu_wheel(directory, name="demo", version="1.0"):
    return make_wheel(
        directory, name, version, libraries={f"{name}/_C.so": pe() if "-win" in THIS_TAG else elf()}
    )


def record_of(env, name="demo"):
    (info,) = env.site.glob(f"{name}-*.dist-info")
    return json.loads((info / "cuwheel-install.json").read_bytes())


@linux_only
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.kind)
def test_names_refuse_first_then_metadata_then_binaries(kind, publish, install, env, tmp_path):
    add_torch(env.python, "2.7.0+cu128")
    by_name, by_metadata = (
        extension(tmp_path, "5.0+cu128torch2.8"),
        extension(tmp_path, "4.0", ["torch==2.8.0"]),
    )
    by_binaries, right = extension(tmp_path, "3.0", imports=[NEWER_SYMBOL]), extension(tmp_path, "2.0")
    channel = publish(kind, by_name, by_metadata, by_binaries, right, extension(tmp_path, "1.0"))
    install("demo", *channel.flags)
    assert env.installed()["demo"] == "2.0"
    assert by_name.name not in channel.touched()
    assert channel.downloaded() == {by_binaries.name, right.name}
    record = record_of(env)
    assert (record["sha256"], record["channel"]) == (sha256_of(right), channel.flags[1])
    assert record["url"].startswith(channel.url)
    assert record["url"].endswith(right.name)
    channel.requests.clear()
    assert "Nothing to do" in install("demo", *channel.flags).out
    assert channel.requests == []


@linux_only
def test_a_wheel_labelled_for_this_torch_beats_a_newer_one_that_says_nothing(publish, install, env, tmp_path):
    add_torch(env.python, "2.7.0+cu128")
    others = [
        extension(tmp_path, version) for version in ("3.0", "4.0+cu12torch25.08", "5.0+rocm6.4.torch2.7")
    ]
    page = publish(FlatPage, extension(tmp_path, "1.0+cu128torch2.7"), *others)
    install("demo", *page.flags)
    assert env.installed()["demo"] == "1.0+cu128torch2.7"
    page.add(extension(tmp_path, "2.0", ["torch==2.7.*"]))
    assert "Nothing to do" in install("demo", *page.flags).out
    assert "replaced   demo 2.0" in install("demo", *page.flags, "-U").out
    assert "Nothing to do" in install("demo", *page.flags, "-U").out


def test_three_downloads_unless_asked(publish, install, follow, env, rtx40, tmp_path):
    page = publish(FlatPage, *(kernel_wheel(tmp_path, version=f"{n}.0", arch="7.5") for n in (2, 3, 4, 5)))
    page.add(kernel_wheel(tmp_path))
    refusal = install("demo", *page.flags, *rtx40, status=3)
    assert "gpu-arch: It has no code for RTX 40" in refusal.err
    assert (len(page.downloaded()), env.installed()) == (3, {})
    follow(refusal, "--max-downloads")
    assert env.installed() == {"demo": "1.0"}


def test_among_local_variants_the_binaries_choose(publish, install, env, rtx40, tmp_path):
    for arch in ("7.0", "7.5", "8.9", "9.0", "12.0"):
        kernel_wheel(tmp_path / "wheels" / f"sm{arch}", arch=arch)
    assert "runs natively" in install("demo", "--find-links", tmp_path / "wheels", *rtx40).out
    assert "/sm8.9/" in record_of(env)["url"]


def test_a_dead_link_is_passed_over(publish, install, env, tmp_path):
    page = publish(FlatPage, f"demo-2.0-{THIS_TAG}.whl")
    assert "there is no such file" in install("demo", *page.flags, status=5).err
    page.add(kernel_wheel(tmp_path))
    assert "was passed over" in install("demo", *page.flags).err
    assert env.installed() == {"demo": "1.0"}


def test_a_server_without_ranges(publish, install, env, tmp_path):
    too_new = kernel_wheel(tmp_path, version="2.0", metadata={"Requires-Python": ">=4"})
    install("demo", *publish(FlatPage, too_new, kernel_wheel(tmp_path), ranges=False, hashes=False).flags)
    assert env.installed() == {"demo": "1.0"}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.kind)
def test_a_listed_hash_is_enforced(kind, publish, install, env, tmp_path):
    channel, before = publish(kind, kernel_wheel(tmp_path)), env.snapshot()
    channel.add(kernel_wheel(tmp_path, version="2.0"), sha256="0" * 64)
    assert "does not match" in install("demo", *channel.flags, "--force", status=4).err
    assert env.snapshot() == before


def test_without_a_listed_hash_the_download_fixes_one(publish, install, env, tmp_path):
    wheel = kernel_wheel(tmp_path)
    out = install("demo", *publish(FlatPage, wheel, hashes=False).flags).out
    assert f"This download fixed its SHA-256: {sha256_of(wheel)}" in out
    assert record_of(env)["sha256"] == sha256_of(wheel)


def test_hashes_in_a_requirements_file_choose_and_are_enforced(publish, install, env, tmp_path):
    old, file = kernel_wheel(tmp_path), tmp_path / "requirements.txt"
    page = publish(FlatPage, old, kernel_wheel(tmp_path, version="2.0"), hashes=False)
    for line in ("demo==1.0", old.as_uri()):
        file.write_text(f"{line} --hash=sha256:{'0' * 64}")
        install("-r", file, *page.flags, status=4)
    file.write_text(f"--no-require-hashes\ndemo --hash=sha256:{sha256_of(old)}")
    install("-r", file, *page.flags)
    assert env.installed() == {"demo": "1.0"}


class TestTrust:
    @pytest.fixture
    def farm(self, publish, channels, tmp_path):
        farm = publish(GitHub, kernel_wheel(tmp_path, version="2.0"))
        channels(farm.entry("farm", trust="third-party"))
        return farm

    @pytest.mark.parametrize("flags", [[], ["--force"]])
    def test_a_third_party_is_named_and_not_used(self, flags, farm, install, follow, env):
        before = env.snapshot()
        refusal = install("demo", *flags, status=3)
        assert f"To take a third party's demo-2.0-{THIS_TAG}.whl from farm:" in refusal.err
        assert (env.snapshot(), farm.downloaded()) == (before, set())
        assert "demo 2.0 (from farm)" in follow(refusal, "--channel").out

    def test_a_line_in_the_file_is_consent(self, farm, channels, install):
        channels(farm.entry("farm", trust="third-party"), allow=["farm"])
        assert "demo 2.0 (from farm)" in install("demo").out

    @pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 3), ("", 3)])
    def test_a_yes_at_a_terminal_is_consent(self, answer, status, farm, install, env, terminal):
        terminal(answer)
        assert "Trust it this once? [y/N]" in install("demo", status=status).err
        assert bool(env.installed()) == (status == 0)

    def test_a_third_party_is_not_asked_when_a_trusted_wheel_fits(
        self, farm, publish, channels, install, tmp_path
    ):
        makers = publish(SimpleIndex, kernel_wheel(tmp_path))
        channels(farm.entry("farm", trust="third-party"), makers.entry("makers"))
        assert "demo 1.0 (from makers)" in install("demo").out
        assert farm.requests == []

    @pytest.mark.parametrize("via", ["demo", "parent", "grandparent"])
    @pytest.mark.slow
    def test_a_strangers_project_on_the_index_is_never_taken(
        self, via, package_index, farm, channels, install, follow, env
    ):
        channels(farm.entry("farm", trust="third-party", not_on_index=["demo"]))
        package_index.add("demo", "9.0")
        package_index.add("parent", requires=["demo"])
        package_index.add("grandparent", requires=["parent"])
        refusal = install(via, status=3)
        assert "its demo is somebody else's project" in refusal.err
        follow(refusal, "--channel")
        assert env.installed()["demo"] == "2.0"
        assert "demo" not in package_index.asked_for


@linux_only
class TestOlderTorch:
    def test_it_is_offered_and_never_taken_silently(self, publish, install, follow, cli, env, tmp_path):
        add_torch(env.python, "2.11.0+cu128")
        page = publish(
            FlatPage, extension(tmp_path, "1.0+cu12torch2.10"), extension(tmp_path, "2.0+cu12torch2.8")
        )
        refusal = install("demo", *page.flags, status=3)
        assert "which is for torch 2.10 but whose symbols all resolve" in refusal.err
        assert "demo" not in env.installed()
        follow(refusal, "--allow-older-torch")
        assert env.installed()["demo"] == "1.0+cu12torch2.10"
        assert "Nothing to do" in install("demo", *page.flags).out
        assert cli("doctor", "--python", env.python).status == 0

    def test_not_if_a_symbol_is_missing(self, publish, install, env, tmp_path):
        add_torch(env.python, "2.11.0+cu128")
        page = publish(FlatPage, extension(tmp_path, "1.0+cu12torch2.10", imports=[NEWER_SYMBOL]))
        error = install("demo", *page.flags, status=3).err
        assert "--allow-older-torch" not in error
        assert "--torch 2.10.0+cu128" in error
        install("demo", *page.flags, "--allow-older-torch", status=3)

    def test_after_torch_changes_the_same_command_changes_the_wheel(self, publish, install, env, tmp_path):
        page = publish(FlatPage, *(extension(tmp_path, f"1.0+cu12torch{each}") for each in ("2.7", "2.8")))
        for torch in ("2.7", "2.8", "2.7"):
            add_torch(env.python, f"{torch}.0+cu128")
            install("demo", *page.flags)
            assert env.installed()["demo"] == f"1.0+cu12torch{torch}"


class TestWheelsWithoutKernels:
    @pytest.mark.parametrize("make", [pure_wheel, cpu_wheel])
    def test_one_does_not_win(self, make, package_index, publish, channels, install, env, tmp_path):
        make(package_index.directory, "demo", "3.0")
        channels(publish(FlatPage, kernel_wheel(tmp_path), make(tmp_path, "demo", "2.0")).entry())
        install("demo")
        assert env.installed() == {"demo": "1.0"}

    @pytest.mark.parametrize("trust", ["official", "third-party"])
    def test_one_does_not_pass_for_the_extension(
        self, trust, package_index, publish, channels, install, follow
    ):
        package_index.add("demo")
        channels(publish(FlatPage, "demo-1.0+cu124-cp39-cp39-linux_x86_64.whl").entry(trust=trust))
        refusal = install("demo", status=3)
        assert "which has no kernels" in refusal.err
        assert "has no compiled kernels" in follow(refusal, "--allow-no-kernels").err

    def test_nor_while_its_channel_is_down(self, package_index, publish, channels, install):
        package_index.add("demo")
        channels(publish(FlatPage, fault=lambda _: Reply(503)).entry(packages=["demo"]))
        assert "The channel example could not be read" in install("demo", status=5).err

    def test_nor_where_a_recipe_builds_it(self, package_index, install):
        package_index.add("gsplat")
        assert "To build gsplat for this environment" in install("gsplat", status=3).err

    def test_one_that_pip_installed_is_replaced(self, publish, install, env, tmp_path):
        env.pip("install", "--no-index", pure_wheel(tmp_path, version="2.0"))
        assert "replaced   demo 1.0" in install("demo", *publish(FlatPage, kernel_wheel(tmp_path)).flags).out

    def test_sources_in_place_of_kernels_get_a_warning(self, package_index, install):
        package_index.add("demo", files={"demo/kernel.cu": ""})
        assert "has CUDA sources but no compiled kernels" in install("demo").err

    def test_an_ordinary_packages_new_pure_release_beats_its_old_compiled_one(
        self, package_index, install, env
    ):
        cpu_wheel(package_index.directory)
        package_index.add("demo", "2.0")
        install("demo")
        assert env.installed() == {"demo": "2.0"}


class TestDependencies:
    def test_they_come_from_channels_and_the_index_in_one_transaction(
        self, package_index, publish, install, env, tmp_path
    ):
        parent = kernel_wheel(tmp_path, requires=["kernels<2", "plain", "more; extra == 'all'"])
        page = publish(
            FlatPage, parent, *(kernel_wheel(tmp_path, "kernels", each) for each in ("1.0", "2.0"))
        )
        package_index.add("plain")
        assert "No channel lists a wheel of more" in install("demo[all]", *page.flags, status=3).err
        assert env.installed() == {}
        package_index.add("more")
        install("demo[all]", "kernels", *page.flags)
        assert env.installed() == dict.fromkeys(["demo", "kernels", "plain", "more"], "1.0")

    @pytest.mark.slow
    def test_conflicts_among_ordinary_packages_are_settled(self, package_index, install, env):
        for version in ("1.0", "2.0"):
            package_index.add("base", version)
        package_index.add("picky", requires=["base<2"])
        install("base", "picky")
        assert env.installed() == {"base": "1.0", "picky": "1.0"}
        package_index.requests.clear()
        assert "Nothing to do" in install("base", "picky").out
        assert package_index.requests == []

    @pytest.mark.slow
    def test_an_ordinary_package_is_not_held(self, package_index, install, env):
        for version in ("1.0", "2.0"):
            package_index.add("base", version)
        package_index.add("picky", requires=["base<2"])
        assert "base 2.0" in install("base").out
        install("picky")
        assert env.installed()["base"] == "1.0"

    @pytest.mark.slow
    def test_a_dependencys_dependency_is_still_taken_from_its_channel(
        self, package_index, publish, channels, install, env, tmp_path
    ):
        channels(publish(FlatPage, kernel_wheel(tmp_path)).entry(packages=["demo"]))
        package_index.add("demo", "2.0")
        package_index.add("middle", requires=["demo"])
        package_index.add("top", requires=["middle"])
        install("top")
        assert env.installed() == dict.fromkeys(["demo", "middle", "top"], "1.0")

    @pytest.mark.slow
    def test_what_another_tool_installed_is_kept_if_it_fits(self, publish, install, env, tmp_path):
        env.pip("install", "--no-index", kernel_wheel(tmp_path))
        page, before = publish(FlatPage, kernel_wheel(tmp_path, version="2.0")), env.snapshot()
        assert "kept       demo 1.0" in install("demo", *page.flags).out
        assert (env.snapshot(), page.requests) == (before, [])
        assert "replaced   demo 2.0" in install("demo>1", *page.flags).out

    @linux_only
    def test_a_torch_line_is_checked_and_not_installed(self, package_index, publish, install, env, tmp_path):
        package_index.add("torch", "2.8.0")
        page, file = publish(FlatPage, kernel_wheel(tmp_path)), tmp_path / "requirements.txt"
        file.write_text(f"-f {page.source}\ntorch>=2.7\ndemo\n")
        assert "never chooses a torch" in install("-r", file, status=3).err
        add_torch(env.python, "2.6.0+cu126")
        assert "needs torch>=2.7.\n  torch is held at 2.6.0" in install("-r", file, "--no-deps", status=3).err
        add_torch(env.python, "2.7.0+cu128")
        install("-r", file)
        assert env.installed() == {"demo": "1.0", "torch": "2.7.0+cu128"}
        assert "torch" not in package_index.asked_for


@pytest.mark.parametrize("hashes", [True, False])
def test_offline_it_takes_what_the_cache_has(hashes, publish, install, cli, env, tmp_path):
    page = publish(FlatPage, kernel_wheel(tmp_path), kernel_wheel(tmp_path, version="2.0"), hashes=hashes)
    install("demo==1.0", *page.flags)
    cli("uninstall", "demo", "--python", env.python)
    page.requests.clear()
    assert "The cache has none" in install("demo==2.0", *page.flags, "--offline", status=5).err
    install("demo", *page.flags, "--offline")
    assert (env.installed(), page.requests) == ({"demo": "1.0"}, [])


def test_a_damaged_package_is_repaired_from_the_cache(publish, install, env, tmp_path):
    page = publish(FlatPage, kernel_wheel(tmp_path))
    install("demo", *page.flags)
    before = env.snapshot()
    (env.site / "demo/data").unlink()
    page.requests.clear()
    assert "repaired" in install("demo").out
    assert (env.snapshot(), page.requests) == (before, [])


def test_a_dry_run_downloads_nothing(publish, install, env, tmp_path):
    page = publish(FlatPage, kernel_wheel(tmp_path, requires=["plain"]), kernel_wheel(tmp_path, "plain"))
    out = install("demo", *page.flags, "--dry-run").out
    assert ("install    demo 1.0" in out, "install    plain 1.0" in out) == (True, True)
    assert (env.installed(), page.downloaded()) == ({}, set())


def test_a_refusal_is_short_and_names_the_nearest(publish, channels, install):
    python = f"cp3{sys.version_info.minor + 1}"
    others = [f"demo-1.{number}-{python}-{python}-{THIS_TAG.split('-')[2]}.whl" for number in range(300)]
    channels(
        publish(FlatPage, *others).entry(),
        publish(SimpleIndex).entry("empty", packages=["demo", "flash-attn"]),
    )
    lines = install("demo", status=3).err.splitlines()
    assert lines[1:3] == ["  Searched: example (300 wheels), empty.", f"  Nearest: {others[-1]} from example"]
    assert lines[3].startswith("    python-tag:")
    assert len(lines) == 4
    mistyped = install("flash-atn", status=3).err
    assert ("Did you mean flash_attn?" in mistyped, "--build" in mistyped) == (True, False)


def test_a_version_that_nobody_has(publish, install, tmp_path):
    error = install("demo==3", *publish(FlatPage, kernel_wheel(tmp_path)).flags, status=3).err
    assert "Versions for this Python and platform: 1.0." in error


def test_a_manifests_unbuilt_entries_are_met_from_a_named_channel(
    publish, channels, install, follow, env, tmp_path
):
    target = {"recipe": "demo", "platform": THIS_TAG.split("-")[2], "python": "3.11", "cuda": "12.8"}
    (tmp_path / "m.yaml").write_text(json.dumps({"unbuilt": [target]}))
    page = publish(FlatPage, kernel_wheel(tmp_path))
    channels(page.entry(packages=["demo"]))
    refusal = install(tmp_path / "m.yaml", status=3)
    assert page.requests == []
    follow(refusal, "--channel")
    assert env.installed() == {"demo": "1.0"}
    assert "Nothing to do" in install(tmp_path / "m.yaml", "--channel", "example").out


def test_without_a_gpu_it_says_which_the_wheel_needs(publish, install, rtx40, tmp_path):
    page = publish(FlatPage, make_wheel(tmp_path))
    assert "No GPU detected. demo needs RTX 30 (8.6) or newer." in install("demo", *page.flags).out
    assert "No GPU" not in install("demo", *page.flags, "--reinstall", *rtx40).out
    rtx40[1].write_text("python: 3.12")
    assert "names no GPU" in install("demo", *rtx40, status=2).err
