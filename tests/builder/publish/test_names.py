import pytest
from huggingface_hub.utils import validate_repo_id
from hypothesis import given
from hypothesis import strategies as st

from cuwheel_builder.publish.names import parse_dataset, parse_repo


@pytest.mark.parametrize(
    "text",
    ["me/a.b-c", "datasets/me/a.b-c", "hf://datasets/me/a.b-c/", "https://huggingface.co/datasets/me/a.b-c"],
)
def test_every_spelling_gives_the_same_dataset(text):
    assert parse_repo(text) == "me/a.b-c"


def test_a_revision_is_read_but_not_published_to():
    assert parse_dataset("hf://datasets/me/wheels@refs%2Fpr%2F1") == ("me/wheels", "refs/pr/1")
    with pytest.raises(ValueError, match="main branch"):
        parse_repo("me/wheels@v1")


@pytest.mark.parametrize(
    "text", ["wheels", "me/../x", "a/b/c", "me/x y", "me/x`id`", "hf://me/model", "me/x.git"]
)
def test_what_names_no_dataset_is_refused(text):
    with pytest.raises(ValueError, match="OWNER/NAME"):
        parse_repo(text)


@given(st.lists(st.sampled_from(["a", "_", "-", ".", ".git", "/", "/b", "é"]), max_size=7).map("".join))
def test_what_is_accepted_the_client_accepts_too(text):
    try:
        repo = parse_repo(f"o{text}")
    except ValueError:
        return
    validate_repo_id(repo)
    assert repo.count("/") == 1
