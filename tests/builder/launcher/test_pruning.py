"""Pruning must not change what a unit means. A made-up torch has each way in which it silently could."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuwheel_builder.launcher.command import Argument, render
from cuwheel_builder.launcher.pruning.declarations import UnbalancedError, declarations
from cuwheel_builder.launcher.pruning.stubs import TORCH, with_stubs
from cuwheel_builder.launcher.pruning.text import read_text
from tests.support.programs import require
from tests.support.recipes import write_files

# Each header but the last turns one answer from 1 to 2, and no unit that is to get that answer names it.
HEADERS = {
    "c10/Tensor.h": """
        namespace at {
        struct Index;
        struct Tensor {
            int pick(long) const { return 1; }
            int pick(const Index &) const { return 2; }
            template <class T> static int tail(T);
        };
        template <class T> struct Traits { static const int value = 1; };
        template <class T> int describe(T) { return 1; }
        template <class T> int operator+(const T &, int) { return 1; }
        template <class T> int operator-(const T &, int) { return 1; }
        inline int zeros() { return 1; }
        }
        #include <c10/Tensor_inl.h>
    """,
    "c10/Tensor_inl.h": "namespace at { template <class T> int Tensor::tail(T) { return 2; } }",
    "c10/Index.h": "namespace at { struct Index { Index(int, int); Index(void *) {} }; }",
    "ATen/Operators.h": """
        #include <c10/Tensor.h>
        namespace at { inline int operator+(const Tensor &self, int n) { return 2; } }
    """,
    "ATen/ByMacro.h": """
        #include <c10/Tensor.h>
        namespace at {
        #define AT_DEFINE(op) inline int operator op(const Tensor &, int) { return 2; }
        AT_DEFINE(-)
        #undef AT_DEFINE
        }
    """,
    "ATen/Traits.h": """
        #include <c10/Tensor.h>
        namespace at { template <> struct Traits<Tensor> { static const int value = 2; }; }
    """,
    "ATen/Describe.h": """
        #include <c10/Tensor.h>
        namespace at { inline int describe(const Tensor &) { return 2; } }
    """,
    "ATen/Config.h": "#define AT_HAS_FEATURE 1",
    "ATen/Tested.h": "#ifdef AT_HAS_FEATURE\nconst int tested = 2;\n#else\nconst int tested = 1;\n#endif",
    "ATen/Used.h": "const int used = AT_HAS_FEATURE + 1;",
    "ATen/First.h": "namespace a { inline int cut(long) { return 1; } }\nusing a::cut;",
    "ATen/Second.h": "namespace b { inline int cut(int) { return 2; } }\nusing b::cut;",
    "ATen/System.h": "#if 1\n#include <climits>\n#endif",
    "ATen/Math.h": """
        #include <c10/Tensor.h>
        namespace std { inline int log(const at::Tensor &) { return 2; } }
    """,
    "torch/factories.h": "namespace torch { inline int zeros() { return 2; } }",
    "torch/types.h": "#include <c10/Tensor.h>\nnamespace torch { using namespace at; }",
    "pybind11/cast.h": """
        namespace pybind11 {
        template <class T> struct type_caster { static const int value = 1; }; }
    """,
    "torch/casters.h": """
        #include <pybind11/cast.h>
        namespace pybind11 { template <> struct type_caster<float> { static const int value = 2; }; }
    """,
    "torch/nn.h": """
        #include <c10/Tensor.h>
        namespace torch::nn { struct Module {}; int zeros(); int operator+(Module, at::Tensor); }
    """,
}
ANSWERS = [
    "at::Tensor() + 0",
    "at::Tensor() - 0",
    "at::Traits<at::Tensor>::value",
    "describe(at::Tensor())",
    "at::Tensor::tail(0)",
    "at::Tensor().pick({nullptr})",
    "torch::zeros()",
    "MAKE(zeros)",
    "tested",
    "used",
    "cut(0)",
    "std::log(at::Tensor())",
    "pybind11::type_caster<float>::value",
    "1\n#ifdef AT_HAS_FEATURE\n+ 1\n#endif\n",
    "1\n#ifdef INT_MAX\n+ 1\n#endif\n",
]
FLAGS = [Argument("-I", "src"), Argument("-isystem", TORCH)]


@pytest.fixture
def root(tmp_path):
    umbrella = "".join(f"#include <{name}>\n" for name in HEADERS if not name.endswith("_inl.h"))
    files = {
        name: f"#pragma once\n{text}\n" for name, text in (HEADERS | {"torch/extension.h": umbrella}).items()
    }
    write_files(tmp_path / TORCH, files)
    return tmp_path


def pruned(root, unit):
    write_files(root, {"src/unit.cpp": unit})
    return with_stubs(root, "src/unit.cpp", FLAGS, root / "store")


def run(root, flags):
    """The program's exit status, and the headers that were read for it."""
    subprocess.run(
        [require("g++"), "-std=c++17", "-MD", "-MF", "a.d", *render("g++", flags), "src/unit.cpp"],
        cwd=root,
        check=True,
    )
    return subprocess.run([root / "a.out"]).returncode, (root / "a.d").read_text()


