"""A package comes only from where its user would expect. These tests use only the public interface."""

import json
import sys
from pathlib import Path

import pytest

import cuwheel
from cuwheel.core.files import sha256_of
from tests.support.channels import SimpleIndex
from tests.support.environments import make_env
from tests.support.installed import companion_wheel, doctor, imports, torch_wheels, unpack
from tests.support.origins import origins
from tests.support.pipelines import pure_wheel
from tests.support.programs import printed_commands
from tests.support.server import Reply
from tests.support.wheels import kernel_wheel

pytestmark = pytest.mark.slow

SIGN_IN = b'<form><input type="password"></form>'
FAULTS = {
    "401": lambda _: Reply(401),
    "403": lambda _: Reply(403),
    "503": lambda _: Reply(503),
    "a sign-in page": lambda _: Reply(200, {}, SIGN_IN),
    "a redirect": lambda r: Reply(200) if r.path == "sso" else Reply(302, {"Location": "/sso"}),
}


@pytest.fixture
def requirements(tmp_path):
    def write(*lines, name="requirements.txt"):
        (tmp_path / name).write_text("\n".join(map(str, lines)))
        return ["-r", tmp_path / name]

    return write


@pytest.fixture
def acme(public, private):
    """The private `acme` needs the private `core`. Strangers have both names, in later versions."""
    private.offer("acme", requires=["core"])
    private.offer("core")
    for name in ("acme", "core"):
        public.offer(name, "9.0")


class TestAFilesIndexUrl:
    def test_no_name_reaches_another_index(
        self, acme, public, private, publish, channels, requirements, install, env, monkeypatch
    ):
        others = [publish(SimpleIndex) for _ in range(3)]
        channels(others[0].entry("mine", trust="user"), others[1].entry("pytorch", packages=["torch"]))
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", others[2].source)
        private.offer("app", requires=["acme"])
        file = requirements(f"--index-url {private.source}", "app")
        install(*file, "--dry-run")
        install(*file, "--json")
        (env.site / "core/__init__.py").unlink()
        install(*file, "--upgrade")
        install(*requirements(f"--index-url {private.source}", "absent"), "--build", status=3)
        assert origins(env) == dict.fromkeys(["app", "acme", "core"], "private 1.0")
        assert [server.requests for server in (public, *others)] == [[]] * 4

    def test_freeze_keeps_the_private_url(self, acme, private, requirements, install, cli, env):
        install(*requirements(f"-i {private.source}", "acme"))
        frozen = cli("freeze", "--python", env.python).out
        assert (frozen.count(private.url), "index: true" in frozen) == (2, False)

    def test_the_public_index_as_its_extra_does_not_come_first(
        self, acme, public, private, requirements, install, env
    ):
        public.offer("six")
        install(*requirements(f"-i {private.source}", f"--extra-index-url {public.source}", "acme", "six"))
        assert origins(env) == {"acme": "private 1.0", "core": "private 1.0", "six": "public 1.0"}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("way", ["--index-url", "--extra-index-url", "--index", "channel", "pip.conf"])
def test_a_source_that_cannot_be_read_is_never_replaced(
    way, fault, acme, public, private, channels, requirements, install, env, cli, tmp_path, monkeypatch
):
    public.offer("app", requires=["core"])
    words = requirements(f"{way} {private.source}" if way.endswith("-url") else "", "app")
    if way == "--index":
        words += private.flags
    elif way == "channel":
        channels(private.entry("mine", trust="user"))
    elif way == "pip.conf":
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.source)
    private.fault = FAULTS[fault]
    assert "could not be read" in install(*words, status=5).err
    assert env.installed() == {}


@pytest.mark.parametrize("is_cached", [False, True])
def test_nor_is_a_channel_of_ones_own_in_a_sync(is_cached, acme, private, channels, pipeline, cli, tmp_path):
    channels(private.entry("mine", trust="user"))
    pipeline.write(requirements=["acme"])
    if is_cached:
        assert cli("sync", pipeline.manifest, "--env", tmp_path / "first").status == 0
    private.fault = FAULTS["503"]
    pipeline.sync(status=5)
    assert not pipeline.env.root.exists()


@pytest.mark.parametrize("setting", ["PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"])
def test_nor_is_a_configured_directory_that_is_not_mounted(setting, acme, install, monkeypatch, tmp_path):
    monkeypatch.setenv(setting, (tmp_path / "mount/wheels").as_uri())
    assert "pip's settings" in install("acme", status=5).err


