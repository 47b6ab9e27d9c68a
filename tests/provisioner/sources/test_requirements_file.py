import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel.errors import CuwheelError, InputError
from cuwheel.progress import null_listener
from cuwheel.sources.requirements_file import MAX_LINES, Requirements, parse_requirement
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
    found = Requirements()
    found.add_file(path)
    return found


def requested(found):
    applying, _ = found.applying_to(marker_environment("3.12", "linux_x86_64"), null_listener)
    return [(each.name, str(each.requirement.specifier), each.wheel, set(each.hashes)) for each in applying]


@pytest.mark.parametrize("saving", SAVINGS)
def test_it_reads_the_same_however_it_was_saved(saving, tmp_path):
    (tmp_path / "r.txt").write_bytes(SAVINGS[saving](TEXT))
    found = read(tmp_path / "r.txt")
    assert (found.indexes, found.find_links) == (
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
    (tmp_path / "sub dir/more.txt").write_text(
        f"-r ../r.txt\na==1 \\\n    --hash=sha256:{HASH}\n./{wheel.name}\n"
    )
    (tmp_path / "c.txt").write_text("b<2")
    found = read(tmp_path / "r.txt")
    assert requested(found) == [("a", "==1", None, {HASH}), ("demo", "", str(wheel), set())]
    assert (list(map(str, found.constraints)), found.indexes) == (["b<2"], ["https://host.example/"])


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
        ("git+https://host.example/a.git", "is not a wheel"),
        ("a @ git+https://host.example/a.git", "is not a wheel"),
        ("a-1.0.tar.gz", "is not a wheel"),
        ("-e .", "is not a wheel"),
        ("./submodules/simple-knn", "looks like a path"),
        ("a = 1", "not a valid requirement"),
        ("a --hash=md5:12", "A hash is not like"),
        ("--no-build-isolation", "does not know the option"),
        ("-r https://host.example/r.txt", "cannot be included"),
        (f"other @ https://host.example/{WHEEL}", "is one of demo"),
        ("-f 'open", "No closing quotation"),
    ],
)
def test_a_line_that_cannot_be_installed_is_named(line, cause, tmp_path):
    (tmp_path / "r.txt").write_text(f"numpy\n\n{line}\n")
    with pytest.raises(InputError, match=f"r.txt:3: .*{cause}"):
        read(tmp_path / "r.txt")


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
    assert wanted.wheel or not set(text.partition(";")[0]) & set("/\\")
