"""`install` of directories, git repositories and sdists that hold no CUDA code."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cuwheel.core.files import sha256_of
from tests.support.environments import make_env
from tests.support.programs import require
from tests.support.projects import below, make_project, make_sdist, project_files, value_in
from tests.support.repositories import commit, git
from tests.support.server import Reply, Server

pytestmark = pytest.mark.usefixtures("public")


@pytest.fixture
def repository(tmp_path):
    commit(tmp_path / "repo", project_files("fork", value="first"))
    git(tmp_path / "repo", "tag", "-a", "v1", "-m", "one")
    commit(
        tmp_path / "repo", project_files("fork", value="second") | below("in/side", project_files("inner"))
    )
    return tmp_path / "repo"


def files_with(text, *tops):
    return [path for top in tops for path in top.rglob("*") if path.is_file() and text in path.read_bytes()]


class TestADirectory:
    def test_it_brings_what_only_its_build_shows(self, install, env, public, tmp_path):
        for name in ("needed", "optional", "tool"):
            public.offer(name)
        requires = ["needed", "optional; extra == 'more'"]
        make_project(
            tmp_path / "a dir",
            "demo",
            requires=requires,
            extras=["more"],
            needs=["tool"],
            first="import tool",
        )
        install(f"{tmp_path / 'a dir'}[more]")
        assert set(env.installed()) == {"demo", "needed", "optional"}
        assert f"demo @ {(tmp_path / 'a dir').as_uri()}" in env.pip("freeze")

    def test_it_is_built_again_only_after_an_edit(self, install, env, built, tmp_path):
        project = make_project(tmp_path / "demo", "demo", value="old")
        install(project)
        assert "Nothing to do" in install(project).out
        assert built() == ["demo"]
        install(make_project(project, "demo", value="newer"))
        assert (value_in(env, "demo"), built()) == ("newer", ["demo"] * 2)

    @pytest.mark.parametrize(("flags", "builds"), [((), [1, 1, 2, 3]), (("-e",), [1, 1, 1, 2])])
    def test_a_version_from_git_follows_the_tags(self, flags, builds, install, public, built, tmp_path):
        public.offer("versioneer")
        commit(project := tmp_path / "demo", project_files("demo", needs=["versioneer"]))
        steps = [("tag", "v1"), ("status",), ("commit", "--allow-empty", "-m", "more"), ("tag", "v2")]
        for step, count in zip(steps, builds, strict=True):
            git(project, *step)
            install(*flags, project)
            assert len(built()) == count

    @pytest.mark.parametrize(("file", "builds"), [("version.py", 1), ("__init__.py", 2)])
    def test_a_build_may_add_a_file_but_an_edit_meanwhile_counts(
        self, file, builds, install, built, tmp_path
    ):
        project = make_project(
            tmp_path / "demo", "demo", first=f"open('demo/{file}', 'w').write('VALUE = 2')"
        )
        for _ in range(3):
            install(project)
        assert len(built()) == builds

    def test_an_editable_one_needs_no_command_after_an_edit(self, install, env, built, tmp_path):
        install("-e", project := make_project(tmp_path / "demo", "demo"))
        (project / "demo/__init__.py").write_text("VALUE = 'edited'")
        assert value_in(env, "demo") == "edited"
        install("-e", project)
        assert built() == ["demo"]

    def test_a_dry_run_runs_none_of_its_code(self, install, env, built, tmp_path):
        out = install(project := make_project(tmp_path / "demo", "demo"), "--dry-run").out
        assert (built(), env.installed()) == ([], {})
        assert f"Only a download or a build shows what these require: {project}" in out

    @pytest.mark.parametrize("flags", [[], ["-e"]])
    def test_a_build_requirement_comes_from_the_source_that_is_named(
        self, flags, install, public, built, tmp_path
    ):
        public.offer("lower", "2.0")
        lower = make_project(
            tmp_path / "lower", "lower", value="ours", toml="[project]\nname='lower'\nversion='1.0'"
        )
        for version in ("1.0", "1.1"):
            upper = make_project(
                tmp_path / "upper", "upper", version, needs=["lower"], first="from lower import VALUE"
            )
            install(upper, *flags, lower)
        assert built() == ["lower", "upper", "upper"]

    def test_one_that_imports_pkg_resources_gets_it(self, install, env, public, tmp_path):
        for version in ("81.0", "82.0"):
            public.offer("setuptools", version)
        (make_project(tmp_path / "demo", "demo") / "demo/more.py").write_text("import pkg_resources")
        install(tmp_path / "demo")
        assert env.installed() == {"demo": "1.0", "setuptools": "81.0"}

    def test_a_build_gets_its_variables(self, install, tmp_path):
        project = make_project(tmp_path / "demo", "demo", first="os.environ['DEMO_MODE']")
        assert "KeyError" in install(project, status=6).err
        install(project, "--build-env", "DEMO_MODE=1")

    def test_a_build_that_fails_leaves_the_environment_and_keeps_the_others(
        self, install, env, public, built, tmp_path
    ):
        public.offer("plain")
        good = make_project(tmp_path / "a", "good")
        bad = make_project(tmp_path / "b", "bad", first="raise OSError('no luck')")
        before = env.snapshot()
        error = install("plain", good, bad, status=6).err
        assert ("OSError: no luck" in error, "Traceback" in error, "_in_process" in error) == (
            True,
            False,
            False,
        )
        assert env.snapshot() == before
        install("plain", good, make_project(bad, "bad"))
        assert sorted(built()) == ["bad", "bad", "good"]

    @pytest.mark.skipif(os.name == "nt", reason="It sends signals.")
    @pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
    def test_so_does_one_that_is_ended(self, name, install, env, built, cache, tmp_path):
        (hold := tmp_path / "hold").touch()
        wait = f"import time\nwhile os.path.exists({str(hold)!r}): time.sleep(0.05)"
        project, before = make_project(tmp_path / "demo", "demo", first=wait), env.snapshot()
        command = [sys.executable, "-m", "cuwheel", "install", project, "--python", env.python]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            while not built() and child.poll() is None:
                time.sleep(0.05)
            child.send_signal(getattr(signal, name))
            child.wait()
            hold.unlink()
            assert "Traceback" not in child.stderr.read()
        assert child.returncode != 0
        assert env.snapshot() == before
        install(project)
        assert set(env.installed()) == {"demo"}
        assert not list(filter(Path.is_dir, (cache / "build/work").iterdir()))

    def test_an_empty_submodule_is_named_with_its_cure(self, install, env, repository, tmp_path):
        commit(tmp_path / "outer", {"README": ""})
        git(tmp_path / "outer", "submodule", "add", repository, "third/fork")
        git(tmp_path / "outer", "commit", "-m", "more")
        git(tmp_path, "clone", "outer", "clone")
        error = install(tmp_path / "clone/third/fork", status=2).err
        assert "submodule update --init --recursive" in error
        git(tmp_path / "clone", "submodule", "update", "--init", "--recursive")
        install(tmp_path / "clone/third/fork")
        assert value_in(env, "fork") == "second"


class TestGit:
    @pytest.mark.parametrize("revision", ["", "@v1", "@{full}", "@{short}"])
    def test_a_revision_is_the_one_that_pip_takes(self, revision, install, env, repository, tmp_path):
        full = git(repository, "rev-parse", "HEAD~")
        url = f"git+{repository.as_uri()}{revision.format(full=full, short=full[:9])}"
        install(url)
        (other := make_env(tmp_path / "other")).pip("install", url)
        assert value_in(env, "fork") == value_in(other, "fork") == ("first" if revision else "second")
        assert env.pip("freeze") == other.pip("freeze")

    def test_a_subdirectory_and_a_submodule(self, install, env, repository, tmp_path):
        commit(tmp_path / "outer", {"README": ""})
        git(tmp_path / "outer", "submodule", "add", repository, "third")
        git(tmp_path / "outer", "commit", "-m", "more")
        install(f"git+{(tmp_path / 'outer').as_uri()}#egg=wrong&subdirectory=third/in/side")
        assert set(env.installed()) == {"inner"}

    def test_what_is_not_there_is_named(self, install, repository):
        url = f"git+{repository.as_uri()}"
        assert "no branch, tag or commit v9" in install(f"{url}@v9", status=2).err
        assert "no pyproject.toml or setup.py in in" in install(f"{url}#subdirectory=in", status=2).err
        assert "is that of fork" in install(f"other @ {url}", status=2).err

    def test_a_fork_is_never_replaced_by_a_wheel_of_its_name(self, install, env, public, repository):
        public.offer("fork", "2.0")
        public.offer("user", requires=["fork"])
        public.offer("eager", requires=["fork>=2"])
        install("user", "fork", f"git+{repository.as_uri()}")
        install("user", "--upgrade")
        install("fork", "--upgrade")
        install("eager", status=3)
        assert (value_in(env, "fork"), env.installed()["fork"]) == ("second", "1.0")

    def test_a_new_tag_on_a_cached_commit_is_seen(self, install, env, public, tmp_path):
        public.offer("versioneer")
        describe = "pathlib.Path('demo/__init__.py').write_text(f'VALUE = {os.popen(\"git tag\").read()!r}')"
        commit(repository := tmp_path / "demo", project_files("demo", needs=["versioneer"], first=describe))
        install(f"git+{repository.as_uri()}")
        git(repository, "tag", "v2")
        install(f"git+{repository.as_uri()}@v2")
        assert value_in(env, "demo") == "v2"

    def test_a_source_may_require_another_by_its_url(self, install, env, public, repository, tmp_path):
        public.offer("fork", "2.0")
        install(make_project(tmp_path / "app", "app", requires=[f"fork @ git+{repository.as_uri()}@v1"]))
        assert value_in(env, "fork") == "first"

    def test_a_colleague_gets_the_frozen_commit(self, install, cli, env, repository, tmp_path):
        install(f"git+{repository.as_uri()}")
        (tmp_path / "frozen.yaml").write_text(cli("freeze", "--python", env.python).out)
        commit(repository, project_files("fork", value="third"))
        other = make_env(tmp_path / "other")
        assert cli("install", tmp_path / "frozen.yaml", "--python", other.python).status == 0
        assert value_in(other, "fork") == "second"

    def test_an_install_repairs_from_the_recorded_commit(self, install, env, public, repository):
        public.offer("fork")
        install(f"git+{repository.as_uri()}")
        commit(repository, project_files("fork", value="third"))
        (env.site / "fork/__init__.py").unlink()
        install("fork")
        assert value_in(env, "fork") == "second"

    @pytest.mark.parametrize("user", ["me:s3cret", "s3cret"])
    def test_a_private_one_says_so_and_shows_no_password(self, user, install, monkeypatch):
        require("git")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        with Server() as server:
            server.intercept = lambda _: Reply(401, headers={"WWW-Authenticate": 'Basic realm="x"'})
            done = install(f"git+{server.url.replace('://', f'://{user}@')}/private.git", status=5)
        assert "For a private one" in done.err
        assert "s3cret" not in done.out + done.err

    def test_a_password_is_used_and_stored_nowhere(self, install, cli, env, cache, repository, tmp_path):
        git(tmp_path, "clone", "--bare", repository, "served/a.git")
        git(tmp_path / "served/a.git", "update-server-info")
        ask = Reply(401, headers={"WWW-Authenticate": 'Basic realm="x"'})
        with Server(tmp_path / "served") as server:
            server.intercept = lambda request: None if request.headers.get("Authorization") else ask
            done = install(f"git+{server.url.replace('://', '://me:s3cret@')}/a.git@v1")
        assert value_in(env, "fork") == "first"
        assert "s3cret" not in done.out + done.err + cli("freeze", "--python", env.python).out
        assert not files_with(b"s3cret", cache, env.site)


class TestAnSdist:
    def test_its_password_is_stored_nowhere(self, install, cli, env, cache, tmp_path):
        sdist = make_sdist(tmp_path / "files", "demo")
        with Server(sdist.parent) as server:
            done = install(f"{server.url.replace('://', '://me:s3cret@')}/{sdist.name}")
        frozen = cli("freeze", "--python", env.python).out
        assert not files_with(b"s3cret", cache, env.site)
        assert "s3cret" not in done.out + done.err + frozen
        assert sha256_of(sdist) in frozen

    def test_a_wrong_hash_stops_it_before_its_code_runs(self, install, built, tmp_path):
        sdist = make_sdist(tmp_path, "demo")
        install(f"{sdist.as_uri()}#sha256={'0' * 64}", status=4)
        (tmp_path / "r.txt").write_text(f"demo @ {sdist.as_uri()} --hash=sha256:{'0' * 64}")
        install("-r", tmp_path / "r.txt", status=4)
        assert built() == []

    def test_a_dependency_that_has_only_one_is_built_unasked(self, install, env, public, built, tmp_path):
        public.offer("app", requires=["plain==1.0"])
        public.add(make_sdist(tmp_path, "plain"))
        install("app", "--only-binary", ":all:", status=3)
        assert built() == []
        report = json.loads(install("app", "--json").out.splitlines()[-1])
        assert {each["name"]: each.get("source") for each in report["packages"]} == {
            "app": None,
            "plain": "plain==1.0",
        }
        assert set(env.installed()) == {"app", "plain"}

    def test_no_binary_takes_it_over_a_wheel(self, install, env, public, tmp_path):
        public.offer("plain")
        public.add(make_sdist(tmp_path, "plain", value="built"))
        install("plain", "--no-binary", "plain")
        assert value_in(env, "plain") == "built"
