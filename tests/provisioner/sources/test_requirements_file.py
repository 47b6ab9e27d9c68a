import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.core.errors import CuwheelError, InputError
from cuwheel.sources.requirement import parse_requirement
from cuwheel.sources.requirements_file import MAX_LINES, MAX_NESTING, Requirements
from cuwheel.variants.markers import marker_environment
from tests.support.pipelines import pure_wheel
from tests.support.savings import SAVINGS

HASH = "ab" * 32
WHEEL = "demo-1.0%2Bcu128-py3-none-any.whl"
TEXT = f"""\
--extra-index-url https://host.example/simple  # a comment
-f=https://host.example/page.html
--pre
Flash-Attn[fast] >= 2.7 ; sys_platform == "linux"
triton-windows ; sys_platform == "win32"
ruamel.yaml
gsplat==1.5.3 --hash=sha256:{HASH}
demo[all] @ https://host.example/{WHEEL}#sha256={HASH}
https://host.example/{WHEEL}?download=true ; python_version < "3.12"
"""


def read(path):
    found = Requirements(marker_environment("3.12", "linux_x86_64"))
    found.add_file(path)
    return found


def requested(found):
    return [
        (each.name, str(each.requirement.specifier), each.wheel, set(each.hashes)) for each in found.requested
    ]


@pytest.mark.parametrize("saving", SAVINGS)
def test_it_reads_the_same_however_it_was_saved(saving, tmp_path):
    (tmp_path / "r.txt").write_bytes(SAVINGS[saving](TEXT))
    found = read(tmp_path / "r.txt")
    assert (found.extra_indexes, found.find_links) == (
        ["https://host.example/simple"],
        ["https://host.example/page.html"],
    )
    assert requested(found) == [
        ("flash_attn", ">=2.7", None, set()),
        ("ruamel_yaml", "", None, set()),
        ("gsplat", "==1.5.3", None, {HASH}),
        ("demo", "", f"https://host.example/{WHEEL}#sha256={HASH}", set()),
    ]


def test_continued_lines_includes_constraints_and_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_HOST", "host.example")
    wheel = pure_wheel(tmp_path / "sub dir")
    (tmp_path / "r.txt").write_text('-r "sub dir/more.txt"\n-c c.txt\n-i https://${MY_HOST}/\n')
    (tmp_path / "sub dir/more.txt").write_text(f"a==1 \\\n    --hash=sha256:{HASH}\n./{wheel.name}\n")
    (tmp_path / "c.txt").write_text("b<2")
    found = read(tmp_path / "r.txt")
    assert requested(found) == [("a", "==1", None, {HASH}), ("demo", "", str(wheel), set())]
    assert ([str(each.requirement) for each in found.constraints], found.index_url) == (
        ["b<2"],
        "https://host.example/",
    )


def test_pyproject(tmp_path):
    path = tmp_path / "pyproject.toml"
    path.write_text('[project]\ndependencies = ["natten>=0.21"]\n', "utf-8-sig")
    assert requested(read(path)) == [("natten", ">=0.21", None, set())]
    for text, cause in {"[tool.poetry]": "no list of requirements", "[project": "not valid TOML"}.items():
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read(path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hg+https://host.example/a", "only git repositories"),
        ("a @ git+host.example:a.git", "not a git URL"),
        ("git+https://host.example/a.git@--upload-pack=x", "is not a branch"),
        ("git+https://host.example/a.git#subdirectory=../b", ""),
        ("-e a-1.0.tar.gz", "cannot be editable"),
        ("http://[", "Invalid IPv6 URL"),
        ("a = 1", "not a valid requirement"),
        ("a --hash=md5:12", "A hash is not like"),
        ("--no-build-isolation", "does not know the option"),
        ("-r https://host.example/r.txt", "cannot be included"),
        (f"other @ https://host.example/{WHEEL}", "is one of demo"),
        ("-f 'open", "No closing quotation"),
        (f"a --hash=sha512:{HASH * 2}", "checks only SHA-256"),
        (f"--hash=sha256:{HASH}", "belongs to no requirement"),
        ("a --index-url https://host.example/", "no effect after a requirement"),
        ("-r a.txt -c b.txt", "obeys only one"),
        ("-f a -f b", "obeys only one"),
        ("-i https://host.example/ numpy", "is no option"),
        ("--index-url", "expected at least one argument"),
        ("-r r.txt", "includes itself"),
        ("-f--", "is not a directory"),
        ("-i http://[", "Invalid IPv6 URL"),
    ],
)
def test_a_line_that_cannot_be_installed_is_named(line, cause, tmp_path):
    (tmp_path / "r.txt").write_text(f"numpy\n\n{line}\n")
    with pytest.raises(InputError, match=f"r.txt:3: .*{cause}"):
        read(tmp_path / "r.txt")


def test_the_limit_on_nesting(tmp_path):
    for level in range(2000):
        (tmp_path / f"{level}.txt").write_text(f"-r {level + 1}.txt\n" * 2)
    with pytest.raises(InputError, match=f"{MAX_NESTING - 1}.txt:1: .*limit of 32 levels"):
        read(tmp_path / "0.txt")


def test_options_as_people_write_them(tmp_path):
    lines = [
        "--extra-index https://a.example/ --pre -i https://b.example/",
        r"-f C:\my wheels",
        "-fhttps://c.example/",
    ]
    (tmp_path / "r.txt").write_text("\n".join(lines))
    found = read(tmp_path / "r.txt")
    assert (found.index_url, found.extra_indexes) == ("https://b.example/", ["https://a.example/"])
    assert (found.find_links, found.switches) == ([r"C:\my wheels", "https://c.example/"], {"--pre"})


def test_the_limit_on_lines(tmp_path):
    (tmp_path / "r.txt").write_text("--pre\n" * (MAX_LINES + 1))
    with pytest.raises(InputError, match="limit of 10,000 lines"):
        read(tmp_path / "r.txt")


@given(
    st.lists(st.sampled_from([*"a/\\.@;[]=<~ #", "1", "https://", ".whl", WHEEL, "os_name", "'"]), max_size=7)
)
def test_whatever_is_taken_for_a_name_holds_no_path(pieces):
    try:
        wanted = parse_requirement(text := "".join(pieces))
    except (ValueError, CuwheelError):
        return
    assert wanted.wheel or wanted.project or not set(text.partition(";")[0]) & set("/\\")


WORDS = [
    "a",
    "==1",
    ";",
    "os_name",
    "==",
    "'x'",
    "'",
    "\\",
    "#",
    "@",
    "https://h/",
    "http://[",
    "--",
    "-",
    "=",
]
WORDS += [
    "-i",
    "-f",
    "-e",
    "--pre",
    "--hash",
    f"sha256:{HASH}",
    "--no-binary",
    ":all:",
    "--extra-index-url",
    "\n",
]


@given(st.lists(st.sampled_from([*WORDS, " ", " ", " "]), max_size=9), st.booleans())
def test_any_text_is_read_or_refused_with_its_line(words, constraints):
    try:
        Requirements().add_text("".join(words), "r.txt", None, constraints=constraints)
    except InputError as error:
        message = error.message
    else:
        return
    assert re.match(r"r\.txt:\d+: ", message)
