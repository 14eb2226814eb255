"""Which bugs are hard, by the peers' times alone, and which half each is in."""

import hashlib
import json
import threading

import tools
from checkout import ROOT, Failure

FILE = ROOT / "bench/race.d/chosen.json"
TRIALS, HARD_SECONDS = 7, 1


def load():
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def half(name):
    return "untuned" if hashlib.sha256(name.encode()).digest()[0] & 1 else "tuning"


def groups(bugs):
    """Each chosen bug's group: `easy`, `tuning` or `untuned`."""
    chosen = load()
    if dropped := chosen.keys() - {bug.name for bug in bugs}:
        raise Failure(f"no bug may be dropped once it is chosen, and these are gone: {', '.join(sorted(dropped))}")
    return {name: entry["group"] for name, entry in chosen.items()}


def choose(timer, bugs):
    """Adds the bugs that are not in the file yet. An entry there is never changed."""
    chosen, lock = load(), threading.Lock()

    def decide(bug):
        entry = {"group": half(bug.name), "model": bug.model, "seconds": {}}
        for peer in tools.PEERS:
            series = timer.series("choose", bug, peer, TRIALS, HARD_SECONDS, only_verdict=True)
            entry["seconds"][peer.name] = series.trials
            if not series.missed():
                entry["group"] = "easy"
                break
        with lock:
            entries = sorted((load() | {bug.name: entry}).items())
            lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries)
            FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    undecided = [bug for bug in bugs if bug.name not in chosen]
    timer.build([(bug, peer) for bug in undecided for peer in tools.PEERS])
    timer.each(decide, [(bug,) for bug in undecided])
