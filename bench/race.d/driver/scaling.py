"""What `cargo eventfuzz` costs on programs and corpora of one size, and of 10 times that size."""

import shutil

import catalog
import checkout
import tools
from report import grid
from trial import children_cpu, empty_project

EVENTS, FILES = 6000, 1000


def subject():
    source = checkout.files("bench/race.d/fixtures/gate.rs")
    listed = '\n[[bin]]\nname = "gate"\npath = "fuzz_targets/gate.rs"\n'
    manifest = checkout.text("fuzz/Cargo.toml").replace('models = { path = "../crates/models" }\n', "") + listed
    files = {"fuzz/Cargo.toml": manifest.encode(), "fuzz/fuzz_targets/gate.rs": next(iter(source.values()))}
    return catalog.subject("gate", ["gate"], source, lambda: files, in_root=True)


def program(places, turns=0):
    """The turns are spread evenly, and the last ends it."""
    events = [f"Visit({place % 65536})" for place in places]
    for turn in range(turns, 0, -1):
        events.insert(len(places) * turn // turns, "Turn")
    return "(events: [\n" + "".join(f"{event},\n" for event in events) + "])\n"


def compare(trials):
    with empty_project() as home:
        measure(home, trials)


def measure(home, trials):
    file, corpus, gate = home / "program.ron", home / "fuzz/campaigns/gate/corpus", subject()

    def tool(*arguments, status=0):
        launch = tools.OURS[0].command(catalog.Bug("gate", "", "gate", "gate", gate, gate), *arguments)
        return children_cpu(launch.command, home, launch.env, status)

    def replay(size):
        file.write_text(program(range(size)))
        return tool("replay", "gate", file)

    def shrink(size):
        file.write_text(program(range(size), turns=5))
        return tool("shrink", "gate", file, status=1)

    def minimize(size):
        shutil.rmtree(corpus, ignore_errors=True)
        corpus.mkdir(parents=True)
        for index in range(size):
            (corpus / f"{index}.ron").write_text(program(range(index, index + 30)))
        return tool("corpus", "minimize", "gate")

    rows = []
    for job, size, unit in (replay, EVENTS, "events"), (shrink, EVENTS, "events"), (minimize, FILES, "files"):
        idle, usual, large = (min(job(each) for _ in range(trials)) for each in (0, size, 10 * size))
        usual, large = usual - idle, large - idle
        rows.append([job.__name__, f"{size} {unit}", f"{usual:.3f}", f"{large:.3f}", f"{large / usual:.1f}"])
    print(f"CPU seconds, the least of {trials}, less that of the same command on an empty input.\n")
    print(grid(["Command", "Size", "At that size", "At 10 times", "Ratio"], rows))
