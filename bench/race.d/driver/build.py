"""Builds a binary when it is first needed, and keeps it."""

import functools
import json
import shutil
import sys
import threading

import checkout
import harness
from checkout import WORK, digest, run
from stage import stage

TARGET = WORK / "target"
# Staging and building are one step, since the mutants take turns in one folder.
LOCKS = {"ours": threading.RLock(), "peers": threading.RLock()}
# What is no part of a subject, as for `cargo eventfuzz`.
ENGINES = {"eventfuzz", "libfuzzer-sys", "chaos_theory_libfuzzer"}


@functools.cache
def side_key(side):
    """Of what a side's binaries are made from, but for the subject."""
    if side == "ours":
        sources = checkout.files("src/", "crates/derive/src/", "Cargo.toml")
    else:
        sources = checkout.files("bench/race.d/peers/", "bench/race.d/overlay/")
    return digest(sources, checkout.files("bench/race.d/referee/"), harness.PEER_SOURCES, checkout.machine())


def binary(side, subject, target, kind, with_coverage, companions=()):
    """A peer is built together with its companions, for all of the subject's models."""

    def place(name):
        return WORK / "binaries" / side / subject.name / name / digest(side_key(side), subject.key)

    wanted = harness.binary_name(kind, target)
    if place(wanted).exists():
        return place(wanted)
    with LOCKS[side]:
        if not place(wanted).exists():
            print(f"building {kind} for {subject.name}", file=sys.stderr, flush=True)
            kinds, only = {kind, *companions}, [wanted] if side == "ours" else []
            built = (cargo_fuzz if with_coverage else cargo)(prepare(side, subject, kinds), only)
            for name in only or [harness.binary_name(each, model) for each in kinds for model in subject.targets]:
                keep(built / name, place(name))
    return place(wanted)


def worker(subject, target, cli, cli_key):
    """A folder from which `cli` can run the target at any time, while cargo is idle."""
    place = WORK / "binaries/ours" / subject.name / f"worker_{target}" / digest(side_key("ours"), subject.key, cli_key)
    with LOCKS["ours"]:
        if not (place / "metadata.json").exists():
            print(f"building the worker {target} for {subject.name}", file=sys.stderr, flush=True)
            home = prepare("ours", subject)
            run(cli, "eventfuzz", "list", target, cwd=home, env={"CARGO_TARGET_DIR": str(TARGET)})
            built = max(TARGET.glob(f"eventfuzz/*/{host()}/eventfuzz/{target}"), key=lambda path: path.stat().st_mtime)
            shutil.rmtree(place.parent, ignore_errors=True)
            keep(built, place / built.relative_to(TARGET))
            about = metadata(home)
            root = next(package for package in about["packages"] if package["id"] == about["resolve"]["root"])
            root["targets"] = [each for each in root["targets"] if each["name"] == target]
            root["targets"][0]["src_path"] = str(shutil.copy(root["targets"][0]["src_path"], place))
            (place / "metadata.json").write_text(json.dumps(about | {"target_directory": str(place)}))
    return place


def metadata(home):
    flags = "--format-version", "1", "--filter-platform", host(), "--manifest-path", "fuzz/Cargo.toml"
    return json.loads(run("cargo", "metadata", *flags, cwd=home))


def keep(built, place):
    """Replaces the binary of any older source."""
    if not place.exists():
        shutil.rmtree(place.parent, ignore_errors=True)
        place.parent.mkdir(parents=True)
        shutil.copy(built, place.with_suffix(".new"))
        place.with_suffix(".new").rename(place)


def target_folder(home, kind):
    """One for each side: cargo would take the two copies of a workspace for the same packages."""
    return TARGET / f"{kind}-{home.parent.name}"


def cargo_fuzz(home, only):
    flags = "--sanitizer", "none", "--release", "--target-dir", target_folder(home, "fuzz")
    run("cargo", "fuzz", "build", *flags, *only, cwd=home, env={"RUSTFLAGS": "-Cdebuginfo=0"})
    return target_folder(home, "fuzz") / host() / "release"


def no_libfuzzer():
    """The environment in which libfuzzer-sys compiles nothing."""
    archive = TARGET / "libempty.a"
    if not archive.exists():
        TARGET.mkdir(exist_ok=True)
        archive.write_text("!<arch>\n")
    return {"CUSTOM_LIBFUZZER_PATH": str(archive), "CUSTOM_LIBFUZZER_STD_CXX": "none"}


def cargo(home, only):
    flags = "--release", "--manifest-path", "fuzz/Cargo.toml", "--target-dir", target_folder(home, "plain")
    run("cargo", "build", *flags, *(f"--bin={name}" for name in only), cwd=home, env=no_libfuzzer())
    return target_folder(home, "plain") / "release"


def prepare(side, subject, kinds=()):
    """Stages a subject, with the profile of `cargo eventfuzz`: checks are on in the subject alone."""
    with LOCKS[side]:
        home = stage(side, subject, kinds)
        config = "[profile.release]\nopt-level = 3\ncodegen-units = 1\nlto = false\npanic = 'unwind'\n"
        for package in checked_packages(side, subject, home):
            config += f"[profile.release.package.'{package}']\ndebug-assertions = true\noverflow-checks = true\n"
        (home / ".cargo").mkdir(exist_ok=True)
        (home / ".cargo/new").write_text(config)
        (home / ".cargo/new").rename(home / ".cargo/config.toml")
        return home


@functools.cache
def checked_packages(_side, _subject, home):
    graph = metadata(home)
    packages = {package["id"]: package for package in graph["packages"]}
    nodes, root = {node["id"]: node for node in graph["resolve"]["nodes"]}, graph["resolve"]["root"]
    settings = packages[root]["metadata"].get("eventfuzz", {})
    left_out = ENGINES | set(settings.get("skip", []))
    linked = [root]
    for package in linked:
        for dependency in nodes[package]["deps"]:
            about = packages[dependency["pkg"]]
            is_linked = any(kind["kind"] is None for kind in dependency["dep_kinds"])
            is_macro = any("proc-macro" in target["kind"] for target in about["targets"])
            if is_linked and not is_macro and about["name"] not in left_out and about["id"] not in linked:
                linked.append(about["id"])
    only = settings.get("instrument")
    chosen = (packages[each] for each in linked if each == root or only is None or packages[each]["name"] in only)
    return [f"{package['name']}@{package['version']}" for package in chosen]


@functools.cache
def host():
    return run("rustc", "--print", "host-tuple").strip()


def cli(path):
    """A copy of that `cargo-eventfuzz`, or else of the checkout's."""
    if path is None:
        run("cargo", "build", "--release", "-p", "cargo-eventfuzz", "--target-dir", checkout.ROOT / "target")
        path = checkout.ROOT / "target/release/cargo-eventfuzz"
    return shutil.copy(path, WORK / "cargo-eventfuzz")
