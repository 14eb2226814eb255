//! The server's side of a stream multiplexer in the manner of HTTP/2: flow control, resets, a guard
//! against floods of resets, and a shutdown in two steps. Data is stood for by its length.

use std::collections::{BTreeMap, VecDeque};

use crate::bug::Bug;

pub const INITIAL_WINDOW: i32 = 32;
pub const RECEIVE_WINDOW: i32 = 256;
const MAX_FRAME: i32 = 16;

pub enum Incoming {
    Open(u32),
    Data { id: u32, len: i32, end: bool },
    Reset(u32),
    StreamCredit(u32, i32),
    Credit(i32),
    InitialWindow(i32),
    DrainAck,
}

pub enum Outgoing {
    Data {
        id: u32,
        len: i32,
        end: bool,
    },
    Reset(u32),
    Credit(i32),
    /// Asks the peer to open no more streams.
    Drain,
    GoAway,
}

pub struct TooManyResets;

#[derive(Clone, Copy, Default, Hash, PartialEq, Debug)]
pub enum Phase {
    #[default]
    Open,
    Draining,
    GoneAway,
}

#[derive(Default)]
struct Stream {
    window: i32,
    unsent: i32,
    unread: i32,
    end_wanted: bool,
    end_sent: bool,
    end_received: bool,
    /// Whether it is in `ready` or `starved`.
    queued: bool,
}

#[derive(Default)]
pub struct Connection {
    phase: Phase,
    max_streams: usize,
    max_resets: u8,
    /// The peer's resets, less one for each stream that has since run to its end.
    resets: u8,
    initial_window: i32,
    window: i32,
    unannounced: i32,
    streams: BTreeMap<u32, Stream>,
    ready: VecDeque<u32>,
    /// Streams that wait for the connection's window. Each that is woken wakes the next.
    starved: VecDeque<u32>,
    control: VecDeque<Outgoing>,
}

impl Connection {
    pub fn new(max_streams: usize, max_resets: u8, window: i32) -> Self {
        Self { max_streams, max_resets, window, initial_window: INITIAL_WINDOW, ..Self::default() }
    }

    pub fn handle_frame(&mut self, frame: Incoming) -> Result<(), TooManyResets> {
        match frame {
            Incoming::Open(id) if self.streams.len() == self.max_streams => {
                self.control.push_back(Outgoing::Reset(id));
            }
            Incoming::Open(id) => {
                self.streams
                    .insert(id, Stream { window: self.initial_window, ..Stream::default() });
            }
            Incoming::Data { id, len, end } => {
                if let Some(stream) = self.streams.get_mut(&id) {
                    stream.unread += len;
                    stream.end_received = end;
                    self.retire_if_done(id);
                } else if Bug::MuxGoawayCredit.off() || self.phase != Phase::GoneAway {
                    self.release(len);
                }
            }
            Incoming::Reset(id) => {
                self.resets += u8::from(self.discard(id));
                if self.resets > self.max_resets {
                    return Err(TooManyResets);
                }
            }
            Incoming::StreamCredit(id, increment) => {
                self.streams.entry(id).and_modify(|stream| stream.window += increment);
                self.schedule(id);
            }
            Incoming::Credit(increment) => {
                self.window += increment;
                self.wake_starved();
            }
            Incoming::InitialWindow(window) => self.change_initial_window(window),
            Incoming::DrainAck => {
                self.phase = Phase::GoneAway;
                self.control.push_back(Outgoing::GoAway);
            }
        }
        Ok(())
    }

    pub fn write(&mut self, id: u32, len: i32, end: bool) {
        if let Some(stream) = self.streams.get_mut(&id) {
            stream.unsent += len;
            stream.end_wanted = end;
            self.schedule(id);
        }
    }

    pub fn read(&mut self, id: u32, most: i32) -> i32 {
        let Some(stream) = self.streams.get_mut(&id) else { return 0 };
        let len = most.min(stream.unread);
        stream.unread -= len;
        self.release(len);
        if Bug::MuxResetRefund.on() {
            self.remove_if_done(id);
        } else {
            self.retire_if_done(id);
        }
        len
    }

