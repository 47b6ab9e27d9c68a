"""An application that brings a pipeline's environment up to date as it starts.

    python application.py pipeline.yaml envs/example

sync runs in a thread, as it would beside a user interface. Ctrl-C stands for the Cancel button.
"""

import sys
from concurrent.futures import ThreadPoolExecutor, wait

import cuwheel


class Downloads:
    """Adds the reports on single files up to one figure."""

    def __init__(self) -> None:
        self.total = 0
        self.received: dict[str, int] = {}

    def planned(self, plan: cuwheel.Outcome) -> None:
        self.total = plan.total_bytes
        print(f"Python {plan.python}, torch {plan.torch}, {plan.total_bytes:,} bytes to download", flush=True)

    def heard(self, progress: cuwheel.Progress) -> None:
        if progress.step == "download":
            self.received[progress.text] = progress.done

    def show(self) -> None:
        if self.total:
            print(f"{min(1, sum(self.received.copy().values()) / self.total):.0%}", flush=True)


def main(manifest: str, directory: str) -> int:
    downloads, token = Downloads(), cuwheel.CancelToken()
    with ThreadPoolExecutor() as pool:
        syncing = pool.submit(
            cuwheel.sync,
            manifest,
            directory,
            on_plan=downloads.planned,
            listener=downloads.heard,
            cancel=token,
        )
        try:
            while wait([syncing], timeout=0.5).not_done:
                downloads.show()
        except KeyboardInterrupt:
            token.cancel()
    try:
        print(f"Ready: {syncing.result().place}")
    except cuwheel.CuwheelError as error:
        print(f"Failed ({error.code}): {error.message}\n{error.fix}")
        return error.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