class TestAnExtraIndex:
    @pytest.mark.parametrize("line", ["app", "acme"])
    def test_a_name_that_it_lists_is_taken_from_there(self, line, acme, public, private, install, env):
        public.offer("app", requires=["acme"])
        private.missing = 403  # As S3 answers.
        install(line, *private.flags)
        assert origins(env).items() >= {("acme", "private 1.0"), ("core", "private 1.0")}

    @pytest.mark.parametrize("line", ["acme>1", "app"])
    def test_a_namesake_does_not_stand_in_for_a_version_that_it_lacks(
        self, line, acme, public, private, cli, env
    ):
        public.offer("app", requires=["acme>1"])
        done = cli("install", line, *private.flags, "--python", env.python)
        assert (done.status in (3, 5), "may be another project" in done.err, origins(env)) == (True, True, {})
        assert "--build" not in done.err

    def test_nor_for_an_sdist_or_a_wheel_that_does_not_fit(self, public, private, install, env, tmp_path):
        (tmp_path / "rtx30.yaml").write_text("gpus: [8.6]\ndriver_cuda: 13.0")
        private.add("source-1.0.tar.gz")
        private.add(kernel_wheel(tmp_path / "private", "kern", arch="12.0"))
        public.offer("source")
        public.add(kernel_wheel(tmp_path / "public", "kern"))
        for name, status in (("source", 5), ("kern", 3)):
            install(name, *private.flags, "--build", "--machine", tmp_path / "rtx30.yaml", status=status)
        assert (env.installed(), public.downloaded()) == ({}, set())

    @pytest.mark.parametrize("hashes", [True, False])
    @pytest.mark.parametrize("line", ["requests", "app"])
    def test_its_old_copy_of_a_public_project_gives_way_to_the_newest(
        self, line, hashes, public, private, requirements, install, cli, env, tmp_path
    ):
        private.hashes = hashes
        for name, requires in {"requests": ["urllib3"], "urllib3": []}.items():
            private.add(public.offer(name, "1.0", requires=requires))
            public.offer(name, "2.0", requires=requires)
        public.offer("app", requires=["requests"])
        file = requirements(f"--extra-index-url {private.source}", line)
        install(*file)
        assert origins(env).items() >= {("requests", "public 2.0"), ("urllib3", "public 2.0")}
        second = make_env(tmp_path / "second")
        assert cli("install", *file, "--offline", "--python", second.python).status == 0
        assert origins(second) == origins(env)

    def test_its_dependency_is_judged_whatever_its_tags(self, public, private, install, tmp_path):
        (tmp_path / "rtx30.yaml").write_text("gpus: [8.6]\ndriver_cuda: 13.0")
        public.offer("app", requires=["kern"])
        private.add(kernel_wheel(tmp_path, "kern", arch="12.0", tag="py3-none-any"))
        assert (
            "gpu-arch" in install("app", *private.flags, "--machine", tmp_path / "rtx30.yaml", status=3).err
        )

    def test_a_file_of_the_same_name_is_not_the_same_file(self, public, private, install, env):
        private.hashes = False
        private.offer("acme")
        for version in ("1.0", "9.0"):
            public.offer("acme", version)
        install("acme", *private.flags)
        assert origins(env) == {"acme": "private 1.0"}


def test_the_targets_own_pip_settings_count(acme, private, install, env, monkeypatch, tmp_path):
    (env.root / ("pip.ini" if sys.platform == "win32" else "pip.conf")).write_text(
        f"[global]\nindex-url = {private.source}\nextra-index-url =\nfind-links =\n"
    )
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.delenv("PIP_CONFIG_FILE")
    install("acme")
    assert origins(env) == {"acme": "private 1.0", "core": "private 1.0"}


