"""The guard that keeps tests off the network. Nothing here opens a connection beyond loopback."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "event", [("socket.getaddrinfo", "a.invalid", 443), ("socket.connect", None, ("a.invalid", 443))]
)
def test_this_process_is_stopped_and_recorded(network_attempts, event):
    with pytest.raises(OSError, match="may not connect"):
        sys.audit(*event)
    assert network_attempts.pop() == "a.invalid"


def test_a_child_reaches_only_the_proxy_and_is_recorded(network_attempts):
    code = "import urllib.request; urllib.request.urlopen('https://a.invalid/')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "403 Tests may not connect there" in done.stderr
    assert network_attempts.pop().startswith("CONNECT a.invalid:443")
