"""One table of scenarios. Every command that chooses wheels has to give the same answer to each."""

import json
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from cuwheel.manifest.load import load_manifest
from tests.support.binaries import elf, fatbin, pe
from tests.support.installed import extension_wheel, imports, nccl_wheel, torch_wheels, unpack
from tests.support.pipelines import linux_only, pure_wheel
from tests.support.syncing import RTX_30, plain_torch
from tests.support.wheels import THIS_TAG, kernel_wheel, make_wheel

pytestmark = [pytest.mark.integration, linux_only]


def pure(name, version="1.0", *requires, **more):
    return lambda directory: pure_wheel(directory, name, version, requires=requires, **more)


def kernel(name, version="1.0", *requires, arch="8.6"):
    return lambda directory: kernel_wheel(directory, name, version, arch=arch, requires=requires)


def partly_native(name, version):
    libraries = {f"{name}/_C.so": elf(fatbin(["8.6"], ()), fatbin(["12.0"], ()))}
    return lambda directory: make_wheel(directory, name, version, libraries=libraries)


@dataclass
class Scenario:
    wheels: list[Callable]
    requirements: list[str]
    installs: dict[str, str] | None = None
    refusal: tuple[str, ...] = ()
    """What the refusal has to say."""
    shown_by_binaries: bool = False
    """A dry run cannot know it."""
    has_torch: bool = False
    by_name_before: list[str] = field(default_factory=list)
    by_pip_before: list[Callable] = field(default_factory=list)


SCENARIOS = {
    "a dependency for another card is refused": Scenario(
        [pure("app", "1.0", "kern"), kernel("kern", arch="12.0")],
        ["app"],
        refusal=("app 1.0 needs kern", "gpu-arch"),
        shown_by_binaries=True,
    ),
    "an older dependant whose dependency fits is taken": Scenario(
        [
            *(pure("app", version, f"kern=={version}") for version in ("1.0", "2.0")),
            kernel("kern", "1.0"),
            kernel("kern", "2.0", arch="12.0"),
        ],
        ["app"],
        {"app": "1.0", "kern": "1.0"},
        shown_by_binaries=True,
    ),
    "torch's library is not overwritten": Scenario(
        [lambda directory: nccl_wheel(directory, 12)],
        ["nvidia-nccl-cu12"],
        refusal=("libnccl.so.2", "nvidia_nccl_cu13"),
        shown_by_binaries=True,
        has_torch=True,
    ),
    "the newer version wins although it runs only in part": Scenario(
        [kernel("demo", "1.0"), partly_native("demo", "2.0")], ["demo"], {"demo": "2.0"}
    ),
    "what was installed by name is upgraded": Scenario(
        [kernel("kern", "1.0"), kernel("kern", "2.0"), pure("app", "1.0", "kern>=2")],
        ["app"],
        {"app": "1.0", "kern": "2.0"},
        by_name_before=["kern<2"],
    ),
    "an ordinary package goes back a version": Scenario(
        [pure("num", "1.0"), pure("num", "2.0"), pure("cv", "4.0", "num"), pure("cv", "5.0", "num>=2")],
        ["num<2", "cv"],
        {"num": "1.0", "cv": "4.0"},
    ),
    "a GPU package goes back a version": Scenario(
        [
            pure("num", "1.0"),
            pure("num", "2.0"),
            kernel("kern", "1.0", "num"),
            kernel("kern", "2.0", "num>=2"),
        ],
        ["kern", "num<2"],
        {"num": "1.0", "kern": "1.0"},
    ),
    "a source at a URL is not fetched": Scenario(
        [pure("app", "1.0", "near"), pure("near", "1.0", "far @ http://far.example/far-1.0.tar.gz")],
        ["app"],
        refusal=("near has a direct URL requirement on far",),
    ),
    "what another tool upgraded stays": Scenario(
        [pure("app", "1.0", "dep"), *(pure("dep", version) for version in ("1.0", "2.0"))],
        ["app"],
        {"app": "1.0", "dep": "2.0"},
        by_name_before=["dep<2"],
        by_pip_before=[pure("dep", "2.0")],
    ),
    "local versions rank as in pip": Scenario(
        [pure("a", "1.2.3+foo"), pure("a", "1.2.3+bar")], ["a==1.2.3"], {"a": "1.2.3+foo"}
    ),
    "build tags count": Scenario(
        [
            pure("a", "1.0", "wrong", file="a-1.0-2-py3-none-any.whl"),
            pure("a", "1.0", "right", file="a-1.0-10-py3-none-any.whl"),
            pure("a", "1.0", "wrong"),
            pure("right"),
            pure("wrong"),
        ],
        ["a"],
        {"a": "1.0", "right": "1.0"},
    ),
    "two lines contradict each other": Scenario(
        [pure("bbb", "1.0"), pure("bbb", "2.0")],
        ["bbb==1.0", "bbb==2.0"],
        refusal=("needs bbb==1.0.", "needs bbb==2.0."),
    ),
    "a conflict deep in the tree": Scenario(
        [
            pure("top", "1.0", "left", "middle"),
            pure("middle", "1.0", "right"),
            pure("left", "1.0", "base<2"),
            pure("right", "1.0", "base[more]>=2"),
            *(pure("base", version) for version in ("1.0", "2.0")),
        ],
        ["top"],
        refusal=("left 1.0 needs base<2.", "right 1.0 needs base>=2.", "middle 1.0 needs right."),
    ),
}


