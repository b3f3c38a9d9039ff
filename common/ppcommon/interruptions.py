"""Ctrl-C as the way to end a job, with its files left whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# A service manager or `docker stop` sends the second. A program's own handlers stay.
_USUAL = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Interruptions:
    def __init__(self) -> None:
        self.came = False
        self._holding = False

    def interrupt(self, *_: object) -> None:
        self.came = True
        if not self._holding:
            self._holding = True
            raise KeyboardInterrupt

    @contextmanager
    def held(self) -> Iterator[None]:
        """One that comes in this block is raised after it."""
        self._holding = True
        yield
        self._holding = False
        if self.came:
            self.interrupt()

    @contextmanager
    def ending_the_work(self) -> Iterator[None]:
        """One ends this block, and none disturbs the tidying that follows."""
        try:
            yield
            self._holding = True
        except KeyboardInterrupt:
            self.came = self._holding = True


@contextmanager
def interruptions() -> Iterator[Interruptions]:
    """If any came, KeyboardInterrupt is raised at the end."""
    state = Interruptions()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number, usual in _USUAL.items():
                if signal.getsignal(number) == usual:
                    signal.signal(number, state.interrupt)
                    stack.callback(signal.signal, number, usual)
        yield state
    if state.came:
        raise KeyboardInterrupt


def end_at_once_when_told() -> None:
    """Paddle handles SIGTERM unknown to Python, and can hang while it prints its traceback.

    The run would then keep its folder's lock.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
