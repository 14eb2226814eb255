//! Several jobs, and several nodes on loopback.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::TcpListener;

use crate::support::*;

pub const SECRET: u64 = 0x71c3_9a05_e2d4_68bf;

/// What the `Courier` model compares hashes with.
pub fn lock() -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(SECRET)
}

/// Starts a node that listens, and gives its address.
fn hub(scratch: &Scratch, args: &[&str]) -> (Running, String) {
    let mut running =
        scratch.start(&[&["--time=unlimited", "--keep-going", "--listen=0"], args].concat());
    running.wait_for("listening on 127.0.0.1:");
    let text = running.text();
    let address = text.lines().find_map(|line| line.strip_prefix("listening on ")).unwrap();
    (running, address.to_owned())
}

fn join(scratch: &Scratch, address: &str) -> Running {
    scratch.start(&["--time=unlimited", "--keep-going", "--connect", address])
}

/// `survivor` gets a program that it cannot find, and fuzzes on after `victim` is killed.
fn outlives(mut survivor: Running, victim: Running) {
    survivor.wait_for("arrived");
    victim.kill_9();
    survivor.goes_on();
    let ended = survivor.ctrl_c().exits(1).says("it was interrupted").never_says("error");
    assert_eq!(events(&ended.finding().1), [format!("Number({SECRET})")]);
}

#[test]
fn a_node_gets_programs_from_its_hub_and_outlives_it() {
    let (hub, address) = hub(&Scratch::new("hub_knows", "Courier").with("SECRET", SECRET), &[]);
    outlives(join(&Scratch::new("node_waits", "Courier").with("LOCK", lock()), &address), hub);
}

#[test]
fn a_hub_gets_programs_from_a_node_and_outlives_it() {
    let (hub, address) = hub(&Scratch::new("hub_waits", "Courier").with("LOCK", lock()), &[]);
    outlives(hub, join(&Scratch::new("node_knows", "Courier").with("SECRET", SECRET), &address));
}

#[test]
fn a_resumed_corpus_travels_down_a_tree() {
    let root = Scratch::new("tree_root", "Courier");
    put(&root.working_corpus().join("a.ron"), &format!("(events: [Number({SECRET})])"));
    let (_root, address) = hub(&root, &[]);
    let (branch, address) = hub(&Scratch::new("tree_branch", "Courier"), &["--connect", &address]);
    outlives(join(&Scratch::new("tree_leaf", "Courier").with("LOCK", lock()), &address), branch);
}

#[test]
fn programs_of_another_vocabulary_are_dropped() {
    let (_hub, address) = hub(&Scratch::door("hub_of_doors", ""), &[]);
    let mut stranger = join(&Scratch::new("stranger", "LaterDoor"), &address);
    stranger.wait_for("another node has different events");
    assert_eq!(stranger.ctrl_c().exits(0).target()["shared"]["received"], 0);
}

#[test]
fn a_port_that_is_taken_or_has_no_node_is_named() {
    let scratch = Scratch::door("no_peer", "");
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = other.local_addr().unwrap().port().to_string();
    scratch.run(&["--listen", &port]).exits(2).says("Address already in use");
    let hang_up = std::thread::spawn(move || other.accept().map(drop));
    scratch.run(&["--connect", &port]).exits(2).says(&format!("cannot join 127.0.0.1:{port}"));
    hang_up.join().unwrap().unwrap();
}

#[test]
fn jobs_share_what_they_find() {
    let mut running = Scratch::door("jobs", "").start(&["--time=unlimited", "--jobs=3"]);
    running.wait_until("two progress lines", |r| r.text().matches("runs/s").count() >= 2);
    let ended = running.ctrl_c().exits(0);
    let shared = |field: &str| ended.target()["shared"][field].as_u64().unwrap();
    assert!(shared("received") > 0 && shared("received") <= 2 * shared("sent"), "{}", ended.json);
}

#[cfg(target_os = "linux")]
#[test]
fn no_port_is_opened_unless_asked_for() {
    let scratch = Scratch::door("ports", "");
    for (option, expected) in [("--jobs=1", 0), ("--jobs=2", 0), ("--listen=0", 1)] {
        let mut running = scratch.start(&["--time=unlimited", option]);
        running.wait_for("fuzzing ports");
        let process = format!("/proc/{}", running.id());
        let tcp =
            ["tcp", "tcp6"].map(|table| std::fs::read_to_string(format!("{process}/net/{table}")));
        let tcp: String = tcp.into_iter().flatten().collect();
        let inodes = tcp.lines().filter_map(|socket| socket.split_whitespace().nth(9));
        let sockets: Vec<_> = inodes.map(|inode| format!("socket:[{inode}]")).collect();
        let open = std::fs::read_dir(format!("{process}/fd")).unwrap().flatten();
        let open = open.filter_map(|fd| fd.path().read_link().ok());
        let ports = open.filter(|link| sockets.iter().any(|socket| link.as_os_str() == &**socket));
        assert_eq!(ports.count(), expected, "{option}");
        running.ctrl_c().exits(0);
    }
}
