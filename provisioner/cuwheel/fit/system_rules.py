"""Rules on the platform, the Python and the C and C++ libraries."""

import re
from collections.abc import Iterator
from functools import lru_cache

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cuwheel.core.formatting import shell_command
from cuwheel.fit import advice
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import OtherWheel, Text, text
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.machine.model import Machine
from cuwheel.variants.tags import PLATFORM_NAMES, glibc_of, plain_platform
from cuwheel.variants.versions import highest, version_tuple

_LIBC = re.compile(r"libc\.so\.6|(?:libc\.|ld-)musl-\w+\.so\.1")
_MODULE_TAG = re.compile(r".*\.(?:cpython-|cp)(3\d+t?)m?-[\w-]+\.(?:so|pyd)")


def platform(context: RuleContext) -> Iterator[Finding]:
    machine, claimed = context.machine, sorted({tag.platform for tag in context.wheel.tags})
    if not machine.platform:
        yield from [] if claimed == ["any"] else [text("platform?")]
    elif not any(_runs_on(name, machine) for name in claimed):
        here = _platform_text(machine.platform) + (" with musl" if machine.musl else "")
        there = " or ".join(dict.fromkeys(map(_platform_text, claimed)))
        yield Problem(
            "platform", text("platform", there=there, here=here), (OtherWheel(text("for", what=here)),)
        )
    elif (machine.glibc or machine.musl) and (culprit := _for_other_libc(context)):
        there, here = ("glibc", "musl") if machine.musl else ("musl", "glibc")
        cause = text("other-libc", library=culprit, there=there, here=here)
        yield Problem("platform", cause, (OtherWheel(text("for", what=here)),))


def python(context: RuleContext) -> Iterator[Finding]:
    wheel, machine = context.wheel, context.machine
    if not machine.python:
        yield text("python?")
        return
    python, release = machine.python.rstrip("t"), machine.python_release or ""
    python = release if release.startswith(f"{python}.") else python
    if not any(_python_takes(tag, machine.python, machine.implementation) for tag in wheel.tags):
        wanted: str | Text = " or ".join(sorted(set(map(_python_of, wheel.tags))))
    elif not allows_python(wheel.requires_python or "", python):
        wanted = f"Python {wheel.requires_python}"
    elif stranded := _module_for_other_python(context):
        wanted = text("python-of-module", module=stranded)
    else:
        return
    here = f"{machine.implementation or 'Python'} {machine.python}"
    cause = text("python", wanted=wanted, executable=machine.executable or "this machine", here=here)
    remedies = *advice.other_wheel(context, text("for", what=here)), text("other-interpreter")
    yield Problem("python-tag", cause, remedies)


def accepts_tags_of(file: str, machine: Machine) -> bool:
    """Whether a wheel of this name passes the two rules above, at a hundredth of the judge's cost."""
    tag = "-".join(file.removesuffix(".whl").split("-")[-3:])
    return _accepts(tag, machine.python, machine.implementation, machine.platform, machine.musl)


@lru_cache(maxsize=4096)
def _accepts(
    tag: str, python: str | None, implementation: str | None, platform: str | None, musl: bool
) -> bool:
    try:
        parsed, machine = tags.parse_tag(tag), Machine(platform=platform, musl=musl)
    except ValueError:
        return False
    return (not platform or any(_runs_on(parsed_tag.platform, machine) for parsed_tag in parsed)) and (
        not python or any(_python_takes(parsed_tag, python, implementation) for parsed_tag in parsed)
    )


def glibc(context: RuleContext) -> Iterator[Finding]:
    """Check the glibc version.

    The binaries may need more than the tag admits. Where they need less, installers go by the tag.
    """
    tagged = min((glibc_of(tag.platform) or "0" for tag in context.wheel.tags), key=version_tuple)
    needed, here = (
        highest([tagged, *(library.glibc for library in context.libraries)]) or "0",
        context.machine.glibc,
    )
    if needed == "0":
        return
    if not here:
        yield text("glibc?", needed=needed)
    elif version_tuple(needed) > version_tuple(here):
        culprit = next((library.path for library in context.libraries if library.glibc == needed), "Its tag")
        cause = text("glibc", library=culprit, needed=needed, here=here)
        yield Problem("glibc", cause, advice.other_wheel(context, text("for-glibc", glibc=here)))


def glibcxx(context: RuleContext) -> Iterator[Finding]:
    linking = [
        library for library in context.libraries if not any(map(_is_renamed_libstdcxx, library.needed))
    ]
    needed, here = highest(library.glibcxx for library in linking), context.machine.glibcxx
    if needed and not here:
        yield text("glibcxx?", needed=needed)
    elif needed and here and version_tuple(needed) > version_tuple(here):
        culprit, own = next(one for one in linking if one.glibcxx == needed), context.machine.own_libstdcxx
        cause = text("glibcxx-of-torch" if own else "glibcxx", library=culprit.path, needed=needed, here=here)
        if not own or version_tuple(needed) > version_tuple(own[1]):
            yield Problem("glibcxx", cause, (text("update-libstdcxx"),))
            return
        preload = text("preload-libstdcxx", library=shell_command(own[0], windows=False))
        works_alone = not (context.uses_torch or culprit.is_runpath)
        yield Problem(
            "glibcxx", cause, (preload, *[text("import-before-torch")] * works_alone), not works_alone
        )


def _platform_text(tag: str) -> str:
    name = PLATFORM_NAMES.get(plain_platform(tag), tag)
    return f"{name} with musl" if tag.startswith("musllinux") and name != tag else name


def _for_other_libc(context: RuleContext) -> str | None:
    """A library for the other C library, unless some are for this one."""
    linking = {
        library.path: "musl" in name
        for library in context.libraries
        for name in library.needed
        if _LIBC.fullmatch(name) and not context.holds(name)
    }
    return None if context.machine.musl in linking.values() else next(iter(linking), None)


def _module_for_other_python(context: RuleContext) -> str | None:
    """A module that the package imports, and that this Python does not see under its name."""
    sources, ours = context.wheel.sources, str(context.machine.python).replace(".", "")
    tagged = {library.path: _MODULE_TAG.fullmatch(library.path) for library in context.wheel.libraries}
    seen = {path.partition(".")[0] for path, tag in tagged.items() if not tag or tag[1] == ours}
    stranded = (path for path in tagged if path.partition(".")[0] not in seen)
    return next((path for path in stranded if sources and sources.is_imported(path)), None)


def _runs_on(tagged: str, machine: Machine) -> bool:
    if tagged.startswith("manylinux" if machine.musl else "musllinux"):
        return False
    here, there = str(machine.platform), plain_platform(tagged)
    universal = "macosx_universal2" in (here, there) and here[:6] == there[:6]
    return there in ("any", here) or universal


def _python_takes(tag: tags.Tag, python: str, implementation: str | None) -> bool:
    if implementation and tag.interpreter == implementation + python.replace(".", ""):
        return True
    return (tag.interpreter, tag.abi) in _python_tags(python, implementation)


@lru_cache
def _python_tags(python: str, implementation: str | None) -> frozenset[tuple[str, str]]:
    version = version_tuple(python.rstrip("t"))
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
def allows_python(requires_python: str, python: str) -> bool:
    """Whether this Python would do. For one like `3.12`, any patch release may."""
    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        return True
    releases = [python] if python.count(".") > 1 else (f"{python}.{patch}" for patch in range(30))
    return any(allowed.contains(release, prereleases=True) for release in releases)


def _is_renamed_libstdcxx(name: str) -> bool:
    return name.startswith("libstdc++-")
