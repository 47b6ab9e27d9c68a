"""Sign a request: with the Hub's token, a token in its URL, or the password in the user's keyring.

requests itself sends the password in a URL or in .netrc.
"""

import json
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests

from cuwheel.core import process
from cuwheel.core.errors import InputError, TransferError
from cuwheel.fetch.locations import is_hub, origin_of, redacted
from cuwheel.fetch.pip_config import PipSettings

Auth = tuple[str, str] | Callable[[requests.PreparedRequest], requests.PreparedRequest] | None


class Credentials:
    def __init__(self, settings: PipSettings) -> None:
        self._settings = settings
        self._from_keyring: dict[object, tuple[str, str] | None] = {}
        self._asking = threading.Lock()

    def for_url(self, url: str) -> Auth:
        """requests drops these when a redirect changes the host or the port."""
        if is_hub(url) and _hub_token():
            return _sign_for_hub
        parts = urlsplit(url)
        token = (unquote(parts.username), "") if parts.username and parts.password is None else None
        return self._from_keyring.get(origin_of(url)) or token

    def ask_keyring(self, url: str) -> bool:
        """Look for a password, if pip's `keyring-provider` allows. Return whether there is one."""
        if self._settings.get("keyring-provider") not in ("import", "subprocess"):
            return False
        with self._asking:
            if origin_of(url) not in self._from_keyring:
                self._from_keyring[origin_of(url)] = self._in_keyring(url)
            return self._from_keyring[origin_of(url)] is not None

    def _in_keyring(self, url: str) -> tuple[str, str] | None:
        """As with pip, a password is kept under its index's URL or under the host."""
        settings, parts = self._settings, urlsplit(url)
        scripts = settings.prefix / ("Scripts" if os.name == "nt" else "bin")
        path = os.pathsep.join([str(scripts), os.environ.get("PATH", "")])
        if not (keyring := shutil.which("keyring", path=path)):
            return None
        indexes = filter(None, [settings.index_of_file, *settings.indexes])
        services = [
            f"{redacted(index).rstrip('/')}/" for index in indexes if origin_of(index) == origin_of(url)
        ]
        for service in [*services, parts.netloc.rpartition("@")[2]]:
            argv = [keyring, "--mode=creds", "--output=json", "get", service]
            argv += [unquote(parts.username)] if parts.username else []
            with suppress(TransferError, ValueError, LookupError, TypeError):
                found = json.loads(process.run(argv, error=TransferError, doing="ask the keyring"))
                return found["username"], found["password"]
        return None


def _sign_for_hub(request: requests.PreparedRequest) -> requests.PreparedRequest:
    request.headers["Authorization"] = f"Bearer {_hub_token()}"
    return request


def _hub_token() -> str:
    if os.environ.get("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").upper() in ("1", "ON", "YES", "TRUE"):
        return ""
    token = (os.environ.get("HF_TOKEN") or os.environ.get("HUGGING_FACE_HUB_TOKEN") or _saved_token()).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("The Hugging Face token holds a character that no token has.", "Set HF_TOKEN again.")
    return token


def _saved_token() -> str:
    home = os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    try:
        return Path(os.environ.get("HF_TOKEN_PATH") or f"{home}/token").expanduser().read_text("utf-8-sig")
    except (OSError, RuntimeError, UnicodeDecodeError):
        return ""
