import _thread
import asyncio
import time

from cuwheel_builder.toolchain.conda import run_to_the_end


def test_a_call_ends_only_when_the_native_thread_that_answered_has_left_python():
    left = []

    def answer(loop, future):
        loop.call_soon_threadsafe(future.set_result, 42)
        time.sleep(0.05)  # as rattler's does while it waits for the GIL
        left.append(True)

    async def call():
        loop = asyncio.get_running_loop()
        _thread.start_new_thread(answer, (loop, future := loop.create_future()))
        return await future

    assert (run_to_the_end(call()), left) == (42, [True])
