"""Series of trials. Each trial is saved as it ends, and is never run twice."""

import contextlib
import json
import os
import queue
import statistics
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass

from checkout import WORK, Failure, digest
from judge import Judge
from trial import trial

# No time counts as less.
FLOOR = 0.01


@dataclass
class Series:
    """Each trial's seconds, with `None` for a miss."""

    cap: float
    trials: list
    runs_per_second: float = 0

    def times(self):
        return [self.cap if seconds is None else max(seconds, FLOOR) for seconds in self.trials]

    def median(self):
        return statistics.median(self.times())

    def misses(self):
        return self.trials.count(None)

    def missed(self):
        return 2 * self.misses() > len(self.trials)


class Timer:
    def __init__(self, jobs):
        self.jobs, self.cores, self.stopping = jobs, queue.SimpleQueue(), threading.Event()
        allowed = sorted(os.sched_getaffinity(0))
        for slot in range(max(jobs, len(allowed))):
            self.cores.put(allowed[slot % len(allowed)])
        self.file, self.saved = WORK / "trials.jsonl", {}
        for line in self.file.read_text().splitlines() if self.file.exists() else []:
            record = json.loads(line)
            self.saved[record["id"]] = record

    def series(self, round_, bug, tool, count, cap, only_verdict=False):
        """Stops once most trials have missed, or with `only_verdict` once most have not."""
        series, records = Series(cap, []), []
        with contextlib.ExitStack() as stack:
            judge = None
            for index in range(count):
                name = digest(round_, bug.name, tool.binary, index)
                key = digest(name, bug.subject.key, bug.fixed.key, tool.key())
                record = self.saved.get(key)
                if not record or not record["found"] and record["seconds"] < cap:
                    judge = judge or stack.enter_context(contextlib.closing(Judge(bug)))
                    about = {"id": key, "round": round_, "bug": bug.name, "tool": tool.name}
                    record = self.save(about | self.trial(tool, bug, judge, 1 + int(name, 16) % 2**30, cap))
                records.append(record)
                series.trials.append(round(record["seconds"], 5) if record["found"] and record["seconds"] < cap else None)
                finds = len(series.trials) - series.misses()
                if 2 * max(series.misses(), finds if only_verdict else 0) > count:
                    break
        series.runs_per_second = round(sum(r["runs"] for r in records) / sum(r["seconds"] for r in records))
        if judge:
            times = " ".join("-" if seconds is None else f"{seconds:.2f}" for seconds in series.trials)
            print(f"{bug.name:44} {tool.name:18} {series.runs_per_second:8}/s  {times}", file=sys.stderr, flush=True)
        return series

    def trial(self, *arguments):
        if self.stopping.is_set():
            raise Failure("stopped")
        core = self.cores.get()
        try:
            return trial(*arguments, core)
        finally:
            self.cores.put(core)

    def save(self, record):
        # An interrupt reaches the tools too, and must not pass for a crash.
        if not self.stopping.is_set():
            with open(self.file, "a") as file:
                file.write(json.dumps(record) + "\n")
            self.saved[record["id"]] = record
        return record

    def each(self, work, tasks):
        """Maps `work` over tuples of arguments."""
        pool = ThreadPoolExecutor(self.jobs)
        try:
            pending = {pool.submit(work, *task): task for task in tasks}
            return {pending[done]: done.result() for done in as_completed(pending)}
        except BaseException:
            self.stopping.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def build(self, tasks):
        """Builds all that these pairs of a bug and a tool need, so that no trial runs beside a build."""

        def build_side(side):
            for bug, tool in tasks:
                if side == "peers":
                    Judge(bug).close()
                if tool.side == side:
                    tool.built(bug)

        self.each(build_side, [("peers",), ("ours",)])
