"""Requirements files, given to cuwheel and to real pip. They install the same packages, or both refuse."""

import os
import random
import subprocess
import sys

import pytest

from cuwheel.core.files import sha256_of
from tests.support.environments import make_env
from tests.support.installed import unpack
from tests.support.origins import origins
from tests.support.server import Reply

NAMES = ("a", "b", "c", "d")
VERSIONS = ("1.0", "2.0", "3.0rc1")
SEEDS = int(os.environ.get("CUWHEEL_TEST_SEEDS", 16))


@pytest.fixture
def both(cli, env, tmp_path, monkeypatch):
    """`both(files)` gives what cuwheel and what pip leave after `-r main.txt`, or None for a refusal."""
    monkeypatch.chdir(tmp_path)

    def run(files, installed=()):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        theirs = make_env(tmp_path / "theirs")
        for each in (env, theirs):
            unpack(each, *installed)
        before = origins(env)
        done = cli("install", "-r", "main.txt", "--python", env.python)
        assert done.status == 0 or origins(env) == before
        argv = [
            sys.executable,
            "-m",
            "pip",
            "--python",
            theirs.python,
            "install",
            "--no-compile",
            "-r",
            "main.txt",
        ]
        pip = subprocess.run([*argv, "--disable-pip-version-check"], capture_output=True, text=True)
        print(files, done.err, pip.stderr, sep="\n")
        return origins(env) if done.status == 0 else None, origins(theirs) if pip.returncode == 0 else None

    return run


@pytest.fixture
def wheels(public):
    """`a` needs `b`."""
    return {
        f"{name}{version[0]}": public.offer(name, version, requires=["b"] * (name == "a"))
        for name in "abc"
        for version in VERSIONS
    }


