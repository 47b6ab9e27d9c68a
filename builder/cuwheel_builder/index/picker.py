"""The page where a person describes a machine and sees which wheels fit it."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from cuwheel.core.formatting import shell_command
from cuwheel.fit.advice import recipes_of
from cuwheel.fit.choose import MERIT
from cuwheel.fit.context import RuleContext
from cuwheel.fit.format import gpu_summary
from cuwheel.machine.model import Machine
from cuwheel_builder.index.model import Site, SiteWheel
from cuwheel_builder.index.questions import best_served, questions_for
from cuwheel_builder.index.simple import Page
from cuwheel_builder.index.table import Table
from cuwheel_builder.index.verdicts import tabulate_verdicts
from cuwheel_builder.publish.rendering import render


def picker_pages(site: Site) -> Iterator[Page]:
    wheels = [offer.entry.wheel for offer in site.offers]
    questions = questions_for(wheels)
    table = Table(questions)
    versions = sorted({Version(wheel.version.public) for wheel in wheels})
    projects: dict[str, set[Version]] = {}
    for offer in site.offers:
        projects.setdefault(offer.project, set()).add(offer.entry.wheel.version)
    data = {
        "start": best_served(wheels, questions),
        "merit": MERIT,
        "wheels": [_wheel(offer, table, versions, projects) for offer in site.offers],
        "nodes": table.nodes(),
    }
    indexes = sorted({offer.index for offer in site.offers})
    yield (
        "index.html",
        render("index", "picker.html", title=site.title, questions=questions, indexes=indexes, data=data),
    )
    for name in ("picker.css", "verdicts.js", "requirements.js", "picker.js"):
        yield name, (files(__package__) / "templates" / name).read_text("utf-8")


def _wheel(
    offer: SiteWheel, table: Table, versions: Sequence[Version], projects: Mapping[str, set[Version]]
) -> dict[str, Any]:
    wheel = offer.entry.wheel
    about = [wheel.size and f"{max(wheel.size / 1e6, 0.1):,.1f} MB", wheel.license, gpu_summary(wheel)]

    def requirements(machine: Machine) -> Iterator[list[object]]:
        """List the wheel's requirements: the project, the text, and the site's versions that meet it."""
        for need in RuleContext(wheel, machine).requirements:
            if (project := canonicalize_name(need.name)) != "torch":
                allowed = need.specifier.filter(sorted(projects.get(project, ())), prereleases=True)
                yield [project, f"{need.name}{need.specifier}", list(map(str, allowed))]

    return {
        "name": wheel.name,
        "project": offer.project,
        "recipe": shell_command(*recipes_of(wheel), windows=False),
        "version": str(wheel.version),
        "file": wheel.file,
        "link": f"{offer.url}#sha256={offer.entry.sha256}",
        "summary": wheel.summary or "",
        "about": " \N{MIDDLE DOT} ".join(part for part in about if part),
        "nonCommercial": wheel.non_commercial,
        "rank": [not wheel.is_pure, versions.index(Version(wheel.version.public))],
        "requires": table.tabulate(
            ("requires", wheel.requirements), lambda machine: list(requirements(machine))
        ).number,
        "verdict": tabulate_verdicts(table, wheel).number,
    }
