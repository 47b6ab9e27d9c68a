"""Turn the ways that people name a place into a path or a download URL."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

from cuwheel.core.errors import InputError

Location = Path | str
"""A file or directory on this machine, or an HTTP URL."""

PUBLIC_HUB = "https://huggingface.co"
PUBLIC_GITHUB_API = "https://api.github.com"

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_HUB_NAME = re.compile(
    r"hf://(?P<repo>(?:datasets/|spaces/|(?!datasets/|spaces/))\w[\w.-]*/\w[\w.-]*)"
    r"(?:@(?P<revision>refs/(?:pr|convert)/[\w.-]+|[^/]+))?(?:/(?P<path>.*))?",
    re.IGNORECASE | re.ASCII,
)
_HUB_PAGE = re.compile(r"((?:/datasets|/spaces)?/[^/]+/[^/]+)/(?:blob|tree)(/.+)")
_HUB_DATASET = re.compile(r"/datasets/[^/]+/[^/]+/?")
_GITHUB_PAGE = re.compile(r"(/[^/]+/[^/]+)/(?:blob|tree)(/.+)")


def is_url(given: str) -> bool:
    return _SCHEME.match(given) is not None


def looks_like_path(given: str, *, extensions: bool = True) -> bool:
    """Whether an argument is no requirement. By `extensions`, `ruamel.yaml` must be written `ruamel-yaml`."""
    start = given.partition(";")[0].strip()
    has_extension = extensions and re.search(r"\.(ya?ml|json|txt|toml|lock|in)$", start, re.IGNORECASE)
    return bool(has_extension or re.search(r"[/\\]|^[.~]|^[A-Za-z]:", start))


def check_source(given: str) -> str:
    """Return `given` if it is like a directory, an HTTP URL or an `hf://` name. Else raise ValueError."""
    given = given.strip()
    scheme = match[1].lower() if (match := _SCHEME.match(given)) else ""
    if not given or not given.isprintable() or scheme not in ("", "file", "hf", "http", "https"):
        raise ValueError(f"{given[:100]!r} is not a directory, an http(s) URL or an hf:// name")
    if scheme == "hf" and not _HUB_NAME.fullmatch(given):
        raise ValueError(f"{given[:100]!r} is not like hf://datasets/OWNER/NAME@REVISION")
    if scheme.startswith("http") and not origin_of(given)[1]:
        raise ValueError(f"{given[:100]!r} names no host")
    return given


def parse_location(given: str, base: Location | None = None) -> Location:
    """Where `given` points. A relative one starts from `base`, by default the current directory."""
    try:
        given = check_source(given)
    except ValueError as failure:
        raise InputError(f"{failure}.", "Correct the source.") from None
    if given.lower().startswith("hf://"):
        return _hub_url(given)
    if given.lower().startswith("http") and is_url(given):
        return _download_url(given)
    if isinstance(base, str):
        # A document from a server has no say over this machine's files.
        relative = re.sub(r"^file:/*", "/", given.replace("\\", "/"), flags=re.IGNORECASE)
        return urljoin(_with_path(base, urlsplit(base).path.rstrip("/") + "/"), quote(relative))
    return (base or Path()) / _local_path(given)


def join_location(directory: Location, relative: str) -> Location:
    if isinstance(directory, Path):
        return directory / relative
    return _with_path(directory, f"{urlsplit(directory).path.rstrip('/')}/{quote(relative)}")


def parent_location(file: Location) -> Location:
    if isinstance(file, Path):
        return file.parent
    return _with_path(file, urlsplit(file).path.rpartition("/")[0])


def name_of(file: Location) -> str:
    if isinstance(file, Path):
        return file.name
    return re.split(r"[/\\]", unquote(urlsplit(file).path))[-1]


def redacted(location: Location) -> str:
    """Write a location for a message, without its password or its query, which may be a signature."""
    if isinstance(location, Path):
        return str(location)
    parts = urlsplit(location)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def public_url(location: Location) -> str:
    """A URL that may be stored and shared: of a file on this machine, or one with no password or query."""
    return location.absolute().as_uri() if isinstance(location, Path) else redacted(location)


def with_plus_quoted(url: str) -> str:
    """S3 reads a `+` in a path as a space. devpi's `/+f/` and `/+simple/` are left as they are."""
    return _with_path(url, re.sub(r"(?<!/)\+", "%2B", urlsplit(url).path)) if "+" in url else url


def hash_in(url: str) -> str | None:
    """The SHA-256 in a URL's fragment."""
    match = re.search(r"[#&]sha256=([0-9a-f]{64})(?:&|$)", url[url.find("#") :], re.IGNORECASE)
    return match[1].lower() if match else None


def has_password(given: str) -> bool:
    return re.match(r"https?://[^/]*@", given, re.IGNORECASE) is not None


def origin_of(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def is_hub(url: str) -> bool:
    return origin_of(url) in (origin_of(hub_endpoint()), origin_of(PUBLIC_HUB))


def is_immutable(url: str) -> bool:
    return is_hub(url) and re.search(r"/resolve/[0-9a-f]{40}/", url) is not None


def is_github_api(url: str) -> bool:
    return url.startswith((f"{github_api()}/", f"{PUBLIC_GITHUB_API}/"))


def hub_endpoint() -> str:
    return _endpoint("HF_ENDPOINT", PUBLIC_HUB)


def github_api() -> str:
    return _endpoint("GITHUB_API_URL", PUBLIC_GITHUB_API)


def hub_parts(given: str) -> tuple[str, str, str]:
    """The repository, revision and path of a valid `hf://` name, quoted for a URL."""
    name = _HUB_NAME.fullmatch(given)
    assert name is not None
    return name["repo"], quote(unquote(name["revision"] or "main"), safe=""), quote(name["path"] or "")


def _endpoint(variable: str, default: str) -> str:
    endpoint = os.environ.get(variable, "").strip().rstrip("/") or default
    if not re.fullmatch(
        r"https?://([^/@]*@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/.*)?", endpoint, re.IGNORECASE
    ):
        raise InputError(f"{variable} is {endpoint!r}, which is no URL.", f"Write it like {default}.")
    return endpoint


def _hub_url(given: str) -> str:
    repository, revision, path = hub_parts(given)
    return f"{hub_endpoint()}/{repository}/resolve/{revision}/{path}".rstrip("/")


def _download_url(url: str) -> str:
    """Turn the URL of a file's page into that of the file.

    People copy the URL of the page about a file, which differs from the file's own by one word.
    """
    parts = urlsplit(url)
    if is_hub(url) and (page := _HUB_PAGE.fullmatch(parts.path)):
        return _with_path(url, f"{page[1]}/resolve{page[2]}")
    if is_hub(url) and _HUB_DATASET.fullmatch(parts.path):
        return _with_path(url, f"{parts.path.rstrip('/')}/resolve/main")
    if parts.hostname == "github.com" and (page := _GITHUB_PAGE.fullmatch(parts.path)):
        return _with_path(url, f"{page[1]}/raw{page[2]}")
    return _with_path(url, parts.path)


def _with_path(url: str, path: str) -> str:
    return urlsplit(url)._replace(path=path, fragment="").geturl()


def _local_path(given: str) -> Path:
    if not is_url(given):
        return Path(os.path.expanduser(given.replace("\\", "/")))  # noqa: PTH111 (Path's raises for ~unknown)
    from urllib.request import url2pathname

    parts = urlsplit(given)
    host = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
    return Path(url2pathname(host + parts.path))
