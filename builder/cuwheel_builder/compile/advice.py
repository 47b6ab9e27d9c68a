"""Say what to do next about a failed build, where its output shows a known cause."""

import re

from cuwheel_builder.launcher.diagnostics import missing_headers
from cuwheel_builder.recipe.targets import Target

INCOMPLETE = (
    "An sdist often leaves files out, as does a clone without submodules. Try its repository, as git+URL.\n"
)
_NO_NETWORK = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|resolve (host|proxy)"
    r"|unable to access 'http|[Dd]ownload(ing .*)? failed|Each download failed|127\.0\.0\.1.{0,8}\b9\b"
)


def advice_for(shown: str, output: str, target: Target) -> str:
    """Return lines of advice for a failed build, or "". `shown` is what the error quotes of `output`."""
    if absent := re.search(r"No module named '(\w+)", shown):
        needed = "setuptools<82" if absent[1] == "pkg_resources" else f"the package that has {absent[1]}"
        return f"Add {needed} to {_place_for_build_requirements(target)}.\n"
    if headers := missing_headers(shown):
        lacking = f"Neither the source nor the toolchain has {', '.join(sorted(headers))}."
        return f"{lacking} {INCOMPLETE}If it is another library's, {_way_to_a_library(target)}\n"
    if "not a git repository" in output and "'git'" in shown:
        return (
            "The build asks git, and sees no repository. `install` and `sync` give it that of a clone. "
            "In a recipe, take the call out under build.patches.\n"
        )
    if _NO_NETWORK.search(output):
        return (
            "The build tried to use the network. To let it, add --allow-network. "
            "Or pin what it fetches in a recipe, under source.downloads.\n"
        )
    return ""


def _place_for_build_requirements(target: Target) -> str:
    """Say where the user adds a package that the build has to import.

    An install has no recipe to edit. Its build sees the environment's packages only if it uses torch.
    """
    if not target.recipe.is_for_install:
        return "the recipe's build.requires"
    if target.installed_torch:
        return "your requirements, which the build can import"
    return "`requires` under [build-system] in the source's pyproject.toml"


def _way_to_a_library(target: Target) -> str:
    if not target.recipe.is_for_install:
        return "name that under the recipe's build.libraries or build.requires."
    by_variable = "" if target.windows else "add --build-env CPATH=DIRECTORY for its headers, or "
    return f"{by_variable}build with pip under `cuwheel run`, which sees the system's libraries."
