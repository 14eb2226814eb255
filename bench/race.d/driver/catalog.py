"""The bugs, and the source of the code that has them."""

import csv
import functools
import re
import shlex
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

import checkout
from checkout import ROOT, digest, run

PLANTED = "bench/race.d/planted"
NOT_SUBJECTS = ("crates/cli/", "crates/derive/", "crates/engine/", "crates/live/", "crates/self-fuzz/")


@dataclass(frozen=True)
class Subject:
    """What one build covers: a project with a `fuzz/` package."""

    name: str
    targets: tuple[str, ...]
    # Of everything that makes the models what they are.
    key: str
    # Gives its files. A subject `in_root` has only those that differ from the checkout's.
    files: Callable[[], dict] = field(compare=False)
    in_root: bool = False


@dataclass(frozen=True)
class Bug:
    name: str
    kind: str
    model: str
    target: str
    subject: Subject
    # The same without the bug, and without `env`.
    fixed: Subject
    env: tuple = ()
    # Those that it is said to break. They matter only for `Hang` and `Crash`, which leave no program.
    invariants: tuple = ()
    # A regex for the shrunk trace, where the fixed release fixed several bugs.
    shows: str = ""


def bugs():
    return [*planted(), *real(), *mutants()]


def subject(name, targets, sources, files, in_root=False):
    code = {path: data for path, data in sources.items() if path.endswith((".rs", ".toml", ".lock", ".patch", "/bug", "/glue"))}
    code = {path: data for path, data in code.items() if "/tests/" not in path}
    uses_kits = any(re.search(rb"\bkit::", data) for data in code.values())
    key = digest(name, code, checkout.files("src/kit/") if uses_kits else {})
    return Subject(name, tuple(targets), key, functools.cache(files), in_root)


def planted():
    rows = list(csv.DictReader(checkout.text(f"{PLANTED}/bugs.tsv").splitlines(), delimiter="\t"))
    models = {row["model"]: row["model"].split("::")[1] for row in rows}

    def files():
        manifest = (
            '[package]\nname = "planted-fuzz"\nedition = "2024"\n[package.metadata]\ncargo-fuzz = true\n'
            '[workspace]\n[dependencies]\neventfuzz = { path = "" }\nlibfuzzer-sys = "0.4"\n'
            'planted = { path = ".." }\n'
        )
        found = checkout.folder(PLANTED)
        for model, target in models.items():
            manifest += f'[[bin]]\nname = "{target}"\npath = "fuzz_targets/{target}.rs"\n'
            found[f"fuzz/fuzz_targets/{target}.rs"] = f"eventfuzz::target!({model});\n".encode()
        return {**found, "fuzz/Cargo.toml": manifest.encode()}

    one = subject("planted", models.values(), checkout.files(f"{PLANTED}/src/"), files)
    for row in rows:
        target = models[row["model"]]
        env, invariants = (("PLANTED_BUG", row["name"]),), tuple(row["invariants"].split(","))
        yield Bug(row["name"], "planted", f"planted/{target}", target, one, one, env, invariants)


def real():
    for path in sorted(checkout.files("bench/real-bugs.d/")):
        if path.endswith("/bug"):
            name = path.split("/")[-2]
            about = dict(word.split("=", 1) for word in shlex.split(checkout.text(path), comments=True))
            sources = checkout.files(f"examples/{about['example']}/", f"bench/real-bugs.d/{name}/")
            buggy, fixed = (
                subject(f"{name}-{version}", [about["target"]], sources, functools.partial(pinned, name, version))
                for version in (about["buggy"], about["fixed"])
            )
            model = f"{about['example']}/{about['target']}"
            yield Bug(name, "real", model, about["target"], buggy, fixed, (), (about.get("breaks"),), about.get("shows", ""))


def pinned(bug, version):
    with tempfile.TemporaryDirectory() as scratch:
        run(ROOT / "bench/pin-example", bug, version, f"{scratch}/copy")
        return read_folder(Path(scratch, "copy"))


def mutants():
    sources = {p: d for p, d in checkout.files("crates/", "fuzz/fuzz_targets/").items() if not p.startswith(NOT_SUBJECTS)}
    patches = sorted(path for path in checkout.files("fuzz/mutants/") if path.endswith(".patch"))
    for path in patches:
        target, name = path.removesuffix(".patch").split("/")[-2:]
        clean = subject(target, [target], sources, functools.partial(patched, target, None), in_root=True)
        with_patch = {**sources, **checkout.files(path)}
        mutant = subject(f"{target}-{name}", [target], with_patch, functools.partial(patched, target, path), True)
        listed = re.findall(r"\w+", " ".join(re.findall(r"^(?:Invariant|Also):(.*)", checkout.text(path), re.M)))
        yield Bug(mutant.name, "mutant", target, target, mutant, clean, invariants=tuple(listed))


def patched(target, patch):
    # Models that this one does not use are left out, since each mutant would compile them again.
    library = "crates/models/src/lib.rs"
    modules, used = re.findall(r"(?m)^(?:pub )?mod (\w+);", checkout.text(library)), [target]
    for module in used:
        code = b"".join(checkout.files(f"crates/models/src/{module}/", f"crates/models/src/{module}.rs").values())
        paths = b" ".join(re.findall(rb"\b(?:crate|super)::(?:\{[^;]*|\w+)", code)).decode()
        used += [other for other in modules if other not in used and re.search(rf"\b{other}\b", paths)]
    lines = checkout.text(library).splitlines(True)
    kept = [line for line in lines if not any(line.endswith(f"mod {m};\n") for m in modules if m not in used)]
    changed = {library: "".join(kept).encode()}
    if patch:
        with tempfile.TemporaryDirectory() as scratch:
            for path in re.findall(r"^--- a/(\S+)", checkout.text(patch), re.M):
                Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, path).write_text(checkout.text(path))
            run("patch", "-p1", "--batch", "--forward", "--no-backup-if-mismatch", "-i", ROOT / patch, cwd=scratch)
            changed |= read_folder(Path(scratch))
    return changed


def read_folder(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
