from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel_builder.compile.shards import Shard
from cuwheel_builder.launcher.command import parse, render
from cuwheel_builder.launcher.config import LauncherConfig
from cuwheel_builder.launcher.rewrite import Paths, compile_flags, link_arguments

ROOT = Path("/nowhere/root")
ALIASES = {"/nowhere/venv": "env", "/nowhere/venv/lib/site-packages": "site", "/usr/local/cuda": "cuda"}
PLAN = LauncherConfig({}, ALIASES, ["OURS"], ["hopper/*"], seeded=False, ccache="")


def compiled(tool, line, name="a.cu", cwd=ROOT / "src"):
    words = compile_flags(tool, parse(tool, line.split(), cwd), name, PLAN, Paths(PLAN, ROOT, cwd))
    return " ".join(render(tool, words)).partition(" -Xcudafe=")[0]


def linked(tool, line):
    return " ".join(render(tool, link_arguments(tool, parse(tool, line.split(), ROOT), PLAN)))


@pytest.mark.parametrize(
    "archs",
    [
        "",
        "-arch=native",
        "-arch sm_80",
        "--gpu-architecture=compute_80 --gpu-code=sm_80",
        "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a",
        "--generate-code=arch=compute_80,code=[compute_80,sm_80]",
    ],
)
def test_every_spelling_of_an_architecture_is_replaced(archs):
    assert compiled("nvcc", f"-O3 {archs} -c a.cu -o a.o") == "-O3 OURS"


def test_units_for_one_architecture_keep_it():
    assert (
        compiled("nvcc", "-gencode=arch=compute_90a,code=sm_90a") == "-gencode arch=compute_90a,code=sm_90a"
    )
    assert compiled("nvcc", "-arch=sm_90", name="hopper/a.cu") == "-arch sm_90"


@pytest.mark.parametrize(
    ("tool", "line", "expected"),
    [
        ("g++", "-I/nowhere/venv/lib/site-packages/torch/include", "-Isite/torch/include"),
        ("g++", "-I include -isystem/nowhere/venv/include", "-Isrc/include -isystem env/include"),
        (
            "g++",
            "-I../src/./a -I/usr/local/cuda/include -I/nowhere/venv2",
            "-Isrc/a -Icuda/include -I/nowhere/venv2",
        ),
        ("g++", "-DDATA=/nowhere/root/src/data -include cstdint", "-DDATA=src/data -include cstdint"),
        ("g++", "-MMD -MF a.d -MT a.o -g -march=native -march=x86-64-v2 -oa.o", "-march=x86-64-v2"),
        ("nvcc", "-isystem=/nowhere/root/src --include-path inc", "-isystem src -Isrc/inc OURS"),
        ("nvcc", "--threads 4 -t4 --threads=2 -lineinfo -G -ccbin /usr/bin/gcc", "OURS"),
        ("nvcc", "--generate-dependencies-with-compile --dependency-output a.d", "OURS"),
        (
            "nvcc",
            "--compiler-options -g -Xptxas -G -maxrregcount 64",
            "-Xcompiler -g -Xptxas -G -maxrregcount 64 OURS",
        ),
        ("nvcc", "-shared -lm -Llib b.o -x cu a.cpp", "-x cu OURS"),
        ("cl", "/showIncludes /MD /Zi /FS /Iinc /Tpa.cpp /Foa.obj /c", "-MD -Isrc/inc -TP"),
    ],
)
def test_flags_say_nothing_of_this_directory_or_machine(tool, line, expected):
    assert compiled(tool, line) == expected


def test_response_files_are_read(tmp_path):
    (tmp_path / "a.rsp").write_text('-DTEXT="a b" @b.rsp')
    (tmp_path / "b.rsp").write_text("-DMORE", "utf-16")
    assert render("nvcc", parse("nvcc", ["--options-file", "a.rsp"], tmp_path)) == ["-DTEXT=a b", "-DMORE"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-shared b.o -lm a.o z.a -o c.so", "-shared a.o -lm b.o z.a -o c.so"),
        ("-Wl,-rpath,/build -Wl,-rpath=/b,--as-needed -Wl,-R/c", "-Wl,--as-needed"),
        ("-Wl,-rpath -Wl,/build -Xlinker -rpath -Xlinker /b -Xlinker=x", "-Xlinker=x"),
        ("-Wl,-rpath,$ORIGIN/lib -Wl,-rpath-link,/b", "-Wl,-rpath,$ORIGIN/lib -Wl,-rpath-link,/b"),
        ("-Xlinker -rpath -Xlinker $ORIGIN", "-Xlinker -rpath -Xlinker $ORIGIN"),
    ],
)
def test_a_link_has_sorted_objects_and_no_absolute_rpath(line, expected):
    assert linked("g++", line) == expected


WORDS = "-O3 -I inc -Iinc -DA=1 -o a.o a.cu -c -x cu -lm -std=c++17 -gencode arch=x -t 4 -Xcompiler=-fPIC"


@given(st.sampled_from(["nvcc", "gcc"]), st.lists(st.sampled_from(WORDS.split())))
def test_reading_what_was_written_gives_the_same_words(tool, arguments):
    words = parse(tool, [*arguments, "last"], ROOT)
    assert parse(tool, render(tool, words), ROOT) == words


@given(st.lists(st.text("abc", max_size=2)), st.integers(1, 5))
def test_shards_divide_the_units_evenly(names, count):
    shares = [Shard(number, count).share(names) for number in range(1, count + 1)]
    assert sorted(name for share in shares for name in share) == sorted(names)
    sizes = [len(set(share)) for share in shares]
    assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize(
    ("tool", "given", "expected"),
    [
        ("g++", "-std=c++17 -O2", "-std=c++20 -O2"),
        ("g++", "-std=gnu++1z", "-std=gnu++20"),
        ("g++", "-std=c++2b", "-std=c++2b"),
        ("g++", "-O2", "-O2 -std=c++20"),
        ("nvcc", "--std=c++14", "--std=c++20 OURS"),
        ("nvcc", "-std c++17", "-std c++20 OURS"),
        ("cl", "/std:c++17", "-std:c++20"),
        ("cl", "/std:c++latest", "-std:c++latest"),
    ],
)
def test_the_standard_is_raised_to_torchs(tool, given, expected):
    config = replace(PLAN, cxx_standard=20)
    flags = compile_flags(tool, parse(tool, given.split(), ROOT), "a.cpp", config, Paths(config, ROOT, ROOT))
    assert " ".join(render(tool, flags)).partition(" -Xcudafe=")[0] == expected
    assert compile_flags("gcc", [], "a.c", config, Paths(config, ROOT, ROOT)) == []


def test_the_hosts_directories_are_not_searched():
    assert (
        compiled("g++", "-I/usr/include -isystem /usr/local/include -I/usr/local/cuda/include")
        == "-Icuda/include"
    )
    assert linked("g++", "-L/usr/lib/x86_64-linux-gnu -L/usr/lib64/ -Lmine -lz") == "-Lmine -lz"


@pytest.mark.parametrize("runtime", ["MD", "MT", "MTd"])
def test_cl_keeps_its_choice_of_c_runtime(runtime):
    assert compiled("cl", f"/{runtime} /O2 /showIncludes -c a.cpp /Foa.obj", "a.cpp") == f"-{runtime} -O2"