class TestASharedCache:
    """Another project has installed its private `utils`."""

    @pytest.fixture(autouse=True)
    def warm(self, public, private, dist, cli, tmp_path, monkeypatch):
        dist.add(requires=["utils"])
        private.offer("utils", "5.0")
        public.offer("utils")
        with monkeypatch.context() as other:
            other.setenv("PIP_INDEX_URL", private.source)
            assert cli("install", dist, "--python", make_env(tmp_path / "other").python).status == 0

    def test_install_takes_its_own(self, dist, install, env):
        install(dist, "--offline", status=5)
        install(dist)
        assert origins(env)["utils"] == "public 1.0"

    def test_download_bundles_its_own(self, dist, cli, tmp_path):
        assert cli("download", dist, "--out", tmp_path / "bundle").status == 0
        assert [path.name for path in tmp_path.glob("bundle/**/utils*")] == ["utils-1.0-py3-none-any.whl"]

    def test_sync_takes_its_own(self, dist, cli, env):
        assert cli("sync", dist, "--env", env.root).status == 0
        assert origins(env)["utils"] == "public 1.0"

    @pytest.mark.parametrize("cause", ["a constraint", "withdrawn"])
    def test_a_cached_release_is_not_revived(self, cause, private, dist, install, env, monkeypatch, tmp_path):
        monkeypatch.setenv("PIP_INDEX_URL", private.source)
        if cause == "withdrawn":
            private.listed.clear()
        else:
            (tmp_path / "c.txt").write_text("utils<5")
            monkeypatch.setenv("PIP_CONSTRAINT", (tmp_path / "c.txt").as_uri())
        private.offer("utils", "4.0")
        install(dist)
        assert origins(env)["utils"] == "private 4.0"

    def test_offline_the_public_one_does_not_stand_in_for_a_source_never_read(
        self, dist, publish, install, cli, env, tmp_path
    ):
        assert cli("install", dist, "--python", make_env(tmp_path / "third").python).status == 0
        install(dist, *publish(SimpleIndex).flags, "--offline", status=5)
        assert env.installed() == {}


class TestAnInstalledPackage:
    @pytest.fixture(params=["--index", "pip's index", "a wheel", "pip, from a wheel", "pip, from an index"])
    def installed(self, request, public, private, install, env, monkeypatch):
        """The private `acme` 1.0, and whether cuwheel can know where to look for more."""
        wheel = private.offer("acme")
        public.offer("acme", "9.0")
        public.offer("acme", "1.0")
        public.offer("app", requires=["acme>1"])
        with monkeypatch.context() as then:
            then.setenv("PIP_INDEX_URL", private.source if request.param == "pip's index" else public.source)
            if request.param.startswith("pip,"):
                unpack(env, wheel)
            else:
                install(
                    *{"--index": ["acme", *private.flags], "a wheel": [wheel]}.get(request.param, ["acme"])
                )
        if request.param == "pip, from a wheel":
            direct_url = {"url": wheel.as_uri(), "archive_info": {"hashes": {"sha256": sha256_of(wheel)}}}
            (env.site / "acme-1.0.dist-info/direct_url.json").write_text(json.dumps(direct_url))
        return request.param in ("--index", "pip's index")

    def test_an_upgrade_stays_with_its_origin(self, installed, private, install, env):
        private.offer("acme", "2.0")
        done = install("acme", "--upgrade")
        assert origins(env) == {"acme": "private 2.0" if installed else "private 1.0"}
        assert installed or "--allow-other-origin acme" in done.err

    @pytest.mark.parametrize("words", [["acme>1"], ["acme>1", "--build"], ["acme>1", "--force"], ["app"]])
    def test_another_origin_needs_a_yes(self, words, installed, install, cli, env):
        refusal = install(*words, status=3)
        assert origins(env) == {"acme": "private 1.0"}
        if "acme is held at 1.0" in refusal.err:  # A dependency does not move a pin. Only its own name does.
            refusal = install("acme>1", status=3)
        (command,) = printed_commands(refusal.err)
        assert (cli(*command).status, origins(env)["acme"]) == (0, "public 9.0")

    def test_a_reinstall_keeps_its_origin(self, installed, cli, env):
        cli("install", "acme", "--reinstall", "--python", env.python)
        assert origins(env) == {"acme": "private 1.0"}

    @pytest.mark.parametrize("by", ["pip", "cuwheel"])
    def test_the_same_project_is_upgraded_from_any_index(
        self, by, public, private, install, env, monkeypatch
    ):
        wheel = private.add(public.offer("six"))
        public.offer("six", "2.0")
        with monkeypatch.context() as then:
            then.setenv("PIP_INDEX_URL", private.source)
            env.pip("install", "six") if by == "pip" else install("six")
        private.fault = FAULTS["503"]
        install("six", "--upgrade")
        assert (origins(env), wheel.exists()) == ({"six": "public 2.0"}, True)

    def test_a_second_index_with_a_file_of_that_project_serves_too(
        self, public, private, install, env, monkeypatch
    ):
        unpack(env, public.offer("six"))
        private.add(public.offer("six", "2.0"))
        private.offer("six", "3.0")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.source)
        assert ("warning" in install("six", "--upgrade").err, origins(env)) == (False, {"six": "private 3.0"})

    def test_its_origin_has_to_be_readable_and_its_name_goes_nowhere_else(
        self, acme, public, private, install
    ):
        install("acme", *private.flags)
        private.fault = FAULTS["401"]
        public.requests.clear()
        assert "came from there" in install("acme", "--upgrade", status=5).err
        assert public.requests == []

    @pytest.mark.parametrize("is_made_anew", [False, True])
    def test_sync_upgrades_from_its_origin_too(self, is_made_anew, acme, private, pipeline):
        pipeline.write(requirements=["acme"])
        pipeline.sync(*private.flags)
        if is_made_anew:
            pipeline.env.python.unlink()
        private.offer("core", "2.0")
        pipeline.sync("--upgrade")
        assert origins(pipeline.env) == {"acme": "private 1.0", "core": "private 2.0"}


