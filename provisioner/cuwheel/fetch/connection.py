"""An HTTP client with the threads that use it."""

import threading
from typing import TYPE_CHECKING

from cuwheel.fetch.threads import Workers
from cuwheel.progress import Listener

if TYPE_CHECKING:
    from cuwheel.fetch.client import Client


class Connection:
    """Leaving the `with` block stops the workers and ends their requests."""

    def __init__(self, listener: Listener) -> None:
        self.workers = Workers(lambda: self._client.hang_up() if self._client else None)
        self.listener = listener
        self._connecting = threading.Lock()
        self._client: Client | None = None

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.__exit__()
        if self._client:
            self._client.close()

    @property
    def client(self) -> "Client":
        """It is made on first use, as importing requests takes longer than many an install."""
        with self._connecting:
            if self._client is None:
                from cuwheel.fetch.client import Client

                self._client = Client(self.listener)
            return self._client
