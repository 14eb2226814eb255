"""The race's results, as data and as Markdown tables."""

import checkout
import figures
import tools

PEERS = [peer.name for peer in tools.PEERS]
LEGEND = """# Results of the race

Median CPU seconds of {trials} trials, capped at {cap:g} s ({tuning_cap:g} s on the tuning half); docs/race.md has the method.
Run on {cpu} with {cores} cores, {rustc} and {cargo_fuzz}.

The peers are {peers}. Every other column is eventfuzz, in one of its hosts.
`>` marks a median that is a miss, and `*` one with some misses. A tool with a blank cell was not timed.
"""


def describe(series):
    return {
        "median": series.median(),
        "missed": series.missed(),
        "seconds": series.trials,
        "runs_per_second": series.runs_per_second,
    }


def data(settings, bugs, groups, table, ours, confirmations):
    by_tool = figures.all_figures(table, groups, ours)
    untuned = by_tool.get("eventfuzz", {}).get("untuned", {})
    return {
        "headline": untuned.get("times_sooner") if settings["complete"] else None,
        "settings": settings,
        "machine": checkout.machine(),
        "commit": checkout.run("git", "describe", "--always", "--dirty").strip(),
        "figures": by_tool,
        "missed_by_all": [name for name, row in table.items() if figures.missed_by_all(row)],
        "confirmations": confirmations,
        "bugs": [
            {
                "name": bug.name,
                "kind": bug.kind,
                "model": bug.model,
                "group": groups.get(bug.name),
                "tools": {tool: describe(series) for tool, series in table[bug.name].items()},
            }
            for bug in bugs
        ],
    }


def markdown(report):
    apart = report["missed_by_all"]
    parts = [
        (f"{group.capitalize()} bugs", times([b for b in report["bugs"] if b["group"] == group and b["name"] not in apart]))
        for group in ("untuned", "tuning", "easy")
    ]
    parts.append(("Missed by every tool", times([bug for bug in report["bugs"] if bug["name"] in apart], with_ratios=False)))
    rows = [
        [c["bug"], c["peer"], f"{c['times_later']:.2f}", "yes" if c["confirmed"] else "no"] for c in report["confirmations"]
    ]
    parts.append(("Bugs that looked over 2 times later", grid(["Bug", "Peer", "Times later, afresh", "Confirmed"], rows)))
    rows = [
        [tool, group, f["bugs"], f["times_sooner"], "{} to {}".format(*f["interval"]), f["median_ratio"]]
        + [f"{f['missed_by_peers']} and {f['missed_by_ours']}"]
        for tool, by_group in report["figures"].items()
        for group, f in by_group.items()
    ]
    head = ["Tool", "Group", "Bugs", "Times sooner", "95% interval", "Median ratio", "Missed by peers, and by it"]
    parts.append(("Figures", grid(head, rows)))
    legend = LEGEND.format(peers=", ".join(PEERS), **report["machine"], **report["settings"])
    return legend + "".join(f"\n## {title}\n\n{body}" for title, body in parts if body)


def times(bugs, with_ratios=True):
    names = list(dict.fromkeys(tool for bug in bugs for tool in bug["tools"]))

    def cell(result):
        if result is None:
            return ""
        if result["missed"]:
            return f">{result['median']:g}"
        return f"{result['median']:.2f}{'*' if None in result['seconds'] else ''}"

    def ratio(results):
        if not {"eventfuzz", *PEERS} <= results.keys() or not with_ratios:
            return ""
        return f"{min(results[peer]['median'] for peer in PEERS) / results['eventfuzz']['median']:.2f}"

    rows = [[bug["name"], *(cell(bug["tools"].get(name)) for name in names), ratio(bug["tools"])] for bug in bugs]
    return grid(["Bug", *names, "Times sooner"], rows)


def grid(head, rows):
    if not rows:
        return ""
    lines = [[str(cell) for cell in line] for line in (head, ["---"] * len(head), *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