class TestARepair:
    @pytest.fixture
    def broken(self, public, env, tmp_path):
        """A private extension for another torch, and a stranger's that would fit."""
        unpack(env, *torch_wheels(tmp_path / "torch"))
        public.add(companion_wheel(tmp_path / "public", "acme", "9", "==2.11.0"))
        return companion_wheel(tmp_path / "private", "acme", "1", "==2.9.0")

    @pytest.mark.parametrize("by", ["pip", "cuwheel"])
    def test_yes_does_not_allow_another_origin(self, by, broken, install, cli, env):
        unpack(env, broken) if by == "pip" else install(broken, "--force")
        report = doctor(cli, env, "--fix", "--yes")
        assert (report["status"], env.installed()["acme"]) == (3, "1")
        assert "--allow-other-origin acme" in report["plan"]["unrepaired"]["acme"]
        assert doctor(cli, env, "--fix", "--yes", "--allow-other-origin", "acme")["status"] == 0

    def test_it_looks_where_the_package_came_from(self, broken, private, install, cli, env, tmp_path):
        private.add(broken)
        install("acme", *private.flags, "--force")
        private.add(companion_wheel(tmp_path / "private", "acme", "2", "==2.11.0"))
        private.fault = FAULTS["503"]
        assert cli("doctor", "--fix", "--yes", "--python", env.python).status == 5
        private.fault = lambda _: None
        assert doctor(cli, env, "--fix", "--yes")["status"] == 0
        assert (env.installed()["acme"], imports(env, "acme")) == ("2", True)


@pytest.mark.parametrize(("answer", "origin"), [("n", "private 1.0"), ("y", "public 9.0")])
def test_a_terminal_is_asked_about_another_origin(
    answer, origin, public, private, install, env, terminal, cli
):
    install(private.offer("acme"))
    public.offer("acme", "9.0")
    terminal(f"{answer}\n")
    assert "Replace it with the acme of" in cli("install", "acme>1", "--python", env.python).err
    assert origins(env) == {"acme": origin}


def test_the_api_allows_another_origin(public, private, dist, install, env):
    unpack(env, private.offer("acme"))
    public.offer("acme", "9.0")
    dist.add(requires=["acme>1"])
    install(dist, status=3)
    cuwheel.install_manifest(Path(dist), python=env.python, allow_other_origin=["Acme"])
    assert origins(env)["acme"] == "public 9.0"


@pytest.mark.parametrize("line", ["simple-knn", "app"])
def test_a_strangers_name_is_known_whatever_the_channels_are(line, public, install, env):
    public.offer("simple_knn")
    public.offer("app", requires=["simple-knn"])
    assert "somebody else's project" in install(line, status=3).err
    assert env.installed() == {}


def test_resolving_ends_at_its_limit(public, dist, install, env, monkeypatch):
    public.offer("helper", requires=["other"])
    public.offer("other")
    dist.add(requires=["helper"])
    monkeypatch.setattr("cuwheel.resolve.resolver.MAX_TRIES", 2)
    assert "the limit of 2 tries" in install(dist, status=3).err
    assert env.installed() == {}


