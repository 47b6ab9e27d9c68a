"""List the wheels in a repository on the Hugging Face Hub."""

import json
from urllib.parse import quote

from cuwheel.fetch.locations import hub_endpoint, hub_parts
from cuwheel.sources.links import Link, link_to
from cuwheel.sources.listings import Listing, Listings


def read_tree(listings: Listings, name: str) -> Listing:
    """`name` is like hf://datasets/OWNER/NAME@REVISION/DIRECTORY."""
    repository, revision, directory = hub_parts(name)
    files = f"{hub_endpoint()}/{repository}/resolve/{revision}"

    def parse(data: bytes, url: str) -> list[Link]:
        links = []
        for entry in json.loads(data)[:]:
            match entry:
                case {"type": "file", "path": str(path)} if ".." not in path.split("/"):
                    # The outer `oid` is a git blob's, and no SHA-256 of the file.
                    sha256 = lfs.get("oid") if isinstance(lfs := entry.get("lfs"), dict) else None
                    links.append(link_to(f"{files}/{quote(path)}", url, sha256, entry.get("size")))
        return list(filter(None, links))

    kind = "" if repository.count("/") == 2 else "models/"
    tree = f"{hub_endpoint()}/api/{kind}{repository}/tree/{revision}/{directory}".rstrip("/")
    return listings.read(f"{tree}?recursive=true", parse, lambda _: {"Accept": "application/json"})
