"""The tools, and how each is started."""

import re
from dataclasses import dataclass

import build
import checkout
from checkout import digest


@dataclass(frozen=True)
class Launch:
    command: list
    env: dict


@dataclass(frozen=True)
class Tool:
    name: str
    side: str
    binary: str
    arguments: tuple = ()
    # Sets `LONG` in peers/src/lib.rs.
    long: bool = False

    def key(self):
        return digest(build.side_key(self.side), self.binary, self.arguments, self.long)

    def env(self):
        return {"RACE_LONG": "1"} if self.long else {}

    def built(self, bug):
        alike = [peer.binary for peer in PEERS if type(peer) is type(self)]
        return build.binary(self.side, bug.subject, bug.target, self.binary, isinstance(self, LibFuzzer), alike)


class LibFuzzer(Tool):
    """What `cargo fuzz run` starts."""

    def launch(self, bug, seed):
        return Launch([self.built(bug), f"-seed={seed}", *self.arguments, "corpus"], self.env())


class PropertyTest(Tool):
    def launch(self, bug, seed):
        return Launch([self.built(bug), str(seed), *self.arguments], self.env())


class Check(Tool):
    """`eventfuzz::check`, as `cargo test` calls it."""

    def launch(self, bug, seed):
        settings = {"SEED": seed, "STEPS": 2**62, "HANG_SECONDS": 3600}
        return Launch([self.built(bug)], {f"EVENTFUZZ_{name}": str(value) for name, value in settings.items()})


class Campaign(Tool):
    """`cargo eventfuzz run`. Its arguments are the features to go without."""

    cli, cli_key = None, None

    @classmethod
    def use(cls, path):
        """Takes that `cargo-eventfuzz`, or with `None` builds the checkout's."""
        cls.cli = build.cli(path)
        cls.cli_key = digest(cls.cli.read_bytes())

    def key(self):
        return digest(super().key(), self.cli_key)

    def built(self, bug):
        return build.worker(bug.subject, bug.target, self.cli, self.cli_key)

    def command(self, bug, *arguments):
        """It works in any folder that has a `fuzz/Cargo.toml`."""
        env = {"CARGO": str(checkout.ROOT / "bench/race.d/fixtures/idle-cargo"), "WORKER": str(self.built(bug))}
        return Launch([self.cli, "eventfuzz", *arguments], env | {"EVENTFUZZ_WITHOUT": ",".join(self.arguments)})

    def launch(self, bug, seed):
        # The driver looks for hangs itself, by CPU time.
        return self.command(bug, "run", bug.target, "--time=unlimited", "--timeout=1h", f"--seed={seed}", "--no-history")


def without(features):
    return Campaign(f"without-{features}", "ours", "target", tuple(features.split("+")))


def features():
    """The features of the search that can be turned off."""
    uses = (re.findall(rb'without!\("([\w-]+)"\)', source) for source in checkout.files("src/").values())
    return sorted({name.decode() for names in uses for name in names})


ANY_LENGTH = ("-len_control=0",)
# chaos_theory's inputs take many bytes for each event.
ROOMY = ("-max_len=65536",)

# Those that most often show a bug to be easy come first.
PEERS = [
    PropertyTest("chaos", "peers", "chaos_check", long=True),
    LibFuzzer("arbitrary", "peers", "arbitrary", ANY_LENGTH),
    LibFuzzer("records", "peers", "records", ANY_LENGTH),
    LibFuzzer("mutatis", "peers", "mutatis", long=True),
    PropertyTest("proptest", "peers", "proptest", ("400",)),
]

OURS = [
    Campaign("eventfuzz", "ours", "target"),
    without("hints"),
    LibFuzzer("cargo-fuzz", "ours", "target"),
    Check("cargo-test", "ours", "check"),
]

# Other tools and settings, which `bench/race audition` sets against the peers.
CANDIDATES = [
    PropertyTest("proptest-100", "peers", "proptest", ("100",)),
    PropertyTest("proptest-1600", "peers", "proptest", ("1600",)),
    LibFuzzer("records-growing", "peers", "records"),
    LibFuzzer("arbitrary-growing", "peers", "arbitrary"),
    LibFuzzer("mutatis-short", "peers", "mutatis"),
    PropertyTest("chaos-short", "peers", "chaos_check"),
    LibFuzzer("chaos-libfuzzer", "peers", "chaos", ROOMY, long=True),
    LibFuzzer("chaos-libfuzzer-short", "peers", "chaos", ROOMY),
    LibFuzzer("bolero", "peers", "bolero", ANY_LENGTH),
]
