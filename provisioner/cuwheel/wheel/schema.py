"""The facts as a manifest keeps them: everything but the imported symbols.

`FACTS.dump(facts)` writes them, and `facts_from_name(file, contents)` makes WheelFacts of what it reads.
"""

from cuwheel.documents.schema import Key, ListOf, Scalar, Struct
from cuwheel.documents.validators import (
    ARCH,
    COUNT,
    CUDA,
    DOTTED,
    FLAG,
    PYTHON,
    SHA256,
    TEXT,
    VERSION,
    one_of,
)
from cuwheel.wheel.facts import BuildRecord, Contents, Fatbins, Library
from cuwheel.wheel.label import Label

_MAJOR = Scalar(lambda text: DOTTED.parse(text).partition(".")[0])

LABEL = Struct(
    Label,
    {
        "cuda": Key(DOTTED, "The CUDA version, or major version, that the wheel claims."),
        "torch": Key(VERSION, "The torch that it claims."),
        "torch_or_later": Key(FLAG, "Whether it claims every later torch too."),
        "cxx11abi": Key(FLAG, "The C++ string ABI that it claims."),
        "expects": Key(ListOf(TEXT), "Libraries that the user installs with another package."),
    },
)

FATBINS = Struct(
    Fatbins,
    {
        "cubin": Key(ListOf(ARCH), "Architectures with machine code."),
        "ptx": Key(ListOf(ARCH), "Architectures with PTX."),
        "ptx_isa": Key(DOTTED, "The PTX version."),
        "compression": Key(one_of("lz4", "zstd"), "How entries are compressed."),
        "count": Key(COUNT, "How many fatbins are like this."),
    },
    extensible=True,
)

LIBRARY = Struct(
    Library,
    {
        "path": Key(TEXT, "Its path in the wheel.", required=True),
        "platform": Key(TEXT, "The platform that it was compiled for."),
        "bundled": Key(FLAG, "Whether it is another project's library, copied in."),
        "needed": Key(ListOf(TEXT), "The libraries that it links."),
        "rpath": Key(ListOf(TEXT), "Where it looks for them."),
        "exec_stack": Key(FLAG, "Whether it asks for an executable stack."),
        "numpy_1_only": Key(FLAG, "Whether it was built for the C interface of NumPy 1."),
        "glibc": Key(DOTTED, "The oldest glibc that it runs on."),
        "glibcxx": Key(DOTTED, "The newest GLIBCXX version that it asks of libstdc++."),
        "cuda": Key(_MAJOR, "The CUDA major that it was built with."),
        "torch_abi": Key(one_of("full", "stable"), "Which of torch's interfaces it imports."),
        "cxx11abi": Key(FLAG, "Whether it uses the new C++ string ABI."),
        "fatbins": Key(ListOf(FATBINS), "Its fatbins that hold a kernel."),
        "kernelless": Key(ListOf(FATBINS), "Its fatbins that hold none."),
    },
    extensible=True,
)

BUILD = Struct(
    BuildRecord,
    {
        "recipe": Key(TEXT, "The recipe's name.", required=True),
        "platform": Key(TEXT, "The target's platform.", required=True),
        "python": Key(PYTHON, "The target's Python.", required=True),
        "torch": Key(VERSION, "The torch that it was built against."),
        "cuda": Key(CUDA, "The CUDA that it was built with.", required=True),
        "commercial": Key(FLAG, "Whether its licence allows commercial use."),
        "inputs": Key(SHA256, "The digest of the build's inputs.", required=True),
    },
    extensible=True,
)

FACTS = Struct(
    Contents,
    {
        "label": Key(LABEL, "What the wheel's name and METADATA claim."),
        "summary": Key(TEXT, "Its one-line description."),
        "requirements": Key(ListOf(TEXT), "Its Requires-Dist lines."),
        "requires_python": Key(TEXT, "Its Requires-Python."),
        "license": Key(TEXT, "Its licence expression."),
        "has_license_text": Key(FLAG, "Whether it holds a licence text."),
        "libraries": Key(ListOf(LIBRARY), "Its shared libraries."),
        "unread": Key(ListOf(TEXT), "Files named like libraries that are neither 64-bit ELF nor PE."),
        "invalid_modules": Key(ListOf(TEXT), "Extension modules that are no kind of library at all."),
        "renamed_from": Key(TEXT, "The name that its contents give, if the file's own contradicts it."),
        "build": Key(BUILD, "How cuwheel built it."),
    },
    extensible=True,
)