class Ways:
    """Each method takes the requirements and further flags, and returns what the command did."""

    def __init__(self, cli, env, index, directory):
        self.cli, self.env, self.index, self.directory = cli, env, index, directory
        (machine := directory / "gpu.json").write_text(json.dumps(RTX_30))
        self.machine = ["--machine", machine]
        self.manifest = directory / "pipeline.yaml"

    def install(self, requirements, *flags):
        return self.cli("install", *requirements, "--python", self.env.python, *self.machine, *flags)

    def find_links(self, requirements, *flags):
        origins = [word for name in self.env.installed() for word in ("--allow-other-origin", name)]
        return self.install(
            requirements, "--no-index", "--find-links", self.index.directory, *origins, *flags
        )

    def sync(self, requirements, *flags):
        self._write(requirements)
        return self.cli("sync", self.manifest, "--env", self.env.root, *self.machine, *flags)

    def pin_all(self, requirements, *flags):
        self._write(requirements)
        pinned = self.cli(
            "pin", "--all", "--manifest", self.manifest, "--python", self.env.python, *self.machine
        )
        if pinned.status:
            return pinned
        return self.cli("sync", self.manifest, "--env", self.env.root, *self.machine, *flags)

    def doctor_fix(self, requirements, *flags):
        """A package that is installed for another card has a later release, which has the requirements."""
        if "front" not in self.env.installed():
            unpack(self.env, kernel_wheel(self.index.directory, "front", "0.1", arch="12.0"))
            kernel_wheel(self.index.directory, "front", "1.0", requires=requirements)
        return self.cli("doctor", "--fix", "--yes", "--python", self.env.python, *self.machine, *flags)

    def _write(self, requirements):
        torch = {"torch": "==2.11.0+cu130"} if "torch" in self.env.installed() else {}
        self.manifest.write_text(json.dumps({"requirements": requirements} | torch))


WAYS = ["install", "find_links", "sync", "pin_all", "doctor_fix"]


