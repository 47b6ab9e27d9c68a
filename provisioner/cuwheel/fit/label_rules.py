"""Rules that hold the names of a wheel and of its modules against their contents."""

from collections.abc import Iterator

from cuwheel.fit.context import RuleContext
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.variants.tags import plain_platform

_TRUST_THE_BINARY = "It was judged by its binaries. Tell its publisher."


def renamed(context: RuleContext) -> Iterator[Finding]:
    wheel = context.wheel
    claimed = {plain_platform(tag.platform) for tag in wheel.tags}
    built = {library.platform for library in wheel.libraries if library.platform}
    fix = "Renaming a wheel does not change what it was compiled for. Use one built for this machine."
    if wheel.renamed_from:
        yield Problem("mislabelled", f"It was renamed: its contents are those of {wheel.renamed_from}.", fix)
    elif built and not built & claimed and not {"any", "linux_i686", "linux_s390x"} & claimed:
        message = f"Its name says {' or '.join(sorted(claimed))}, but it is compiled for {min(built)}."
        yield Problem("mislabelled", message, fix)


def modules(context: RuleContext) -> Iterator[Finding]:
    for path in context.wheel.invalid_modules:
        message = f"{path} is named as an extension module, but is neither an ELF nor a PE file."
        yield Problem("invalid-module", message, "Build the wheel again, or tell its publisher.")


def claims(context: RuleContext) -> Iterator[Finding]:
    """Warn of a label that the binaries contradict. The other rules go by the binaries."""
    label, own = context.wheel.label, [library for library in context.wheel.libraries if not library.bundled]
    abis = {each.cxx11abi for each in context.torch_libraries or own} - {None}
    if label.cxx11abi is not None and abis == {not label.cxx11abi}:
        found = "the old std::string" if label.cxx11abi else "__cxx11 symbols"
        message = f"Its name says cxx11abi{str(label.cxx11abi).upper()}, but its binary imports {found}."
        yield Problem("mislabelled", message, _TRUST_THE_BINARY, refuses=False)
    majors = {library.cuda for library in own if library.cuda}
    if label.cuda and majors and label.cuda.partition(".")[0] not in majors:
        message = f"Its name says CUDA {label.cuda}, but it was built with CUDA {max(majors)}."
        yield Problem("mislabelled", message, _TRUST_THE_BINARY, refuses=False)
