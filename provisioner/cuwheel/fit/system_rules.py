"""Rules on the platform, the Python and the C and C++ libraries."""

import re
from collections.abc import Iterator
from functools import lru_cache

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cuwheel.fit import advice
from cuwheel.fit.case import Case
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.machine.model import Machine
from cuwheel.wheel.facts import highest, numbers

_LINUX_TAG = re.compile(r"(?:manylinux(?:_(\d{1,4})_(\d{1,4})|(1|2010|2014))|musllinux_\d+_\d+)_(.+)")
_LEGACY_GLIBC = {"1": "2.5", "2010": "2.12", "2014": "2.17"}


def platform(case: Case) -> Iterator[Finding]:
    machine, claimed = case.machine, sorted({tag.platform for tag in case.wheel.tags})
    if not machine.platform:
        yield from [] if claimed == ["any"] else ["the platform: the machine's is not given"]
    elif not any(_runs_on(each, machine) for each in claimed):
        here = machine.platform + (" with musl" if machine.musl else "")
        yield Problem(
            "platform",
            f"It is built for {' or '.join(claimed)}, and this machine is {here}.",
            f"Use a wheel built for {here}.",
        )


def python(case: Case) -> Iterator[Finding]:
    wheel, machine = case.wheel, case.machine
    if not machine.python:
        yield "Python: the machine's is not given"
        return
    if not any(_python_takes(tag, machine.python, machine.implementation) for tag in wheel.tags):
        wanted = " or ".join(sorted(set(map(_python_of, wheel.tags))))
    elif not _allows(wheel.requires_python or "", machine.python.rstrip("t")):
        wanted = f"Python {wheel.requires_python}"
    else:
        return
    here = f"{machine.implementation or 'Python'} {machine.python}"
    yield Problem(
        "python-tag",
        f"It is for {wanted}, and {machine.executable or 'this machine'} is {here}.",
        advice.other_wheel(case, f"for {here}")
        + "\nIf you meant another interpreter, name it with --python.",
    )


def glibc(case: Case) -> Iterator[Finding]:
    """The binaries may need more than the tag admits. Where they need less, installers go by the tag."""
    tagged = min((_glibc_of(tag.platform) or "0" for tag in case.wheel.tags), key=numbers)
    needed, here = highest([tagged, *(each.glibc for each in case.libraries)]) or "0", case.machine.glibc
    if needed == "0":
        return
    if not here:
        yield f"glibc: it needs {needed}, and the machine's is not known"
    elif numbers(needed) > numbers(here):
        culprit = next((each.path for each in case.libraries if each.glibc == needed), "Its tag")
        yield Problem(
            "glibc",
            f"{culprit} needs glibc {needed}, and this system has {here}.",
            advice.other_wheel(case, f"for glibc {here} or older"),
        )


def glibcxx(case: Case) -> Iterator[Finding]:
    linking = [each for each in case.libraries if not any(map(_is_renamed_libstdcxx, each.needed))]
    needed, here = highest(library.glibcxx for library in linking), case.machine.glibcxx
    if needed and not here:
        yield f"libstdc++: it needs GLIBCXX_{needed}, and the machine's is not known"
    elif needed and here and numbers(needed) > numbers(here):
        culprit = next(library.path for library in linking if library.glibcxx == needed)
        yield Problem(
            "glibcxx",
            f"{culprit} needs GLIBCXX_{needed}, and the libstdc++ that this Python loads stops at {here}.",
            "Update libstdc++ (with conda: conda install libstdcxx-ng), or use a manylinux wheel.",
        )


def plain_platform(tagged: str) -> str:
    """`linux_x86_64` for `manylinux_2_28_x86_64`."""
    match = _LINUX_TAG.fullmatch(tagged)
    return f"linux_{match[4]}" if match else re.sub(r"^macosx_\d+_\d+", "macosx", tagged)


def _runs_on(tagged: str, machine: Machine) -> bool:
    if tagged.startswith("manylinux" if machine.musl else "musllinux"):
        return False
    here, there = str(machine.platform), plain_platform(tagged)
    universal = "macosx_universal2" in (here, there) and here[:6] == there[:6]
    return there in ("any", here) or universal


def _glibc_of(tagged: str) -> str | None:
    match = _LINUX_TAG.fullmatch(tagged)
    if not match:
        return None
    return f"{match[1]}.{match[2]}" if match[1] else _LEGACY_GLIBC.get(match[3])


def _python_takes(tag: tags.Tag, python: str, implementation: str | None) -> bool:
    if implementation and tag.interpreter == implementation + python.replace(".", ""):
        return True
    return (tag.interpreter, tag.abi) in _python_tags(python, implementation)


@lru_cache
def _python_tags(python: str, implementation: str | None) -> frozenset[tuple[str, str]]:
    version = numbers(python.rstrip("t"))
    abi = "cp" + python.replace(".", "") + ("m" if version < (3, 8) else "")
    taken = list(tags.compatible_tags(version, platforms=["any"]))
    taken += [] if implementation else tags.cpython_tags(version, [abi], ["any"])
    return frozenset((tag.interpreter, tag.abi) for tag in taken)


def _python_of(tag: tags.Tag) -> str:
    match = re.fullmatch(r"(?:cp|py)3(\d+)", tag.interpreter)
    if not match:
        return f"{tag.interpreter}-{tag.abi}"
    if tag.abi == "abi3":
        return f"Python 3.{match[1]} or later, not free-threaded"
    later = " or later" if tag.interpreter.startswith("py") else ""
    return f"Python 3.{match[1]}{'t' if tag.abi.endswith('t') else ''}{later}"


@lru_cache
def _allows(requires_python: str, python: str) -> bool:
    """Whether any patch release of this Python would do, since a machine does not record its own."""
    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        return True
    return any(allowed.contains(f"{python}.{patch}") for patch in range(30))


def _is_renamed_libstdcxx(name: str) -> bool:
    return name.startswith("libstdc++-")
