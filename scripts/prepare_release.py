"""Check a release's tag against cuwheel's version, and point the package's links at that tag.

The release workflow runs this before it builds. It edits README.md and pyproject.toml in place, because a
relative link is dead on the package index's page, and only the workflow knows the repository's URL.
"""

import argparse
import re
import runpy
import sys
from pathlib import Path
from urllib.parse import quote, unquote

ROOT = Path(__file__).resolve().parent.parent
VERSION_FILE = "provisioner/cuwheel/core/version.py"

# The path of `[text](path#anchor)` or of `[label]: path`. One with a colon has a scheme.
_LINK = re.compile(r"(\]\(|^\[[^\]\n]+\]: +)([^\s()#:]+)(?=[\s)#]|$)", re.MULTILINE)
_IMAGES = (".gif", ".jpeg", ".jpg", ".png", ".svg")


def prepare(root: Path, tag: str, repository: str) -> None:
    """Exit if `tag` is not the version's. Otherwise write the links into the checkout at `root`."""
    version = runpy.run_path(str(root / VERSION_FILE))["__version__"]
    if tag != f"v{version}":
        sys.exit(
            f"error: The tag is {tag}, but the package's version is {version}.\n"
            f"Delete the tag. Then change {VERSION_FILE} and tag that commit, or push the tag v{version}."
        )
    readme, pyproject = root / "README.md", root / "pyproject.toml"
    readme.write_text(with_absolute_links(readme.read_text("utf-8"), root, repository, tag), "utf-8")
    pyproject.write_text(with_project_urls(pyproject.read_text("utf-8"), repository, tag), "utf-8")


def with_absolute_links(markdown: str, root: Path, repository: str, tag: str) -> str:
    """Replace each link to a file or directory under `root` by its URL at the tag."""

    def absolute(link: re.Match[str]) -> str:
        before, path = link[1], link[2].removeprefix("./").lstrip("/")
        if not (root / unquote(path)).exists():  # Code such as `table[key](argument)` looks like a link.
            return link[0]
        view = "raw" if path.lower().endswith(_IMAGES) else "blob"
        return f"{before}{repository}/{view}/{quote(tag)}/{path}"

    return _LINK.sub(absolute, markdown)


def with_project_urls(pyproject: str, repository: str, tag: str) -> str:
    """Add the links of the index's sidebar, unless the file has its own."""
    if "[project.urls]" in pyproject:
        return pyproject
    urls = {
        "Source": repository,
        "Documentation": f"{repository}/tree/{quote(tag)}/docs",
        "Changelog": f"{repository}/blob/{quote(tag)}/CHANGELOG.md",
    }
    return f"{pyproject}\n[project.urls]\n" + "".join(f'{name} = "{url}"\n' for name, url in urls.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", help="like v1.2.0")
    parser.add_argument("repository", help="the URL of the repository's page on GitHub")
    args = parser.parse_args()
    prepare(ROOT, args.tag, args.repository)
