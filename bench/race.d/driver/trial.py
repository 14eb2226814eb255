"""One tool against one bug: starts it, keeps its time, and stops it. See referee/src/lib.rs."""

import contextlib
import mmap
import os
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import Failure

POLL = 0.02
# One run that takes this much CPU time, or this long with none at all, is a hang.
HANG_CPU, HANG_WALL = 2, 120
MOST_DEATHS = 50


def trial(tool, bug, judge, seed, cap, core):
    """A tool that dies of anything but the bug is started again, with the clock still running."""
    result = {"found": None, "seconds": 0, "runs": 0, "other_hits": 0, "deaths": 0}
    while result["seconds"] < cap and not result["found"]:
        with Attempt(tool.launch(bug, seed + result["deaths"]), bug, core) as attempt:
            ending = attempt.watch(judge, cap - result["seconds"])
            result["seconds"] += attempt.seconds
            result["runs"] += attempt.runs
            result["other_hits"] += attempt.other_hits
            if ending in ("Hang", "Crash") and ending not in bug.invariants:
                result["deaths"] += 1
                print(f"{tool.name} on {bug.name}: {ending}, which is not the bug", file=sys.stderr)
                if result["deaths"] > MOST_DEATHS:
                    raise Failure(f"{attempt.log()}\n{tool.name} keeps dying on {bug.name}")
            elif result["seconds"] < cap:
                result["found"] = ending
    return result


class Stopwatch:
    """The CPU time of some processes, all threads included, each from when it was added."""

    def __init__(self):
        self.start, self.latest = {}, {}

    def add(self, pid):
        if pid not in self.start:
            self.start[pid] = self.read(pid)

    def read(self, pid):
        # The id that `clock_getcpuclockid` gives on Linux. A process that is gone keeps its last time.
        with contextlib.suppress(OSError):
            self.latest[pid] = time.clock_gettime(~pid << 3 | 2)
        return self.latest[pid]

    def excuse(self, pid, since):
        self.start[pid] += self.read(pid) - since

    def seconds(self):
        return sum(self.read(pid) - start for pid, start in self.start.items())


@contextlib.contextmanager
def empty_project():
    """A folder in memory, with what each tool expects to find."""
    with tempfile.TemporaryDirectory(prefix="race", dir="/dev/shm") as folder:
        for name in "corpus", "fuzz":
            Path(folder, name).mkdir()
        Path(folder, "fuzz/Cargo.toml").touch()
        yield Path(folder)


class Attempt(contextlib.ExitStack):
    """One start of a tool."""

    def __init__(self, launch, bug, core):
        super().__init__()
        self.seconds, self.runs, self.other_hits = 0, 0, 0
        self.stopwatch, self.links = Stopwatch(), {}
        self.folder = self.enter_context(empty_project())
        (self.folder / "runs").write_bytes(bytes(8))
        with open(self.folder / "runs") as runs:
            self.counter = self.enter_context(mmap.mmap(runs.fileno(), 8, prot=mmap.PROT_READ))
        self.listener = self.enter_context(socket.create_server(str(self.folder / "socket"), family=socket.AF_UNIX))
        env = {**os.environ, **launch.env, **dict(bug.env), "RACE_FOLDER": str(self.folder), "RUST_BACKTRACE": "0"}
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                ["taskset", "-c", str(core), *launch.command],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.callback(self.stop)

    def stop(self):
        for pid in set(self.links.values()) - {self.process.pid}:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")[-6000:]

    def watch(self, judge, cap):
        """Returns the invariant that broke, `Hang`, `Crash`, or `None` at the cap."""
        moved = time.monotonic()
        while True:
            for ready in select.select([self.listener, *self.links], [], [], POLL)[0]:
                ending = self.admit() if ready is self.listener else self.hear(ready, judge)
                moved = time.monotonic()
                if ending:
                    return ending
            if not self.links:
                if self.process.poll() is not None:
                    raise Failure(f"{self.log()}\n{self.process.args} ended before its first run")
                continue
            now, runs = self.stopwatch.seconds(), struct.unpack("Q", self.counter)[0]
            if runs != self.runs:
                self.seconds, self.runs, moved = now, runs, time.monotonic()
                if now >= cap:
                    return None
            elif now - self.seconds > HANG_CPU or time.monotonic() - moved > HANG_WALL:
                return "Hang"

    def let_fail(self):
        """Upholds the violation that a tool of one process waits on. Returns its CPU time from there on."""
        next(iter(self.links)).send(b"\1")
        os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
        return self.stopwatch.seconds() - self.seconds

    def admit(self):
        link = self.enter_context(self.listener.accept()[0])
        self.links[link] = struct.unpack("iii", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        receive(link)
        self.stopwatch.add(self.links[link])
        self.stopwatch.add(self.process.pid)
        link.send(b"\0")

    def hear(self, link, judge):
        pause = receive(link)
        self.seconds, self.runs = self.stopwatch.seconds(), struct.unpack("Q", self.counter)[0]
        if not pause:
            del self.links[link]
            return "Crash"
        paused_at = self.stopwatch.read(self.links[link])
        link.send(b"\0")
        invariant = judge.uphold(*receive(link))
        self.stopwatch.excuse(self.links[link], paused_at)
        if not invariant:
            self.other_hits += 1
            link.send(b"\0")
        return invariant


def receive(link):
    """A message's kind and body, or `None` if the process has ended."""
    with contextlib.suppress(ConnectionResetError):
        if head := link.recv(5, socket.MSG_WAITALL):
            size = struct.unpack("<I", head[1:])[0]
            return head[:1], link.recv(size, socket.MSG_WAITALL) if size else b""


def children_cpu(command, cwd, env, status=None):
    """Runs a command to its end, and returns the CPU time of it and all that it waited for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **env}, capture_output=True, errors="replace")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if status not in (None, done.returncode):
        raise Failure(f"{done.stderr[-4000:]}\n{command} exited {done.returncode}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