A2, B1, B2 = {"a": "public 2.0"}, {"b": "public 1.0"}, {"b": "public 2.0"}
CASES = {
    "-c and then -r": ({"main.txt": "-c x.txt\n-r x.txt", "x.txt": "b<2"}, B1),
    "-r inside -c": ({"main.txt": "-c x.txt", "x.txt": "-r y.txt", "y.txt": "b"}, B2),
    "a constraint's hash": ({"main.txt": "b\n-c x.txt", "x.txt": "b==1.0 {b1_hash}"}, B1),
    "a constraint's wrong hash": ({"main.txt": "b==1.0\n-c x.txt", "x.txt": "b==1.0 {b2_hash}"}, None),
    "a dependency's wrong hash": (
        {"main.txt": "a==2.0 {a2_hash}\n-c x.txt", "x.txt": "b==1.0 {b2_hash}"},
        None,
    ),
    "--require-hashes": ({"main.txt": "--require-hashes\nb==1.0"}, None),
    "a dependency with no hash": ({"main.txt": "a==2.0 {a2_hash}"}, None),
    "two options on a line": ({"main.txt": "--prefer-binary --no-index\nb"}, None),
    "a constraint on a named wheel": ({"main.txt": "{b2}\n-c x.txt", "x.txt": "b<2"}, None),
    "a constraint that names a wheel": ({"main.txt": "a\n-c x.txt", "x.txt": "b @ {b1}\nc @ {c1}"}, A2 | B1),
    "constraints on what is not needed": (
        {
            "main.txt": "b\n-c x.txt",
            "x.txt": "a @ git+https://host.example/a.git\nc @ file:///c-1-py3-none-any.whl",
        },
        B2,
    ),
    "a constraint's missing wheel": (
        {"main.txt": "a\n-c x.txt", "x.txt": "b @ file:///b-1-py3-none-any.whl"},
        None,
    ),
    "a constraint's other wheel": ({"main.txt": "b @ {b1}\n-c x.txt", "x.txt": "b @ {b2}"}, None),
    "a constraint with extras": ({"main.txt": "b\n-c x.txt", "x.txt": "b[x]<2"}, None),
    "--pre": ({"main.txt": "--pre\na"}, {"a": "public 3.0rc1", "b": "public 3.0rc1"}),
    "a git line for others": ({"main.txt": "b\nc @ git+https://host.example/c.git ; os_name == 'x'"}, B2),
    "a sha512 beside a sha256": ({"main.txt": f"b==1.0 --hash=sha512:{'0' * 128} {{b1_hash}}"}, B1),
    "--no-binary": ({"main.txt": "--no-binary b\na"}, None),
    "--no-binary of another": ({"main.txt": "--no-binary :all: --only-binary b\nb"}, B2),
    "a file that includes itself": ({"main.txt": "b\n-r x.txt", "x.txt": "-r main.txt"}, None),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_line_is_obeyed(case, both, wheels):
    files, expected = CASES[case]
    values = {key: wheel.as_uri() for key, wheel in wheels.items()}
    values |= {f"{key}_hash": f"--hash=sha256:{sha256_of(wheel)}" for key, wheel in wheels.items()}
    assert both({name: text.format(**values) for name, text in files.items()}) == (expected, expected)


@pytest.mark.slow
@pytest.mark.parametrize("line", ["a", "b", "c"])
def test_a_constraint_changes_an_installed_package_only_if_it_is_needed(line, both, wheels):
    ours, pips = both(
        {"main.txt": f"{line}\n-c x.txt", "x.txt": "b<2"}, installed=[wheels["a2"], wheels["b2"]]
    )
    assert (ours, ours["b"]) == (pips, "public 2.0" if line == "c" else "public 1.0")


def test_a_constraint_binds_a_named_wheel_without_dependencies_too(install, wheels, tmp_path):
    (tmp_path / "c.txt").write_text("b<2")
    (tmp_path / "r.txt").write_text("-c c.txt")
    assert (
        "A constraint needs b<2" in install(wheels["b2"], "-r", tmp_path / "r.txt", "--no-deps", status=3).err
    )


def test_hashes_that_exclude_each_other_are_refused(install, wheels, tmp_path):
    """pip ignores the second line."""
    lines = (f"b==1.0 --hash=sha256:{sha256_of(wheels[key])}" for key in ("b1", "b2"))
    (tmp_path / "r.txt").write_text("\n".join(lines))
    install("-r", tmp_path / "r.txt", status=4)


class Generator:
    """Makes up two indexes, and nested files that use them."""

    def __init__(self, seed, public, private):
        self.random, self.public, self.private = random.Random(seed), public, private
        self.wheels = {}
        self.has_hashes = self.random.random() < 0.3
        for number, name in enumerate(NAMES):
            home = self.random.choice(["public", "public", "private", "copied", "namesakes"])
            for version in VERSIONS:
                self._publish(name, version, home, NAMES[number + 1 :])
        self.pins = {name: self.random.choice(VERSIONS[:2]) for name in NAMES}

    def _publish(self, name, version, home, later):
        requires = [other + self._specifier() for other in later if self.random.random() < 0.25]
        index = self.private if home in ("private", "namesakes") else self.public
        self.wheels[name, version] = wheel = index.offer(name, version, requires=requires)
        if home == "copied" and version == "1.0":
            self.private.add(wheel)
        if home == "namesakes" and version == "1.0":
            self.public.offer(name, "9.0")

    def _specifier(self):
        return self.random.choice(["", "", "", "", "<2", ">=1", ">=2", "==1.0", "!=1.0"])

    def requirement(self, name):
        choose, wheel = self.random.choice, self.wheels[name, self.pins[name]]
        marker = choose(["", "", "", "", " ; python_version >= '3'", " ; python_version < '3'"])
        if self.random.random() < 0.1:
            return f"{name} @ {wheel.as_uri()}#sha256={sha256_of(wheel)}{marker}"
        if not self.has_hashes:
            return name + self._specifier() + marker
        hashes = [sha256_of(wheel)] * 9 + ["0" * 64]
        more = choose(["", "", f" \\\n  --hash=sha256:{'1' * 64}", f" --hash sha512:{'2' * 128}"])
        return f"{name}=={self.pins[name]}{marker} --hash=sha256:{choose(hashes)}{more}"

    def options(self):
        extra = f"--extra-index-url {self.private.source}"
        lines = [[extra]] * 5 + [
            [f"--pre {extra}"],
            [f"{extra} --prefer-binary"],
            [extra, "--only-binary :all:"],
        ]
        lines += [[f"-i {self.private.source}"], [f"{extra} -i {self.public.source}"], [], ["--pre"]]
        lines += [[extra, f"--index-url={self.public.source}"]]
        return self.random.choice(lines) + ["--require-hashes"] * (self.random.random() < 0.05)

    def files(self):
        files = {name: [] for name in ("main.txt", "x.txt", "y.txt")}
        for name in self.random.sample(NAMES * (1 if self.has_hashes else 2), 4):
            self.random.choice(list(files.values())).append(self.requirement(name))
        for outer, inner in (("main.txt", "x.txt"), ("x.txt", "y.txt")):
            flags = self.random.choice([["-r"], ["-r"], ["-c"], ["--constraint"], ["-c", "-r"]])
            files[outer] += (f"{flag} {inner}" for flag in flags)
        for lines in files.values():
            self.random.shuffle(lines)
        self.random.choice(list(files.values())).extend(self.options())
        return {name: "\n".join(lines) for name, lines in files.items()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_files(seed, both, public, private):
    """By design, a name that the extra index lists hides its public namesake. So pip is not shown that."""
    files = Generator(seed, public, private).files()

    def hide_namesakes_from_pip(request):
        is_pip = request.headers["User-Agent"].startswith("pip/")
        uses_extra = any("--extra" in text and "--index-url" not in text for text in files.values())
        namesakes = {f"simple/{entry['name'][0]}/" for entry in public.listed if "9.0" in entry["name"]}
        return Reply(404) if is_pip and uses_extra and request.path in namesakes else None

    public.fault = hide_namesakes_from_pip
    ours, pips = both(files)
    assert ours == pips
