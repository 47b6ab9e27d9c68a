"""Rules that hold the names of a wheel and of its modules against their contents."""

from collections.abc import Iterator

from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import text
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.variants.tags import plain_platform


def renamed(context: RuleContext) -> Iterator[Finding]:
    wheel = context.wheel
    claimed = {plain_platform(tag.platform) for tag in wheel.tags}
    built = {library.platform for library in wheel.libraries if library.platform}
    remedies = (text("not-by-renaming"),)
    if wheel.renamed_from:
        yield Problem("mislabelled", text("renamed", name=wheel.renamed_from), remedies)
    elif built and not built & claimed and not {"any", "linux_i686", "linux_s390x"} & claimed:
        cause = text("compiled-for-other", claimed=" or ".join(sorted(claimed)), built=min(built))
        yield Problem("mislabelled", cause, remedies)


def placeholder(context: RuleContext) -> Iterator[Finding]:
    if context.wheel.is_placeholder:
        yield Problem("placeholder", text("placeholder"), (text("real-release"),))


def modules(context: RuleContext) -> Iterator[Finding]:
    for path in context.wheel.invalid_modules:
        yield Problem("invalid-module", text("invalid-module", module=path), (text("build-again"),))


def claims(context: RuleContext) -> Iterator[Finding]:
    """Warn of a label that the binaries contradict. The other rules go by the binaries."""
    label, own = context.wheel.label, [library for library in context.wheel.libraries if not library.bundled]
    abis = {library.cxx11abi for library in context.torch_libraries or own} - {None}
    if label.cxx11abi is not None and abis == {not label.cxx11abi}:
        cause = text("claims-new-abi" if label.cxx11abi else "claims-old-abi")
        yield Problem("mislabelled", cause, (text("binaries-count"),), refuses=False)
    majors = {library.cuda for library in own if library.cuda}
    if label.cuda and majors and label.cuda.partition(".")[0] not in majors:
        cause = text("claims-cuda", claimed=label.cuda, built=max(majors))
        yield Problem("mislabelled", cause, (text("binaries-count"),), refuses=False)
