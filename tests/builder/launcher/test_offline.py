import subprocess
import sys

import pytest

from cuwheel_builder.launcher import offline
from tests.support.server import Server


@pytest.mark.skipif(sys.platform != "linux", reason="it uses seccomp")
def test_a_grandchild_cannot_connect_but_pipes_work():
    with Server() as server:
        server.files["a"] = b"fetched"
        code = f"import socket, urllib.request; socket.socketpair(); urllib.request.urlopen('{server.url}/a')"
        command = ["/bin/sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, code]
        assert subprocess.run(command).returncode == 0
        refused = subprocess.run(
            [sys.executable, "-I", offline.__file__, *command], capture_output=True, text=True
        )
    assert ("Network is unreachable" in refused.stderr, len(server.requests)) == (True, 1)
