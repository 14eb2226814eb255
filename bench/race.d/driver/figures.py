"""From series of trials to the race's figures."""

import random
import statistics

import tools

RESAMPLES = 2000
GROUPS = {"untuned": {"untuned"}, "tuning": {"tuning"}, "hard": {"untuned", "tuning"}}


def rivals(tool):
    """The peers that one of our tools is set against."""
    if isinstance(tool, tools.Check):
        return ["proptest"]
    kind = tools.LibFuzzer if isinstance(tool, tools.LibFuzzer) else tools.Tool
    return [peer.name for peer in tools.PEERS if isinstance(peer, kind)]


def best(row, names):
    """The one with the least median, and then the fewest misses. `row` maps tools to series."""
    return min(names, key=lambda name: (row[name].median(), row[name].misses() / len(row[name].trials)))


def missed_by_all(row):
    return len(row) > 1 and all(series.missed() for series in row.values())


def figure(rows, ours, peers):
    """How many times sooner `ours` is than the best of `peers`, over the rows that have them all."""
    rows = [row for row in rows if {ours, *peers} <= row.keys() and not missed_by_all(row)]
    if not rows:
        return None
    ratios = [row[best(row, peers)].median() / row[ours].median() for row in rows]
    rng = random.Random(0)

    def resampled(series):
        return statistics.median(rng.choices(series.times(), k=len(series.trials)))

    def resampled_ratio(row):
        return min(resampled(row[peer]) for peer in peers) / resampled(row[ours])

    means = [statistics.geometric_mean(map(resampled_ratio, rng.choices(rows, k=len(rows)))) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    return {
        "times_sooner": round(statistics.geometric_mean(ratios), 2),
        "interval": [round(low, 2), round(high, 2)],
        "median_ratio": round(statistics.median(ratios), 2),
        "bugs": len(rows),
        "missed_by_peers": sum(row[best(row, peers)].missed() for row in rows),
        "missed_by_ours": sum(row[ours].missed() for row in rows),
    }


def all_figures(table, groups, ours):
    """By tool and then group. `table` maps a bug's name to its row."""
    found = {}
    for tool in ours:
        for name, members in GROUPS.items():
            if members <= {groups[bug] for bug in table}:
                rows = [row for bug, row in table.items() if groups[bug] in members]
                if result := figure(rows, tool.name, rivals(tool)):
                    found.setdefault(tool.name, {})[name] = result
    return found
