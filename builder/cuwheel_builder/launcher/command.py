"""Read a command line of nvcc, gcc, cl or link into normalized arguments."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

_SOURCES = (".cu", ".c", ".cc", ".cpp", ".cxx", ".c++")
_OBJECTS = (".o", ".obj")


class Argument(NamedTuple):
    """One argument of a compiler.

    `-I include` is ("-I", "include"), `-O3` is ("-O3", None) and a file is ("", "a.cu").
    """

    flag: str
    value: str | None = None

    @property
    def is_source(self) -> bool:
        return not self.flag and str(self.value).lower().endswith(_SOURCES)

    @property
    def is_object(self) -> bool:
        return not self.flag and str(self.value).lower().endswith(_OBJECTS)


class _Dialect(NamedTuple):
    joined: tuple[str, ...]
    """Flags whose value may follow without a space, and is written so."""
    apart: tuple[str, ...] = ()
    synonyms: tuple[tuple[str, str], ...] = ()


def _pairs(text: str) -> tuple[tuple[str, str], ...]:
    args = text.split()
    return tuple((args[place], args[place + 1]) for place in range(0, len(args), 2))


_SHARED = ("-o", "-x", "-isystem", "-include", "-MF", "-MT", "-Xlinker")
_GCC = _Dialect(
    ("-I", "-D", "-U", "-L", "-l", "-isystem", "-iquote", "-idirafter", "-o"),
    (*_SHARED, "-imacros", "-MQ", "-Xassembler", "-Xpreprocessor"),
)
_NVCC = _Dialect(
    ("-I", "-D", "-U", "-L", "-l"),
    (*_SHARED, "-Xcompiler", "-Xptxas", "-gencode", "-arch", "-code", "-ccbin", "-t", "-optf"),
    _pairs("""
        --output-file -o  --x -x  --include-path -I  --system-include -isystem  --pre-include -include
        --define-macro -D  --undefine-macro -U  --library-path -L  --library -l  --linker-options -Xlinker
        --dependency-output -MF  --dependency-target-name -MT  --compiler-options -Xcompiler
        --ptxas-options -Xptxas  --generate-code -gencode  --gpu-architecture -arch  --gpu-code -code
        --compiler-bindir -ccbin  --threads -t  --options-file -optf  --compile -c  --device-c -dc
        --device-link -dlink  --shared -shared  --debug -g  --device-debug -G  --preprocess -E
        --generate-line-info -lineinfo  --generate-dependencies -M  --generate-dependencies-with-compile -MD
        --generate-nonsystem-dependencies-with-compile -MMD  --ptx -ptx  --cubin -cubin  --fatbin -fatbin
        --dryrun -dryrun  --lib -lib
    """),
)
_CL = _Dialect(("-I", "-D", "-U", "-FI", "-Fo", "-Fd", "-Tp", "-Tc", "-external:I"))
_DIALECTS = {"nvcc": _NVCC, "cl": _CL, "link": _Dialect(("-OUT:", "-out:"))}


def parse(tool: str, arguments: Sequence[str], cwd: Path) -> list[Argument]:
    """Response files are read in place."""
    args: list[Argument] = []
    for arg in _arguments(tool, iter(arguments)):
        if arg.flag == "-optf" or (not arg.flag and str(arg.value).startswith("@")):
            args += parse(tool, _response(cwd / str(arg.value).removeprefix("@")), cwd)
        elif arg.flag in ("-Tp", "-Tc"):
            args += [Argument(arg.flag.upper()), Argument("", arg.value)]
        else:
            args.append(arg)
    return args


def render(tool: str, args: Iterable[Argument]) -> list[str]:
    dialect = _DIALECTS.get(tool, _GCC)
    arguments = []
    for flag, value in args:
        if value is None:
            arguments.append(flag)
        else:
            arguments += [flag, value] if flag in dialect.apart else [flag + value]
    return arguments


def split_off_options(arguments: Sequence[str], cwd: Path) -> tuple[str, list[str]]:
    """The text of a file for nvcc's -optf, and the arguments that stay on the command line.

    The file takes the include directories and the macros, except where nvcc would unescape something in it.
    """
    moved, staying = [], []
    for arg in parse("nvcc", arguments, cwd):
        value = str(arg.value).replace("\\", "/") if arg.flag == "-I" and os.name == "nt" else str(arg.value)
        if arg.flag == "-I" or (arg.flag == "-D" and not {'"', "\\"} & set(value)):
            moved.append(f'"{arg.flag}{value}"')
        else:
            staying.append(arg)
    return " ".join(moved), render("nvcc", staying)


def value_of(args: Iterable[Argument], *flags: str) -> str | None:
    return next((arg.value for arg in args if arg.flag in flags), None)


def _arguments(tool: str, arguments: Iterator[str]) -> Iterator[Argument]:
    dialect = _DIALECTS.get(tool, _GCC)
    synonyms = dict(dialect.synonyms)
    for argument in arguments:
        text = "-" + argument[1:] if tool in ("cl", "link") and argument.startswith("/") else argument
        name, equals, value = text.partition("=") if tool == "nvcc" else (text, "", "")
        name = synonyms.get(name, name)
        if not text.startswith("-") or text == "-":
            yield Argument("", text)
        elif name in dialect.apart or name in dialect.joined:
            yield Argument(name, value if equals else next(arguments, ""))
        elif not equals and name != text:
            yield Argument(name)
        elif tool == "nvcc" and text[:2] == "-t" and text[2:].isdigit():
            yield Argument("-t", text[2:])
        elif text != "-lineinfo" and (flag := next(filter(text.startswith, dialect.joined), None)):
            yield Argument(flag, text[len(flag) :])
        else:
            yield Argument(text)


def _response(file: Path) -> list[str]:
    data = file.read_bytes()
    text = data.decode("utf-16") if data.startswith(b"\xff\xfe") else os.fsdecode(data).removeprefix("\ufeff")
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)
