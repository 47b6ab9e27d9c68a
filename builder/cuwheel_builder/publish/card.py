"""The dataset's README: one generated part, and around it whatever its maintainer wrote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from cuwheel.core.errors import InputError
from cuwheel.fetch.locations import join_location, parse_location, redacted
from cuwheel.fit.format import gpu_summary
from cuwheel.manifest.model import ManifestEntry
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.publish.platforms import platform_name, platforms_of
from cuwheel_builder.publish.rendering import Markdown, markdown_text, render

BEGIN = "<!-- cuwheel: begin. What stands between here and the end mark is generated. -->"
END = "<!-- cuwheel: end -->"

_MANYLINUX = re.compile(r"manylinux(_\d+_\d+|\d+)")
# The dataset holds no table, so the Hub's viewer would only show an error.
_HEADER = "---\ntags: [cuda, wheels, cuwheel]\nviewer: false\n---\n"


@dataclass(frozen=True)
class _Row:
    wheel: WheelFacts
    link: Markdown
    abi: str
    gpus: str

    @property
    def name(self) -> Markdown:
        """The package's name, which needs no escaping since it has been parsed."""
        return Markdown(self.wheel.name)


def updated_card(old: str | None, repo: str, entries: Sequence[ManifestEntry]) -> str:
    part = f"{BEGIN}\n\n{_generated(repo, entries)}\n{END}"
    if old is None:
        return f"{_HEADER}\n# {markdown_text(repo)}\n\n{part}\n"
    if BEGIN not in old and END not in old:
        return f"{old.rstrip()}\n\n{part}\n"
    if old.count(BEGIN) != 1 or old.count(END) != 1 or old.index(END) < old.index(BEGIN):
        raise InputError(
            f"In the README.md of {repo}, the marks around the generated part are damaged.",
            f"Leave one of each, in this order, or take out both:\n  {BEGIN}\n  {END}",
        )
    return old[: old.index(BEGIN)] + part + old[old.index(END) + len(END) :]


def _generated(repo: str, entries: Sequence[ManifestEntry]) -> str:
    name = f"hf://datasets/{repo}"
    ordered = sorted(entries, key=lambda entry: (entry.wheel.name, entry.wheel.version, entry.file))
    rows = [_row(entry, name) for entry in ordered]
    placed = sorted(
        ((each, row) for row in rows for each in platforms_of(row.wheel)), key=lambda pair: pair[0]
    )
    return render(
        "publish",
        "card.md",
        name=Markdown(name),
        example=rows[0],
        platforms=[
            (platform_name(platform), [row for _, row in group])
            for platform, group in groupby(placed, lambda pair: pair[0])
        ],
        restricted=list(dict.fromkeys(row.wheel.name for row in rows if row.wheel.non_commercial)),
        summaries={row.wheel.name: row.wheel.summary for row in rows if row.wheel.summary},
    )


def _row(entry: ManifestEntry, dataset: str) -> _Row:
    # The path in the URL is percent-encoded, so it holds no markup.
    link = Markdown(f"{redacted(join_location(parse_location(dataset), entry.file))}#sha256={entry.sha256}")
    return _Row(entry.wheel, link, _abi(entry.wheel), gpu_summary(entry.wheel))


def _abi(wheel: WheelFacts) -> str:
    pythons = {tag.abi if tag.abi.startswith("cp") else f"{tag.interpreter}-{tag.abi}" for tag in wheel.tags}
    strings = {library.cxx11abi for library in wheel.libraries if library.torch_abi == "full"} - {None}
    cxx = ["C++11 ABI" if is_new else "pre-C++11 ABI" for is_new in strings]
    # Installers go by a manylinux tag, even where the binaries would do with an older glibc.
    policies = {match[0] for tag in wheel.tags if (match := _MANYLINUX.match(tag.platform))}
    libc = policies or ({f"glibc {wheel.glibc}"} if wheel.glibc else set())
    return ", ".join([*sorted(pythons), *sorted(libc), *sorted(cxx)])
