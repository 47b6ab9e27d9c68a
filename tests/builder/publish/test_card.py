import pytest
import yaml
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cuwheel.core.errors import InputError
from cuwheel.manifest.load import load_manifest
from cuwheel.manifest.model import ManifestEntry
from cuwheel_builder.publish.card import BEGIN, END, updated_card
from cuwheel_builder.publish.rendering import markdown_text
from tests.support.dists import LINUX_312, add_wheel

HOSTILE = f"<img src=x> | [a](b) **c** _d_ `e` $$f$$ {END} &amp;"


def rendered(text):
    return BeautifulSoup(
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text), "html.parser"
    )


def card_of(dist, old=None):
    return updated_card(old, "me/wheels", load_manifest(dist).wheels)


def rows_under(page, heading):
    table = page.find(string=heading).find_next("table")
    return [[cell.text for cell in row.find_all("td")] for row in table.tbody.find_all("tr")]


def test_each_platform_has_a_table_of_the_facts(tmp_path):
    file = add_wheel(tmp_path, tag=LINUX_312, torch="2.7.0")
    add_wheel(tmp_path, "strict", tag="cp311-cp311-win_amd64", cubin=["8.9"], ptx=[], commercial=False)

    card = card_of(tmp_path)

    page = rendered(card)
    gpus = "native on RTX 30 and 40, by JIT on H100, B200 and RTX 50, not on A100 and RTX 20"
    assert rows_under(page, "Linux x86-64") == [
        ["demo 1.0+cu128torch2.7", "cp312, manylinux_2_28, C++11 ABI", "2.7.0", "12.8", gpus, "MIT"]
    ]
    ((*_, windows_gpus, licence),) = rows_under(page, "Windows x64")
    assert windows_gpus.startswith("native on RTX 40, not on")
    assert licence == "MIT (non-commercial)"
    assert "Not for commercial use: strict." in page.text
    link = f"/resolve/main/{file.replace('+', '%2B')}#sha256={load_manifest(tmp_path).sums[file]}"
    assert page.table.a["href"].endswith(link)
    assert f'pip install "{page.table.a["href"]}"' in page.text
    assert yaml.safe_load(card.split("---\n")[1])["viewer"] is False


def test_an_entry_that_was_never_measured_says_so():
    card = updated_card(None, "me/wheels", [ManifestEntry(file="a-1-py3-none-any.whl", sha256="a" * 64)])

    assert rows_under(rendered(card), "Any system")[0][4] == "not inspected"


def test_text_outside_the_generated_part_is_kept(tmp_path):
    add_wheel(tmp_path)
    own = "---\nlicense: other\n---\n# Ours\n\nBefore.\n"
    first = card_of(tmp_path, own) + "\nAfter.\n"
    add_wheel(tmp_path, "later")

    second = card_of(tmp_path, first)

    assert second.startswith(own)
    assert second.endswith(f"{END}\n\nAfter.\n")
    assert "later" in second
    assert card_of(tmp_path, second) == second


@pytest.mark.parametrize("old", [BEGIN, END, END + BEGIN, (BEGIN + END) * 2])
def test_damaged_marks_cost_no_text(tmp_path, old):
    add_wheel(tmp_path)

    with pytest.raises(InputError, match="marks"):
        card_of(tmp_path, old)


def test_markup_in_a_wheel_stays_text(tmp_path):
    add_wheel(tmp_path, "a_b_c", tag=LINUX_312, metadata={"Summary": HOSTILE, "License-Expression": HOSTILE})

    card = card_of(tmp_path)

    page = rendered(card)
    assert rows_under(page, "Packages") == [["a_b_c", HOSTILE]]
    assert rows_under(page, "Linux x86-64")[0][-1] == HOSTILE
    assert card_of(tmp_path, card) == card


def test_markup_in_a_path_stays_inside_its_link():
    entry = ManifestEntry(file='x) <b>"`$(id)/a-1-py3-none-any.whl', sha256="a" * 64)

    page = rendered(updated_card(None, "me/wheels", [entry]))

    assert page.table.a["href"].endswith("a" * 64)
    assert "$(id)" not in page.text
    assert not page.b


@given(st.text("ab_*`~[]()<>&#|\\!$:/@. w", max_size=20))
def test_any_text_comes_out_of_a_table_cell_as_it_went_in(text):
    cell = rendered(f"| head |\n|---|\n| ({markdown_text(text)}) |\n").td

    assert cell.text == f"({text})"
    assert not cell.find_all()


def test_what_the_hub_would_make_a_link_or_a_formula_is_broken_up():
    text = markdown_text("https://a.example www.a.example me@a.example $$x$$ \\\\(x\\\\)\n# line")

    assert not any(mark in text for mark in ("://", "www.", "@", "$", "\\", "\n"))
