"""`pin` and `export --out` write through to the user's file, and keep what it was."""

import json
import os
import stat
import threading

import pytest

from cuwheel.manifest.load import load_manifest
from tests.support.pipelines import linux_only, pure_wheel


@pytest.fixture(params=["pin", "export"])
def write(request, cli, dist):
    wheel = dist.add()

    def run(path):
        words = ["pin", wheel, "--manifest"] if request.param == "pin" else ["export", dist, "--out"]
        result = cli(*words, path)
        assert result.status == 0, result.err

    return run


@pytest.fixture
def file(tmp_path, write):
    """An earlier result, as an editor on Windows saves it."""
    write(path := tmp_path / "real.yaml")
    path.write_bytes(b"".join(line + b"\r\n" for line in path.read_bytes().splitlines()[:2]))
    return path


@linux_only
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_and_the_mode(write, file, tmp_path, link):
    file.chmod(0o600)
    link(file, tmp_path / "link.yaml")
    write(tmp_path / "link.yaml")
    assert file.samefile(tmp_path / "link.yaml")
    assert ("sha256" in file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (True, 0o600)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_line_ends(write, file, encoding):
    file.write_bytes(file.read_bytes().decode().encode(encoding))
    write(file)
    assert file.read_bytes().count(b"\r\n") == file.read_bytes().count(b"\n") > 2


@linux_only
def test_a_fifo(write, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    # A thread, since a command that tried to read the pipe would wait for ever.
    writer = threading.Thread(target=write, args=[fifo], daemon=True)
    writer.start()
    writer.join(20)
    assert (b"sha256" in os.read(reader, 1 << 16), fifo.is_fifo()) == (True, True)
    os.close(reader)


@pytest.mark.parametrize(
    ("name", "text"), [("m.json", None), ("m.json", "{}"), ("m.yaml", '{\n\t"name": "a"}')]
)
def test_json_stays_json(cli, tmp_path, name, text):
    if text:
        (tmp_path / name).write_text(text)
    for package in ("one", "two"):
        assert cli("pin", pure_wheel(tmp_path, package), "--manifest", tmp_path / name).status == 0
    assert len(json.loads((tmp_path / name).read_bytes())["wheels"]) == 2
    assert [entry.wheel.name for entry in load_manifest(tmp_path / name).wheels] == ["one", "two"]
