//! The relay's output and actions, byte for byte.

use std::time::{Duration, SystemTime};

use http1::Side::{Client, Upstream};
use http1::{Action, Config, Relay, Side, Timer, TimerId};

const GET: &str = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
const UPLOAD: &str = "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 500\r\n\r\n";
const NO_CONTENT: &str = "HTTP/1.1 204 \r\n\r\n";

struct Driver {
    relay: Relay,
    armed: [Option<TimerId>; Timer::ALL.len()],
    endings: Vec<Action>,
}

impl Driver {
    fn new() -> Self {
        let relay = Relay::new(Config { buffer: 200.try_into().unwrap(), ..Config::default() });
        let mut driver = Self { relay, armed: Default::default(), endings: Vec::new() };
        driver.poll();
        driver
    }

    /// A relay that has forwarded `request`.
    fn after(request: &str) -> Self {
        let mut driver = Self::new();
        driver.send(Client, request);
        driver.receive(Upstream);
        driver
    }

    fn send(&mut self, from: Side, text: &str) -> usize {
        let taken = self.relay.handle_read(from, text.as_bytes());
        self.poll();
        taken
    }

    fn receive(&mut self, at: Side) -> String {
        let text = String::from_utf8(self.relay.output(at).to_vec()).unwrap();
        self.relay.handle_written(at, text.len());
        self.poll();
        text
    }

    fn status(&mut self) -> String {
        self.receive(Client)[9..12].to_owned()
    }

    fn fire(&mut self, timer: Timer) {
        self.relay.handle_timeout(self.armed[timer as usize].take().expect("it is armed"));
        self.poll();
    }

    fn running(&self) -> Vec<Timer> {
        self.armed.iter().flatten().map(|id| id.timer).collect()
    }

    fn poll(&mut self) {
        while let Some(action) = self.relay.poll_action() {
            match action {
                Action::Arm(id, _) => self.armed[id.timer as usize] = Some(id),
                Action::Cancel(timer) => self.armed[timer as usize] = None,
                ending => self.endings.push(ending),
            }
        }
    }
}

#[test]
fn a_request_is_rewritten_for_the_next_hop() {
    let mut driver = Driver::new();
    driver.send(
        Client,
        "OPTIONS http://a HTTP/1.1\r\nHost: b\r\nConnection: x, host\r\nX: 1\r\nY:2\r\nTE: gzip\r\n\
         Max-Forwards: 3\r\nTransfer-Encoding: Chunked\r\n\r\n\
         011;e\r\nseventeen bytes..\r\n0\r\nX: 3\r\nZ: 4\r\nContent-Length: 1\r\n\r\n",
    );
    assert_eq!(
        driver.receive(Upstream),
        "OPTIONS * HTTP/1.1\r\nHost: a\r\nY: 2\r\nMax-Forwards: 2\r\nVia: 1.1 relay\r\n\
         Transfer-Encoding: chunked\r\n\r\n11\r\nseventeen bytes..\r\n0\r\nZ: 4\r\n\r\n"
    );
}

#[test]
fn a_response_that_runs_to_the_close_is_chunked_and_dated() {
    let mut driver = Driver::after(GET);
    driver.relay.set_date(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400));
    driver.send(Upstream, "HTTP/1.0 200 OK\r\n\r\nhi");
    driver.relay.handle_eof(Upstream);
    assert_eq!(
        driver.receive(Client),
        "HTTP/1.1 200 OK\r\nVia: 1.0 relay\r\nDate: Fri, 02 Jan 1970 00:00:00 GMT\r\n\
         Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
    );
    assert_eq!(driver.endings, [Action::Close(Upstream), Action::Shutdown(Client)]);
    driver.fire(Timer::Linger);
    assert_eq!(driver.endings.last(), Some(&Action::Close(Client)));
}

