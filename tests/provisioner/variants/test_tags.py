import pytest

from cuwheel.variants.markers import marker_environment
from cuwheel.variants.tags import glibc_of, platform_tags


def test_a_machine_accepts_each_manylinux_up_to_its_glibc():
    tags = platform_tags("linux_aarch64", "2.12")
    assert (tags[0], tags[-1]) == ("manylinux_2_12_aarch64", "linux_aarch64")
    assert {glibc_of(tag) for tag in tags[:-1]} == {f"2.{minor}" for minor in range(5, 13)}
    assert "manylinux2010_aarch64" in tags
    assert platform_tags("win_amd64", "2.28") == ["win_amd64"]


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("win_amd64", ("win32", "AMD64")),
        ("manylinux_2_28_aarch64", ("linux", "aarch64")),
        ("any", ("linux", "x86_64")),
    ],
)
def test_markers(platform, expected):
    markers = marker_environment("3.13t", platform)
    assert (markers["sys_platform"], markers["platform_machine"], markers["python_version"]) == (
        *expected,
        "3.13",
    )
