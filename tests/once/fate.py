"""What befalls each worker that gunicorn forks. The first $WRITGATE_KILLS of them are killed.

A file named `enough` ends that early. The link `kills` then says how many it came to.

A worker counts the steps that it passes. At a seeded one it sets a kernel timer, whose SIGKILL
comes a random moment later, wherever the worker is by then. So few kills are spent on an idle
worker, and they land inside the gate's and the database's commits too.
"""

import ctypes
import gc
import os
import random
import signal
import time

import writgate

KILLS, SEED = int(os.environ["WRITGATE_KILLS"]), os.environ["WRITGATE_SEED"]
PAST_THE_LEASE = 1.5
STOPS = {2: "written", 5: "committed"}  # by the worker's number, of every hundred
_libc = ctypes.CDLL(None, use_errno=True)


def _signal_self(number, delay):
    timer, sigev_signal = ctypes.c_void_p(), 0
    event = (ctypes.c_int * 16)(0, 0, number, sigev_signal)  # struct sigevent, with 64-bit pointers
    when = (ctypes.c_long * 4)(0, 0, int(delay), int(delay % 1 * 1e9))  # struct itimerspec
    if _libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)) or (
        _libc.timer_settime(timer, 0, when, None)
    ):
        raise OSError(ctypes.get_errno(), "no timer")


class Fate:
    def __init__(self):
        self._number, self._doomed = -1, True
        os.register_at_fork(before=self._count, after_in_child=self._begin)

    def _count(self):
        self._number += 1
        if self._doomed and (self._number == KILLS or os.path.exists("enough")):
            self._doomed = False
            os.symlink(str(self._number), "kills")  # a link is written whole
        gc.freeze()  # or each worker would copy the pages that its collector visits

    def _begin(self):
        self._choose = random.Random(f"{SEED}-{self._number}")
        doomed = self._doomed
        self._stop_at = STOPS.get(self._number % 100) if doomed else None
        self._steps_left = self._choose.randint(1, 8) if doomed else -1
        self._file = os.open(f"at/{self._number}", os.O_CREAT | os.O_WRONLY)
        self.note("idle")

    def note(self, step):
        """The worker's file says where it was when it died."""
        os.pwrite(self._file, step.ljust(10).encode(), 0)

    def reach(self, step):
        self.note(step)
        if step == self._stop_at:
            self._stop_at = None
            os.mknod(f"stopped/{self._number}")
            _signal_self(signal.SIGCONT, PAST_THE_LEASE)
            os.kill(os.getpid(), signal.SIGSTOP)
        elif self._stop_at is None:
            self._steps_left -= 1
            if self._steps_left == 0:
                _signal_self(signal.SIGKILL, 10 ** self._choose.uniform(-5, -2.5))


fate = Fate()


class Gate(writgate.Gate):
    """The real gate, which tells `fate` of its steps."""

    def submit(self, *arguments):
        fate.note("verifying")
        try:
            return super().submit(*arguments)
        finally:
            fate.note("idle")

    def _decide_marked(self, *arguments):
        fate.reach("deciding")
        decided = super()._decide_marked(*arguments)
        if isinstance(decided, int):
            fate.reach("started")
        return decided

    def complete(self, *arguments, **options):
        fate.reach("committed")
        return super().complete(*arguments, **options)

    def _settle(self, *arguments, **report):
        fate.reach("settling")
        return super()._settle(*arguments, **report)
