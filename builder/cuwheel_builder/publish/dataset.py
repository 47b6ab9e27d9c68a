"""A dataset on the Hub: read it at one commit, and commit on top of that one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from huggingface_hub import CommitOperationAdd, HfApi, RepoFile, get_session
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from cuwheel.core.errors import IntegrityError
from cuwheel.core.progress import Listener, null_listener
from cuwheel.documents import text
from cuwheel.fetch.locations import hub_endpoint, join_location, parse_location
from cuwheel_builder.publish.hub import NoDatasetError, with_retries
from cuwheel_builder.publish.snapshot import DOCUMENTS, Snapshot, Stored, Upload

T = TypeVar("T")

_KIND = "dataset"


class Dataset:
    def __init__(self, repo: str, listener: Listener = null_listener) -> None:
        self.repo = repo
        self._listener = listener
        self._api = HfApi(endpoint=hub_endpoint(), library_name="cuwheel")

    def snapshot(self, revision: str | None = None) -> Snapshot:
        """One with no commit, if the dataset does not exist or is hidden from us."""
        try:
            commit = self._call(
                "read", lambda: self._api.dataset_info(self.repo, revision=revision).sha or ""
            )
        except NoDatasetError:
            return Snapshot(self.repo)
        files = self._call("list", lambda: self._files(commit))
        documents = {
            name: text.decode(self.read(name, commit), f"{name} of {self.repo}")
            for name in DOCUMENTS
            if name in files
        }
        return Snapshot(self.repo, commit, files, documents)

    def read(self, path: str, commit: str) -> bytes:
        """A small file. Reading stops just past the limit for a document."""
        url = str(join_location(parse_location(f"hf://datasets/{self.repo}@{commit}"), path))

        def download() -> bytes:
            data = bytearray()
            with get_session().stream("GET", url, headers=build_hf_headers()) as response:
                hf_raise_for_status(response)
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > text.MAX_BYTES:
                        break
            return bytes(data)

        return self._call(f"read {path} from", download)

    def create(self, *, private: bool) -> None:
        self._call(
            "create",
            lambda: self._api.create_repo(self.repo, repo_type=_KIND, private=private or None, exist_ok=True),
        )

    def commit(self, uploads: Sequence[Upload], summary: str, parent: str) -> None:
        """Commit on top of `parent`.

        Raises MovedError unless `parent` is still the head. That makes a repeated request harmless.
        """
        operations = [_operation(upload) for upload in uploads]
        self._call(
            "commit to",
            lambda: self._api.create_commit(
                self.repo, operations, commit_message=summary, repo_type=_KIND, parent_commit=parent
            ),
        )

    def _files(self, commit: str) -> dict[str, Stored]:
        return {
            file.path: Stored(file.size, file.blob_id, file.lfs.sha256 if file.lfs else None)
            for file in self._api.list_repo_tree(self.repo, recursive=True, revision=commit, repo_type=_KIND)
            if isinstance(file, RepoFile)
        }

    def _call(self, verb: str, call: Callable[[], T]) -> T:
        return with_retries(f"{verb} the dataset {self.repo}", call, self._listener)


def _operation(upload: Upload) -> CommitOperationAdd:
    operation = CommitOperationAdd(upload.path, upload.content)
    if operation.upload_info.sha256.hex() != upload.sha256:
        raise IntegrityError(
            f"{upload.path} changed while it was being published.", "Publish again when the build has ended."
        )
    return operation
