"""Runs a function in a child process, which is a copy-on-write snapshot of this one.

Only the forking thread lives on in the child, so the work must touch no lock, socket or logger.
"""

import gc
import os
import signal
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

_NICENESS = 5

# Since Python 3.12. The child keeps to the rule above.
warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning, __name__)


class ChildFailed(Exception):
    pass


class Child:
    """It starts at once, and ends itself after `seconds`, even if this process is gone by then."""

    def __init__(self, work: Callable[[], bytes], seconds: float) -> None:
        self._pipe, writing = os.pipe()
        collecting = gc.isenabled()
        gc.disable()  # In the child, a collection would close the other threads' database connections.
        try:
            self._pid = os.fork()
            if not self._pid:
                _be_child(work, writing, seconds)
        except OSError:
            os.close(self._pipe)
            raise
        finally:
            os.close(writing)
            if collecting:
                gc.enable()

    def result(self) -> bytes:
        """Blocks until the child has ended. Call it once, or the child is never reaped."""
        with open(self._pipe, "rb") as pipe:
            output = pipe.read()
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        if code == -signal.SIGALRM:
            raise TimeoutError
        if code:
            raise ChildFailed(output.decode(errors="replace") if code > 0 else f"ended by signal {-code}")
        return output


def _be_child(work: Callable[[], bytes], pipe: int, seconds: float) -> NoReturn:
    code = 1
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
        # Or a connection that the parent closes would stay open.
        os.closerange(3, pipe)
        os.closerange(pipe + 1, os.sysconf("SC_OPEN_MAX"))
        os.nice(_NICENESS)
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")  # Short of memory, Linux takes the child first.
        try:
            output, failed = work(), False
        except Exception:
            output, failed = traceback.format_exc().encode(), True
        with open(pipe, "wb") as file:
            file.write(output)
        code = int(failed)
    finally:
        os._exit(code)
