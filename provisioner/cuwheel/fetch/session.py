"""Set up HTTP as pip's settings say: authorities, a client certificate, trusted hosts and a proxy."""

import functools
import os
import ssl
import sys
import threading
import warnings
from pathlib import Path
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from cuwheel.core.errors import InputError
from cuwheel.core.version import __version__
from cuwheel.fetch.pip_config import PipSettings


def new_session(settings: PipSettings, connections: int) -> requests.Session:
    session = requests.Session()
    session.headers.update({"User-Agent": f"cuwheel/{__version__}", "Accept-Encoding": "identity"})
    session.mount("http://", HTTPAdapter(pool_maxsize=connections))
    session.mount("https://", _TlsAdapter(settings, connections, is_checked=True))
    for host in settings.words("trusted-host"):
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        adapter = _TlsAdapter(settings, connections, is_checked=False)
        session.mount(f"https://{host}/", adapter)
        session.mount(f"https://{host}:", adapter)
    return session


def proxies_for(url: str, settings: PipSettings) -> dict[str, str]:
    """pip's `proxy`, unless NO_PROXY names the host. Without one, requests follows the usual variables."""
    proxy = settings.get("proxy")
    if not proxy or requests.utils.should_bypass_proxies(url, None):
        return {}
    return {"http": proxy, "https": proxy}


class _TlsAdapter(HTTPAdapter):
    """Trusts the system's authorities beside certifi's, which serve a Python that has no store."""

    def __init__(self, settings: PipSettings, connections: int, *, is_checked: bool) -> None:
        super().__init__(pool_maxsize=connections)
        self._settings = settings
        self._is_checked = is_checked
        self._loading = threading.Lock()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        bundle = verify if isinstance(verify, str) else requests.utils.DEFAULT_CA_BUNDLE_PATH
        pips = self._settings.get("cert")
        bundles = (bundle, os.environ.get("SSL_CERT_FILE"), pips if pips and Path(pips).exists() else None)
        with self._loading:  # Otherwise each of the first connections would load the bundles.
            context = _tls_context(
                tuple(filter(None, bundles)) if self._is_checked else None, self._settings.get("client-cert")
            )
        return host, {
            "ssl_context": context,
            "cert_reqs": "CERT_REQUIRED" if self._is_checked else "CERT_NONE",
        }

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The context holds the bundles already; requests would load them again for each connection."""


@functools.cache
def _tls_context(bundles: tuple[str, ...] | None, client_certificate: str | None) -> ssl.SSLContext:
    """With no `bundles`, the server's certificate is not checked."""
    context = _unchecked_context() if bundles is None else _system_context()
    for bundle in dict.fromkeys(bundles or ()):
        try:
            context.load_verify_locations(*((None, bundle) if Path(bundle).is_dir() else (bundle,)))
        except OSError as failure:
            raise InputError(
                f"The certificates in {bundle} cannot be read: {failure.strerror}.",
                "Correct SSL_CERT_FILE or REQUESTS_CA_BUNDLE.",
            ) from None
    try:
        if client_certificate:
            context.load_cert_chain(Path(client_certificate).expanduser())
    except OSError as failure:
        raise InputError(
            f"The client certificate {client_certificate} cannot be read: {failure.strerror}.",
            "Correct `client-cert` in pip's settings.",
        ) from None
    return context


def _unchecked_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _system_context() -> ssl.SSLContext:
    """truststore knows more places of authorities, but loads them again for each connection, one at a time.

    On Windows it leaves the check to the system, and under Wine that passes an unknown authority.
    """
    if os.name == "nt" or (sys.platform == "linux" and ssl.get_default_verify_paths().cafile):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        return context
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
