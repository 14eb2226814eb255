"""Sets the peers against other tools and settings that could take their places."""

import statistics

import tools
from checkout import ROOT
from report import grid

FILE = ROOT / "bench/race.d/audition.md"


def audition(timer, bugs, count, cap):
    entrants = sorted(tools.PEERS + tools.CANDIDATES, key=lambda tool: tool.name)
    tasks = [(bug, tool) for bug in bugs for tool in entrants]
    timer.build(tasks)
    results = timer.each(lambda bug, tool: timer.series("choose", bug, tool, count, cap), tasks)
    rows = []
    for tool in entrants:
        series = [results[bug, tool] for bug in bugs]
        mean = statistics.geometric_mean(each.median() for each in series)
        speed = statistics.median(each.runs_per_second for each in series)
        found = sum(not each.missed() for each in series)
        rows.append([tool.name, " ".join((*tool.arguments, *tool.env())), found, f"{mean:.3f}", round(speed)])
    FILE.write_text(
        f"# Audition\n\nWritten by `bench/race audition --trials {count} --cap {cap:g}`, on these {len(bugs)} bugs: "
        + ", ".join(f"`{bug.name}`" for bug in bugs)
        + ".\n\n"
        + grid(["Tool", "Arguments", "Bugs found", "Geometric mean of the medians, s", "Runs/s"], rows)
    )
    print(FILE.read_text())
