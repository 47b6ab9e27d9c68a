"""Run a command that cannot open a network socket, and nor can its children: `offline.py COMMAND...`.

This keeps a build from fetching something unpinned by mistake. It is no sandbox. Linux only.
"""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import socket
import struct
import sys

_SET_SECCOMP, _SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_SOCKET_CALL = {"x86_64": 41, "aarch64": 198}


def forbid_network() -> None:
    instructions = [
        (_LOAD, 0, 0, 0),  # the system call's number
        (_JUMP_IF_EQUAL, 0, 3, _SOCKET_CALL[platform.machine()]),
        (_LOAD, 0, 0, 16),  # its first argument
        (_JUMP_IF_EQUAL, 2, 0, socket.AF_INET),
        (_JUMP_IF_EQUAL, 1, 0, socket.AF_INET6),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _FAIL_WITH | errno.ENETUNREACH),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    prctl, word = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong
    if prctl(_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0)) or prctl(
        _SET_SECCOMP, word(_MODE_FILTER), program
    ):
        cause = os.strerror(ctypes.get_errno())
        sys.exit(f"error: this kernel cannot keep the build off the network ({cause}). Add --allow-network.")


if __name__ == "__main__":
    forbid_network()
    os.execv(sys.argv[1], sys.argv[1:])