@pytest.mark.parametrize("answer", ANSWERS)
def test_the_answer_is_that_of_the_full_headers(root, answer):
    macro = "#define MAKE(name) torch::name()\n" * ("MAKE" in answer)
    write_files(
        root,
        {"src/own.h": f"#include <torch/extension.h>\n{macro}inline int answer() {{ return {answer}; }}"},
    )
    status, read = run(root, pruned(root, '#include "own.h"\nint main() { return answer(); }'))
    assert status == 2
    assert f"{TORCH}/torch/nn.h" not in read


def test_what_is_named_stays_and_an_edited_header_is_read_again(root):
    unit = "#include <torch/extension.h>\nint main() { return sizeof(torch::nn::Module) + %s; }"
    status, read = run(root, pruned(root, unit % "0"))
    assert (status, f"{TORCH}/torch/nn.h" in read, f"{TORCH}/pybind11" in read) == (1, True, False)
    write_files(root / TORCH, {"ATen/Config.h": "namespace at { const int added = 4; }"})
    assert run(root, pruned(root, unit % "at::added"))[0] == 5


@pytest.mark.parametrize("unit", ["int main() {}", "#define NAME <torch/extension.h>\n#include NAME"])
def test_a_unit_without_torch_or_with_a_hidden_include_is_left_alone(root, unit):
    assert pruned(root, unit) is None


def test_a_unit_with_a_header_in_utf_16_is_left_alone(root):
    write_files(root, {"src/wide.h": ""})
    (root / "src/wide.h").write_text("int a = torch::zeros();", "utf-16")
    assert pruned(root, '#include <torch/extension.h>\n#include "wide.h"') is None


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_file_as_an_editor_saves_it_gives_the_same_stubs(root, ending):
    unit = "#include <torch/extension.h>\n#define A \\\n torch::zeros() /* torch::nn::Module */\nint a = A;\n"
    expected = pruned(root, unit)
    (root / "src/unit.cpp").write_bytes(
        b"\xef\xbb\xbf" + unit.replace("\n", ending).encode() + b"// \xe9\r\n"
    )
    assert with_stubs(root, "src/unit.cpp", FLAGS, root / "store") == expected


PIECES = [*"{};()<>=,#\"'\n", "::", "/*", "*/", "//", "a", "A_B"]
PIECES += ["namespace", "template", "struct", "using", "operator", "enum", "define", "typedef"]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_read_or_found_unbalanced(tmp_path_factory, pieces):
    (file := tmp_path_factory.getbasetemp() / "any.h").write_text(" ".join(pieces))
    code = read_text(file).code
    try:
        assert all(found.name in code for found in declarations(code))
    except UnbalancedError:
        assert "{" in code or "}" in code
