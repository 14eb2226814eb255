"""Lays out a subject and a copy of the library for one side of the race, `ours` or `peers`.

No seed, corpus or known defect is copied. Files are written only when they change, so that cargo
rebuilds no more than it must.
"""

import json
import re
import threading

import checkout
import harness
from checkout import WORK, Failure, digest

SHARED = WORK / "stage" / "shared"
SHARED_LOCK = threading.Lock()
LIBRARY = ("Cargo.toml", "Cargo.lock", "src/", "crates/", "fuzz/Cargo.toml", "fuzz/fuzz_targets/", "docs/hostd.md")
LEFT_OUT = re.compile(r"(^|/)(seeds|corpus|known_defects|witnesses)/.*\.(ron|seed)$")
DERIVES_EVENT = re.compile(
    rb"(#\[derive\([^)]*\bEvent\b[^)]*\)\]\s*(?:(?:#\[|//).*\s*)*)(?:pub(?:\(\w+\))? )?(enum|struct) "
)


def stage(side, subject, kinds):
    """Returns the folder that holds the subject's `fuzz/`."""
    shared = checkout.folder("bench/race.d")
    with SHARED_LOCK:
        write(SHARED, {p: d for p, d in shared.items() if p.startswith(("Cargo.toml", "peers/", "referee/"))})
    tree = WORK / "stage" / side / "library"
    library = (our_library if side == "ours" else peers_library)(checkout.files(*LIBRARY))
    if subject.in_root:
        home, files = tree, library | subject.files()
    else:
        write(tree, exposed(side, library))
        home, files = tree.with_name(subject.name), dict(subject.files())
        for manifest in "Cargo.toml", "fuzz/Cargo.toml":
            pointer = rb'(?m)^(eventfuzz *=.*path = )"[^"]*"'
            files[manifest] = re.sub(pointer, lambda line: b'%s"%s"' % (line[1], bytes(tree)), files[manifest])
    if side == "peers" and any(b"cx.random(" in data for p, data in subject.files().items() if p.endswith(".rs")):
        raise Failure(f"{subject.name} calls `cx.random`, and the peers' programs have no seed")
    files |= harness.files(side, subject.targets, files, kinds)
    write(home, exposed(side, {path: data for path, data in files.items() if not LEFT_OUT.search(path)}))
    return home


def our_library(files):
    files["Cargo.toml"] += dependency("referee")
    files["build.rs"] = build_script('println!("cargo::rustc-cfg=race");')
    return files


def peers_library(files):
    overlay = checkout.folder("bench/race.d/overlay")
    files["Cargo.toml"] += dependency("peers")
    # The judge needs the model's notes, and is built without coverage, where they cost nothing.
    files["build.rs"] = build_script(
        'if std::env::var_os("CARGO_CFG_FUZZING").is_some() { println!("cargo::rustc-cfg=race_peer") }'
    )
    files["src/lib.rs"] += b"#[allow(missing_docs)] pub mod judge;\n#[allow(missing_docs)] pub mod lean;\n"
    files |= {"src/judge.rs": overlay["judge.rs"], "src/lean.rs": overlay["lean.rs"]}
    files["crates/derive/src/event/twin.rs"] = overlay["twin.rs"]
    derive, expansion = "crates/derive/src/event/mod.rs", b"expand::event(item, &body)"
    if expansion not in files[derive]:
        raise Failure(f"{derive} no longer calls `{expansion.decode()}`")
    files[derive] = files[derive].replace(expansion, b"twin::beside(%s, item, &body)" % expansion) + b"mod twin;\n"
    return files


def dependency(name):
    return f'\n[dependencies.{name}]\npath = "{SHARED / name}"\n'.encode()


def build_script(body):
    return f'//! Written by bench/race.\nfn main() {{ println!("cargo::rerun-if-changed=build.rs"); {body} }}\n'.encode()


def exposed(side, files):
    """A public type's twin names the types of its fields, so every event type must be public."""
    if side == "ours":
        return files
    return {p: DERIVES_EVENT.sub(rb"\1pub \2 ", d) if p.endswith(".rs") else d for p, d in files.items()}


def write(folder, files):
    """Compares with what was last written, since cargo adds to the lock files."""
    record = folder / ".written.json"
    before = json.loads(record.read_text()) if record.exists() else {}
    after = {path: digest(data) for path, data in files.items()}
    if before == after:
        return
    record.unlink(missing_ok=True)
    for path in before.keys() - after.keys():
        (folder / path).unlink(missing_ok=True)
    for path in after:
        if before.get(path) != after[path]:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(files[path])
    record.write_text(json.dumps(after))
