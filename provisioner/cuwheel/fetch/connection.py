"""An HTTP client with the threads that use it."""

import threading
from typing import TYPE_CHECKING, TypeVar

from cuwheel.core.progress import Listener
from cuwheel.fetch.pip_config import PipSettings, pip_settings
from cuwheel.fetch.threads import Workers

if TYPE_CHECKING:
    from cuwheel.fetch.client import Client

C = TypeVar("C", bound="Connection")


class Connection:
    """Leaving the `with` block stops the workers and ends their requests."""

    def __init__(self, listener: Listener, settings: PipSettings | None = None) -> None:
        self._settings = settings
        self.workers = Workers(lambda: self._client.hang_up() if self._client else None)
        self.listener = listener
        self._connecting = threading.Lock()
        self._client: Client | None = None

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.__exit__()
        if self._client:
            self._client.close()

    @property
    def settings(self) -> PipSettings:
        """By default those of cuwheel's own environment."""
        self._settings = self._settings or pip_settings()
        return self._settings

    @property
    def client(self) -> "Client":
        """It is made on first use, as importing requests takes longer than many an install."""
        with self._connecting:
            if self._client is None:
                from cuwheel.fetch.client import Client

                self._client = Client(self.listener, self.settings)
            return self._client
