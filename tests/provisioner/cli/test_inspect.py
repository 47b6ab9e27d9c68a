import json

from tests.support.binaries import NEW_ABI_SYMBOL, elf, fatbin, torch_extension
from tests.support.wheels import make_wheel


def test_json(cli, tmp_path):
    code = fatbin(["8.6", "9.0a"], ["10.0f"], isa="8.8", compression="zstd")
    libraries = {"demo/_C.so": torch_extension(code, versions=["GLIBC_2.27"])}
    wheel = make_wheel(tmp_path, version="1.0+cu128torch2.7", libraries=libraries)
    facts = json.loads(cli("inspect", wheel, "--json").out)
    library = facts["libraries"]["demo/_C.so"]
    assert (facts["file"], facts["glibc"], len(facts["sha256"])) == (wheel.name, "2.27", 64)
    assert facts["label"] == {"cuda": "12.8", "torch": "2.7", "torch_or_later": False, "cxx11abi": None}
    assert (library["cubin"], library["ptx"], library["ptx_isa"]) == (["sm_86", "sm_90a"], ["sm_100f"], "8.8")
    assert (library["fatbins"][0]["compression"], library["torch_symbols"]) == ("zstd", [NEW_ABI_SYMBOL])


def test_several_wheels_give_a_list(cli, tmp_path):
    wheels = [make_wheel(tmp_path, name) for name in "ab"]
    assert [each["file"] for each in json.loads(cli("inspect", *wheels, "--json").out)] == [
        w.name for w in wheels
    ]


def test_text(cli, tmp_path):
    libraries = {"demo/_C.so": torch_extension(), "demo/plain.so": elf()}
    text = cli("inspect", make_wheel(tmp_path, version="1+cu130cxx11abiFALSE", libraries=libraries)).out
    assert "native on RTX 30 and 40, by JIT on H100" in text
    assert "sm_86 cubins and sm_86 PTX in 1 fatbin (PTX 8.0, not compressed)" in text
    assert "Its name says CUDA 13.0, but it was built with CUDA 12" in text
    assert "Its name says cxx11abiFALSE" in text
    assert "plain.so" not in text


def test_no_text_of_a_wheel_drives_the_terminal(cli, tmp_path):
    escape = "\x1b]0;owned\x07\x9b2J"
    library = torch_extension(needed=[escape], versions=["GLIBC_9.9"])
    wheel = make_wheel(
        tmp_path, libraries={f"{escape}.so": library}, metadata={"License": escape}, tag="py3-none-any"
    )
    (tmp_path / "machine.json").write_text(
        json.dumps({"glibc": "2.31", "executable": escape, "python": "3.11"})
    )
    doctor = ["doctor", "--machine", tmp_path / "machine.json"]
    for words in (["inspect"], ["inspect", "--json"], doctor, [*doctor, "--json"]):
        text = cli(*words, wheel).out
        assert "owned" in text
        assert text.replace("\n", "").isprintable()


def test_bad_input_gives_a_status_and_a_next_step(cli, tmp_path):
    wheel = make_wheel(tmp_path)
    wheel.write_bytes(wheel.read_bytes()[:-30])
    cut, missing = cli("inspect", wheel), cli("inspect", tmp_path / "no.whl")
    assert (cut.status, missing.status) == (4, 2)
    assert "Download or build it again" in cut.err