    pub fn reset(&mut self, id: u32) {
        if self.discard(id) {
            self.control.push_back(Outgoing::Reset(id));
        }
    }

    pub fn shut_down(&mut self) {
        self.phase = Phase::Draining;
        self.control.push_back(Outgoing::Drain);
    }

    pub fn poll_frame(&mut self) -> Option<Outgoing> {
        if let Some(frame) = self.control.pop_front() {
            return Some(frame);
        }
        loop {
            let id = self.ready.pop_front()?;
            let Some(stream) = self.streams.get_mut(&id) else {
                if Bug::MuxResetLosesWake.off() {
                    self.wake_starved();
                }
                continue;
            };
            if stream.unsent > 0 && stream.window <= 0 {
                stream.queued = false;
                if Bug::MuxShrinkLosesWake.off() {
                    self.wake_starved();
                }
                continue;
            }
            if (Bug::MuxEmptyEndStarved.on() || stream.unsent > 0) && self.window == 0 {
                self.starved.push_back(id);
                continue;
            }
            let len = stream.unsent.min(stream.window.max(0)).min(self.window).min(MAX_FRAME);
            self.window -= len;
            stream.window -= len;
            stream.unsent -= len;
            stream.queued = false;
            let end = stream.end_wanted && stream.unsent == 0;
            stream.end_sent = end;
            self.wake_starved();
            self.schedule(id);
            self.retire_if_done(id);
            return Some(Outgoing::Data { id, len, end });
        }
    }

    pub fn is_open(&self, id: u32) -> bool {
        self.streams.contains_key(&id)
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    fn change_initial_window(&mut self, window: i32) {
        let change = window - std::mem::replace(&mut self.initial_window, window);
        for (&id, stream) in &mut self.streams {
            stream.window += change;
            if stream.window > 0 && stream.unsent > 0 && !stream.queued {
                stream.queued = true;
                self.ready.push_back(id);
            } else if stream.window <= 0
                && let Some(place) = self.starved.iter().position(|&starved| starved == id)
            {
                self.starved.remove(place);
                if Bug::MuxShrinkKeepsQueued.off() {
                    stream.queued = false;
                }
            }
        }
    }

    fn schedule(&mut self, id: u32) {
        if let Some(stream) = self.streams.get_mut(&id)
            && !stream.queued
            && (stream.unsent > 0 || stream.end_wanted && !stream.end_sent)
        {
            stream.queued = true;
            self.ready.push_back(id);
        }
    }

    fn wake_starved(&mut self) {
        if self.window > 0 {
            self.ready.extend(self.starved.pop_front());
        }
    }

    /// Gives received bytes back to the peer, half a window at a time.
    fn release(&mut self, len: i32) {
        self.unannounced += len;
        if self.unannounced < RECEIVE_WINDOW / 2 {
            return;
        }
        let increment = std::mem::take(&mut self.unannounced);
        match self.control.back_mut() {
            Some(Outgoing::Credit(waiting)) => {
                *waiting =
                    if Bug::MuxCreditOverwritten.on() { increment } else { *waiting + increment };
            }
            _ => self.control.push_back(Outgoing::Credit(increment)),
        }
    }

    fn discard(&mut self, id: u32) -> bool {
        let Some(stream) = self.streams.remove(&id) else { return false };
        self.starved.retain(|&starved| starved != id);
        self.release(stream.unread);
        true
    }

    fn remove_if_done(&mut self, id: u32) -> bool {
        let done = |stream: &Stream| stream.end_sent && stream.end_received && stream.unread == 0;
        self.streams.get(&id).is_some_and(done) && self.streams.remove(&id).is_some()
    }

    fn retire_if_done(&mut self, id: u32) {
        if self.remove_if_done(id) {
            self.resets = self.resets.saturating_sub(1);
        }
    }
}