@pytest.fixture
def ways(cli, env, package_index, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    return Ways(cli, env, package_index, tmp_path)


@pytest.mark.parametrize("way", [WAYS[0], *(pytest.param(way, marks=pytest.mark.slow) for way in WAYS[1:])])
@pytest.mark.parametrize("title", SCENARIOS)
def test_the_table(title, way, ways, env, package_index, tmp_path):
    scenario, run = SCENARIOS[title], getattr(ways, way)
    for make in scenario.wheels:
        make(package_index.directory)
    if scenario.has_torch:
        unpack(env, *torch_wheels(package_index.directory))
    if scenario.by_name_before:
        assert ways.install(scenario.by_name_before).status == 0
    for make in scenario.by_pip_before:
        env.pip("install", "--no-index", make(tmp_path / "theirs"))
    before = env.installed()

    dry = run(scenario.requirements, "--dry-run")
    assert env.installed().items() - {("front", "0.1")} == before.items()
    done = run(scenario.requirements)
    said, after = done.out + done.err, env.installed()
    front = after.pop("front", None)

    if scenario.has_torch and way == "doctor_fix":  # There it is a dependency, which gives way.
        assert (done.status, after, "nvidia_nccl_cu12 was left out" in said) == (0, before, True)
    elif scenario.refusal:
        assert (done.status, after, front in (None, "0.1")) == (3, before, True), said
        assert [words for words in scenario.refusal if words not in said] == [], said
        assert len(done.err.splitlines()) < 20
    else:
        assert (done.status, after, front in (None, "1.0")) == (0, scenario.installs, True), said
    # Only its binaries show that the listed copy of the installed `front` is no way out of a conflict.
    if not (scenario.shown_by_binaries or (scenario.refusal and front)):
        assert dry.status == done.status
        changed = (scenario.installs or {}).items() - before.items()
        assert all(f" {name} {version}" in dry.out for name, version in changed), dry.out


def test_a_directory_ranks_as_its_listing_does(ways, dist, env):
    dist.add(tag=THIS_TAG, libraries={"demo/_C.so": elf(fatbin(["8.6"], ()))})
    dist.add(
        version="2.0", tag=THIS_TAG, libraries={"demo/_C.so": elf(fatbin(["8.6"], ()), fatbin(["12.0"], ()))}
    )
    assert (ways.install([dist]).status, env.installed()) == (0, {"demo": "2.0"})


def test_sync_leaves_a_dependency_that_the_user_upgraded(ways, env, package_index, tmp_path):
    package_index.add("app", requires=["dep"])
    package_index.add("dep")
    assert ways.sync(["app"]).status == 0
    env.pip("install", "--no-index", pure_wheel(tmp_path / "theirs", "dep", "2.0"))
    for _ in range(2):
        assert "Nothing to do" in ways.sync(["app"]).out
    assert env.installed() == {"app": "1.0", "dep": "2.0"}


@pytest.mark.slow
def test_a_new_environments_python_lends_its_libraries(pipeline, package_index):
    """pandas calls libm and does not link it, since Python does."""
    extension_wheel(package_index.directory, "frames", calls=("nextafter",))
    pipeline.write(requirements=["frames"])
    pipeline.sync()
    assert imports(pipeline.env, "frames")


def test_a_dry_run_for_a_new_environment_knows_its_pythons_whole_version(pipeline, package_index):
    package_index.add("app", requires=[f"backport; python_full_version < '{platform.python_version()}'"])
    pipeline.write(requirements=["app"])
    assert pipeline.sync("--dry-run", "--python", sys.executable).did == {"app": "installed"}


def test_sync_takes_the_torch_that_the_newest_release_asks_for(pipeline, pytorch, package_index, wheels):
    for build in ("2.11.0+cu130", "2.12.1+cu130"):
        pytorch.offer(plain_torch(wheels, build))
    package_index.add("server", "0.1", requires=["torch>=2"])
    package_index.add("server", "2.0", requires=["torch==2.11.0"])
    pipeline.write(requirements=["server"])
    pipeline.sync()
    assert pipeline.env.installed() == {"server": "2.0", "torch": "2.11.0+cu130"}


@pytest.mark.parametrize("way", ["install", "sync", "pin_all", "doctor_fix"])
def test_the_targets_own_pip_conf_counts(way, ways, env, package_index, monkeypatch):
    package_index.add("secret")
    for variable in ("PIP_INDEX_URL", "PIP_CONFIG_FILE"):
        monkeypatch.delenv(variable)
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(variable, str(ways.directory))
    settings = f"[global]\nindex-url = {package_index.url}/simple\nextra-index-url =\nfind-links =\n"
    (env.root / "pip.conf").write_text(settings)
    done = getattr(ways, way)(["secret"])
    assert (done.status, env.installed().get("secret")) == (0, "1.0"), done.err


@pytest.mark.parametrize("python", ["3.8", "3.9"])
def test_dependencies_for_a_python_that_cuwheel_does_not_run_on(python, cli, package_index, tmp_path):
    package_index.add("app", requires=["dep; python_version < '3.10'"])
    package_index.add("dep")
    package_index.add("dep", "2.0", metadata={"Requires-Python": ">=3.10"})
    (machine := tmp_path / "old.json").write_text(json.dumps({"python": python, "platform": "linux_x86_64"}))
    assert cli("download", "app", "--machine", machine, "--out", tmp_path / "out").status == 0
    assert [path.name for path in tmp_path.glob("out/*/*.whl")] == ["dep-1.0-py3-none-any.whl"]


@pytest.mark.slow
class TestLocks:
    @pytest.fixture
    def pin(self, pipeline):
        def run(*flags, **keys):
            pipeline.write(**keys)
            done = pipeline.cli("pin", "--all", "--manifest", pipeline.manifest, *flags)
            assert done.status == 0, done.err
            locks = load_manifest(pipeline.manifest).locks
            return [
                {entry.wheel.name: str(entry.wheel.version) for entry in lock.wheels} for lock in locks
            ], done.err

        return run

    def test_a_companion_is_of_torchs_own_build(self, pin, pytorch, package_index, wheels):
        more = {"tag": "cp312-cp312-win_amd64", "requires": ["torch==2.11.0"]}
        pytorch.offer(plain_torch(wheels, "2.11.0+cu126", tag=more["tag"]))
        pytorch.offer(kernel_wheel(wheels, "torchvision", "0.26.0+cu126", **more))
        for version in ("0.26.0", "0.26.2"):
            make_wheel(
                package_index.directory,
                "torchvision",
                version,
                libraries={"torchvision/_C.pyd": pe()},
                **more,
            )
        locks, _ = pin("--platform=windows", "--python-version=3.12", requirements=["torchvision"])
        assert locks == [{"torch": "2.11.0+cu126", "torchvision": "0.26.0+cu126"}]

    def test_a_wheel_whose_symbols_that_torch_lacks_gives_way(self, pin, pytorch, package_index, wheels):
        old, new = "_ZN3c103oldEv", "_ZN3c103newEv"
        pytorch.offer(
            plain_torch(wheels, "2.8.0+cu128", libraries={"torch/lib/libc10.so": elf(exports=[old])})
        )
        for version, symbol in (("2.8.0", old), ("2.11.0", new)):
            libraries = {"audio/_C.so": elf(needed=["libc10.so"], imports=[symbol])}
            make_wheel(package_index.directory, "audio", version, libraries=libraries)
        locks, _ = pin(torch="==2.8.0", requirements=["audio"])
        assert locks == [{"audio": "2.8.0", "torch": "2.8.0+cu128"}]

    def test_each_machine_that_is_left_out_is_named(self, pin, pytorch, wheels):
        pytorch.offer(plain_torch(wheels, "2.11.0+cu130"))
        _, said = pin(torch="==2.11.0")
        lines = [line.partition("no lock serves ")[2] for line in said.splitlines() if "no lock" in line]
        assert lines[0] == "GTX 10 and V100."
        assert lines[1].endswith("RTX 20, 30, 40 and 50 with a driver for CUDA 12.9 or 12.4.")
        assert lines[2].endswith("with a driver for CUDA 11.8.")
