"""The race proper: times the tools afresh, confirms losses, and writes the results."""

import json
import sys
from pathlib import Path

import figures
import plot
import report
import tools
from choice import HARD_SECONDS
from timing import FLOOR

LATER, CONFIRMING_TRIALS = 2, 31
# The plot shows the first of these that was run.
GROUP_NAMES = {"untuned": "Hard, untuned bugs", "tuning": "Hard bugs of the tuning half", "easy": "Easy bugs"}


def race(timer, settings, bugs, groups, entrants, json_file):
    def series(bug, tool):
        cap = settings["tuning_cap" if groups[bug.name] == "tuning" else "cap"]
        # Some peer finds an easy bug within this time, so the others can no longer be the best.
        if groups[bug.name] == "easy" and tool.side == "peers":
            cap = min(cap, HARD_SECONDS)
        return timer.series(settings["round"], bug, tool, settings["trials"], cap)

    def heat(tasks):
        timer.build(tasks)
        return {} if settings["only_build"] else timer.each(series, tasks)

    easy, campaign = [bug for bug in bugs if groups[bug.name] == "easy"], tools.OURS[0]
    for_hard_bugs = tools.PEERS + tools.CANDIDATES + tools.OURS[1:]
    results = heat([(bug, tool) for bug in bugs for tool in entrants if bug not in easy or tool not in for_hard_bugs])
    # Nothing counts as sooner than the floor, so the other easy bugs cannot be lost.
    contested = [bug for bug in easy if (bug, campaign) in results and results[bug, campaign].median() > LATER * FLOOR]
    results |= heat([(bug, tool) for bug in contested for tool in entrants if tool.side == "peers"])
    if settings["only_build"]:
        return
    table = {bug.name: {tool.name: results[bug, tool] for tool in entrants if (bug, tool) in results} for bug in bugs}
    confirmations = confirm(timer, settings, bugs, table) if settings["confirm"] else []
    ours = [tool for tool in entrants if tool.side == "ours"]
    write(report.data(settings, bugs, groups, table, ours, confirmations), Path(json_file))


def confirm(timer, settings, bugs, table):
    """Runs `cargo eventfuzz` and the best peer again, on each bug where it looks much later."""
    ours, peers, suspects = tools.OURS[0], {peer.name: peer for peer in tools.PEERS}, {}
    for bug in bugs:
        row = table[bug.name]
        if {ours.name, *peers} <= row.keys():
            peer = figures.best(row, peers)
            if row[ours.name].median() > LATER * row[peer].median():
                suspects[bug] = peers[peer]

    def series(bug, tool):
        return timer.series(f"{settings['round']}, confirming", bug, tool, CONFIRMING_TRIALS, settings["cap"])

    again = timer.each(series, [(bug, tool) for bug, peer in suspects.items() for tool in (ours, peer)])
    return [
        {
            "bug": bug.name,
            "peer": peer.name,
            "times_later": (later := again[bug, ours].median() / again[bug, peer].median()),
            "confirmed": later > LATER,
            "tools": {tool.name: report.describe(again[bug, tool]) for tool in (ours, peer)},
        }
        for bug, peer in suspects.items()
    ]


def write(data, json_file):
    tables = report.markdown(data)
    by_group = {group: [bug for bug in data["bugs"] if bug["group"] == group] for group in GROUP_NAMES}
    group = next(group for group, bugs in by_group.items() if bugs)
    title = f"{GROUP_NAMES[group]} found, of {len(by_group[group])}"
    json_file.parent.mkdir(parents=True, exist_ok=True)
    json_file.write_text(json.dumps(data, indent=1) + "\n")
    json_file.with_suffix(".md").write_text(tables)
    json_file.with_suffix(".svg").write_text(plot.svg(title, by_group[group], data["settings"]["cap"], report.PEERS))
    print(tables)
    print(f"Wrote {json_file}, and the tables and the plot beside it.", file=sys.stderr)
