"""Real git repositories."""

import subprocess

from tests.support.programs import require
from tests.support.recipes import write_files


def git(directory, *words):
    settings = ["-c", "user.name=A", "-c", "user.email=a@example.invalid", "-c", "protocol.file.allow=always"]
    done = subprocess.run(
        [require("git"), *settings, *map(str, words)], cwd=directory, check=True, capture_output=True
    )
    return done.stdout.decode().strip()


def commit(directory, files):
    write_files(directory, files)
    git(directory, "init")
    git(directory, "add", ".")
    git(directory, "commit", "-m", "step")
    return git(directory, "rev-parse", "HEAD")