#[test]
fn an_old_client_gets_no_interim_or_chunks_and_a_reset_if_the_body_is_cut_short() {
    let mut driver = Driver::after("GET / HTTP/1.0\r\n\r\n");
    driver.send(Upstream, "HTTP/1.1 103 \r\n\r\n");
    driver.send(Upstream, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n");
    driver.relay.handle_eof(Upstream);
    let expected = "HTTP/1.1 200 OK\r\nVia: 1.1 relay\r\nConnection: close\r\n\r\nhi";
    assert_eq!(driver.receive(Client), expected);
    assert_eq!(driver.endings, [Action::Close(Upstream), Action::Abort(Client)]);
}

#[test]
fn a_pipelined_request_waits_its_turn() {
    let mut driver = Driver::new();
    assert_eq!(driver.send(Client, &GET.repeat(2)), GET.len());
    driver.receive(Upstream);
    driver.send(Upstream, NO_CONTENT);
    assert_eq!(driver.send(Client, GET), GET.len());
    assert!(driver.receive(Upstream).starts_with("GET"));
}

#[test]
fn a_full_buffer_stops_reading_and_moves_the_wait_to_upstream() {
    let mut driver = Driver::after(UPLOAD);
    assert_eq!(driver.send(Client, &"a".repeat(500)), 200);
    assert_eq!(driver.running(), [Timer::Upstream]);
    driver.receive(Upstream);
    assert_eq!(driver.running(), [Timer::Body]);
}

#[test]
fn a_client_that_expects_continue_is_not_late_until_it_has_it() {
    let mut driver = Driver::after(&UPLOAD.replace("h\r\n", "h\r\nExpect: 100-continue\r\n"));
    assert_eq!(driver.running(), [Timer::Upstream]);
    driver.send(Upstream, "HTTP/1.1 100 Continue\r\n\r\n");
    assert_eq!(driver.status(), "100");
    assert_eq!(driver.running(), [Timer::Body]);
}

#[test]
fn an_early_refusal_stops_the_upload() {
    let mut driver = Driver::after(UPLOAD);
    driver.send(Upstream, "HTTP/1.1 413 \r\nConnection: close\r\n\r\n");
    assert_eq!(driver.send(Client, "more"), 4);
    assert_eq!(driver.receive(Upstream), "");
    assert_eq!(driver.status(), "413");
}

#[test]
fn a_half_closed_client_is_still_answered() {
    let mut driver = Driver::after(GET);
    driver.relay.handle_eof(Client);
    driver.send(Upstream, NO_CONTENT);
    assert_eq!(driver.status(), "204");
    assert_eq!(driver.endings, [Action::Close(Upstream), Action::Close(Client)]);
}

#[test]
fn a_response_that_nobody_asked_for_ends_the_connections() {
    let mut driver = Driver::after(GET);
    driver.send(Upstream, &NO_CONTENT.repeat(2));
    assert_eq!(driver.receive(Client).matches("204").count(), 1);
    assert_eq!(driver.endings, [Action::Close(Upstream), Action::Shutdown(Client)]);
}

#[test]
fn an_unreachable_upstream_is_a_bad_gateway() {
    let mut driver = Driver::new();
    driver.relay.handle_reset(Upstream);
    driver.send(Client, GET);
    assert_eq!(driver.status(), "502");
}

#[test]
fn the_relay_answers_what_it_will_not_forward() {
    for (request, status) in [
        ("OPTIONS * HTTP/1.0\r\nMax-Forwards: 0\r\n\r\n", "200"),
        ("CONNECT h:1 HTTP/1.0\r\n\r\n", "501"),
        ("GET / HTTP/1.1\r\n\r\n", "400"),
        ("GET / HTTP/3.0\r\n", "505"),
    ] {
        let mut driver = Driver::new();
        driver.send(Client, request);
        assert_eq!(driver.receive(Upstream), "");
        assert_eq!(driver.status(), status);
    }
}

#[test]
fn each_timeout_blames_the_side_that_was_late() {
    let cases =
        [("G", Timer::Head, "408"), (UPLOAD, Timer::Body, "408"), (GET, Timer::Upstream, "504")];
    for (sent, timer, status) in cases {
        let mut driver = Driver::after(sent);
        driver.fire(timer);
        assert_eq!(driver.status(), status);
    }
}

#[test]
fn progress_restarts_the_body_timer_but_not_the_head_timer() {
    for (sent, timer, expires) in [(UPLOAD, Timer::Body, false), ("G", Timer::Head, true)] {
        let mut driver = Driver::after(sent);
        let first = driver.armed[timer as usize].unwrap();
        driver.send(Client, "E");
        driver.relay.handle_timeout(first);
        assert_eq!(!driver.relay.output(Client).is_empty(), expires);
    }
}