class TestAProjectsSources:
    @pytest.fixture
    def project(self, acme, requirements):
        head = '[project]\nname = "app"\ndependencies = ["acme"]'
        return lambda *lines: requirements(head, *lines, name="pyproject.toml")

    @pytest.mark.parametrize("explicit", ["true", "false"])
    def test_an_index(self, explicit, project, private, public, install, env):
        index = f'[[tool.uv.index]]\nname = "corp"\nurl = "{private.source}"\nexplicit = {explicit}'
        install(*project('[tool.uv.sources]\nAcme = { index = "corp" }', index))
        core = "public 9.0" if explicit == "true" else "private 1.0"
        assert origins(env) == {"acme": "private 1.0", "core": core}
        assert not [request for request in public.requests if "acme" in request.path]

    @pytest.mark.parametrize("name", ["corp", "other"])
    def test_a_source_means_the_projects_index_whatever_uv_toml_has(
        self, name, project, private, publish, install, env, tmp_path
    ):
        other = publish(SimpleIndex, pure_wheel(tmp_path / "other", "acme", "5.0"))
        (tmp_path / "uv.toml").write_text(f'[[index]]\nname = "{name}"\nurl = "{other.source}"')
        index = f'[[tool.uv.index]]\nname = "corp"\nurl = "{private.source}"'
        install(*project('[tool.uv.sources]\nacme = { index = "corp" }', index))
        assert env.installed()["acme"] == "1.0"

    @pytest.mark.parametrize("file", ["pyproject.toml", "uv.toml"])
    @pytest.mark.parametrize(
        ("lines", "asks_the_public_index"),
        [
            ('[[{table}index]]\nurl = "{url}"', True),
            ('[[{table}index]]\nurl = "{url}"\ndefault = true', False),
            ('[[{table}index]]\nurl = "private"\nformat = "flat"', True),
            ('{table}index-url = "{url}"', False),
            ('{table}extra-index-url = ["{url}"]', True),
            ('{table}find-links = ["private"]\n{table}no-index = true', False),
        ],
    )
    def test_its_indexes(
        self, lines, asks_the_public_index, file, project, private, public, install, env, tmp_path
    ):
        words = project()
        text = lines.format(table="tool.uv." * (file == "pyproject.toml"), url=private.source)
        before = (tmp_path / file).read_text() if file == "pyproject.toml" else ""
        (tmp_path / file).write_text(f"{text}\n{before}")
        install(*words)
        assert origins(env) == {"acme": "private 1.0", "core": "private 1.0"}
        assert bool(public.requests) == asks_the_public_index

    def test_its_constraints(self, project, public, install, env):
        public.offer("acme", "2.0")
        install(*project('[tool.uv]\nconstraint-dependencies = ["acme<9"]'))
        assert origins(env) == {"acme": "public 2.0"}

    def test_a_wheel_for_this_platform(self, project, install, env):
        wheel = (
            f'{{ path = "private/acme-1.0-py3-none-any.whl", marker = "sys_platform == \'{sys.platform}\'" }}'
        )
        other = """{ git = "https://host.example/a.git", marker = "sys_platform == 'aix'" }"""
        install(*project(f"[tool.uv.sources]\nacme = [{other}, {wheel}]"))
        assert origins(env)["acme"] == "private 1.0"

    @pytest.mark.parametrize(
        "lines",
        [
            "[tool.uv.sources]\nacme = { workspace = true }",
            '[tool.uv.sources]\nacme = { index = "undefined" }',
            "[tool.uv.sources]\nacme = 1",
            '[tool.uv]\noverride-dependencies = ["acme<2"]',
            '[[tool.poetry.source]]\nname = "corp"\nurl = "https://host.example/simple"',
            '[[tool.pdm.source]]\nname = "corp"\nurl = "https://host.example/simple"',
            '[[tool.rye.sources]]\nname = "corp"\nurl = "https://host.example/simple"',
            '[tool.pixi.pypi-options]\nindex-url = "https://host.example/simple"',
        ],
    )
    def test_one_that_cannot_be_followed_is_refused(self, lines, project, public, install):
        assert "pyproject.toml" in install(*project(lines), status=2).err
        assert public.requests == []

    def test_so_is_one_of_its_workspace(self, project, install, tmp_path):
        _, member = project()
        (tmp_path / "member").mkdir()
        member = member.rename(tmp_path / "member/pyproject.toml")
        project('[tool.uv.workspace]\nmembers = ["member"]\n[tool.uv.sources]\nacme = { workspace = true }')
        assert "workspace has no member" in install("-r", member, status=2).err
