//! The Stream kit, on a small decoder with one fault at a time.

use std::future::poll_fn;
use std::task::Poll;

use bytes::{Buf, BytesMut};
use eventfuzz::kit::{
    Codec, Counting, Decode, Encoder, Input, Output, Stream, StreamEvent, StreamRule,
};
use eventfuzz::{Bytes, Context, Event, Model};

#[global_allocator]
static HEAP: Counting = Counting::SYSTEM;

const NONE: u8 = 0;
const DROPS_A_SPLIT_LENGTH: u8 = 1;
const SPLIT_CHANGES_THE_ERROR: u8 = 2;
const FLUSHES_AT_THE_END: u8 = 3;
const ONE_RECORD_A_READ: u8 = 4;
const REPEATS_AN_ITEM: u8 = 5;
const LOSES_A_WAKE_UP: u8 = 6;
const KEEPS_THE_LAST_RECORD_ONLY: u8 = 7;
const HAS_NO_LIMIT: u8 = 8;
const KEEPS_A_LOG: u8 = 9;
const LEAKS_ON_ERROR: u8 = 10;
const PANICS_AFTER_THE_END: u8 = 11;
const ERRS_AFTER_THE_END: u8 = 12;

const MAX_RECORD: usize = 100;
const MAX_MESSAGE: usize = 300;

#[derive(Event)]
struct Message(#[event(max_len = MAX_RECORD)] Vec<u8>);

/// A message is records of a two-byte length and that many bytes, then an empty record.
#[derive(Clone, Event)]
struct Records<const FAULT: u8, const IS_WAIVED: bool = false>;

impl<const FAULT: u8, const IS_WAIVED: bool> Decode for Records<FAULT, IS_WAIVED> {
    type Message = Message;
    type Item = Vec<u8>;
    const WAIVED: &[StreamRule] = if IS_WAIVED { &[StreamRule::NoTruncatedItem] } else { &[] };
    const HORIZON: usize = 4096;

    fn send(&self, Message(message): &Message, out: &mut Encoder<Vec<u8>>) {
        for record in out.fragments(message).chain([&[][..]]) {
            let len = out.length(record.len()) as u16;
            out.put(len.to_be_bytes()).put(record);
        }
        out.expect(message.clone());
    }

    fn receive(&self, input: Input, out: &mut Output<Vec<u8>>) {
        let mut reader = Reader::<FAULT>::default();
        let next = |cx: &mut std::task::Context| match input.poll_next(cx) {
            Poll::Ready(Some(read)) if read.is_empty() && FAULT == LOSES_A_WAKE_UP => Poll::Pending,
            poll => poll,
        };
        let outcome = input.block_on(async {
            while let Some(read) = poll_fn(next).await {
                reader.push(&read, out)?;
            }
            reader.drain(usize::MAX, out)
        });
        match outcome {
            Err(error) => {
                out.error(error);
                if FAULT == LEAKS_ON_ERROR {
                    std::mem::forget(reader);
                }
            }
            Ok(()) if FAULT == FLUSHES_AT_THE_END && !reader.message.is_empty() => {
                out.item(reader.message);
            }
            Ok(()) if FAULT == ERRS_AFTER_THE_END && out.call_again() => {
                out.error(reader.reads);
            }
            Ok(()) => assert!(!(out.call_again() && FAULT == PANICS_AFTER_THE_END)),
        }
    }
}

#[derive(Default)]
struct Reader<const FAULT: u8> {
    buffer: BytesMut,
    message: Vec<u8>,
    log: Vec<usize>,
    reads: usize,
}

impl<const FAULT: u8> Reader<FAULT> {
    fn push(&mut self, read: &[u8], out: &mut Output<Vec<u8>>) -> Result<(), &'static str> {
        if FAULT == DROPS_A_SPLIT_LENGTH && self.buffer.len() == 1 {
            self.buffer.clear();
        }
        self.buffer.extend_from_slice(read);
        self.reads += 1;
        self.drain(if FAULT == ONE_RECORD_A_READ { 1 } else { usize::MAX }, out)
    }

    fn drain(&mut self, records: usize, out: &mut Output<Vec<u8>>) -> Result<(), &'static str> {
        for _ in 0..records {
            let Some(&len) = self.buffer.first_chunk() else { break };
            let len = usize::from(u16::from_be_bytes(len));
            if len > MAX_RECORD {
                return Err(if FAULT == SPLIT_CHANGES_THE_ERROR && self.reads > 1 {
                    "cut off"
                } else {
                    "record too long"
                });
            }
            let Some(record) = self.buffer.get(2..2 + len) else { break };
            if FAULT == KEEPS_THE_LAST_RECORD_ONLY && len > 0 {
                self.message.clear();
            }
            self.message.extend_from_slice(record);
            if self.message.len() > MAX_MESSAGE && FAULT != HAS_NO_LIMIT {
                return Err("message too long");
            }
            if len == 0 {
                self.log.extend((FAULT == KEEPS_A_LOG).then_some(self.message.len()));
                out.item(std::mem::take(&mut self.message));
            }
            self.buffer.advance(if FAULT == REPEATS_AN_ITEM && len == 0 { 0 } else { 2 + len });
        }
        Ok(())
    }
}

/// The rule that the search finds broken, and the detail.
fn broken<M: Model>(steps: u64) -> Option<(&'static str, String)> {
    let program = eventfuzz::find::<M>(steps, 1)?;
    let violation = eventfuzz::run_strict::<M>(&program).violations.remove(0);
    Some((violation.invariant, violation.detail))
}

#[track_caller]
fn assert_caught<const FAULT: u8>(rule: &str, detail: &str) {
    let found = broken::<Stream<Records<FAULT>>>(2_000_000).expect("nothing was found");
    assert!(found.0 == rule && found.1.contains(detail), "{found:?}");
}

#[test]
fn a_correct_decoder_passes() {
    assert_eq!(broken::<Stream<Records<NONE>>>(100_000), None);
}

#[test]
fn cuts_change_neither_items_nor_errors() {
    assert_caught::<DROPS_A_SPLIT_LENGTH>("SameItems", "one read gives");
    assert_caught::<SPLIT_CHANGES_THE_ERROR>("SameErrors", "cut off");
}

#[test]
fn an_early_end_yields_no_new_item_unless_waived() {
    assert_caught::<FLUSHES_AT_THE_END>("NoTruncatedItem", "an early end gives");
    assert_eq!(broken::<Stream<Records<FLUSHES_AT_THE_END, true>>>(50_000), None);
}

struct Waiving(Stream<Records<FLUSHES_AT_THE_END>>);

impl Model for Waiving {
    type Event = StreamEvent<Message>;
    type Invariant = StreamRule;
    type Config = ();

    fn new(_: &(), cx: &mut Context<StreamRule>) -> Self {
        cx.waive(StreamRule::NoTruncatedItem);
        Self(Stream::start(Records, cx))
    }

    fn apply(&mut self, event: &Self::Event, cx: &mut Context<StreamRule>) {
        self.0.push(event, cx);
    }

    fn finish(&mut self, cx: &mut Context<StreamRule>) {
        self.0.judge(cx);
    }
}

#[test]
fn a_rule_waived_by_the_model_hides_no_later_one() {
    let program = r#"(events: [Send(Message(b"ab")), Cut(at: 2), End(at: 4)])"#;
    let trace = eventfuzz::trace::<Waiving>(&program.parse().unwrap()).trace.unwrap();
    assert!(trace.contains(r#"reads: "\x00\x02", "ab""#), "{trace}");
}

#[test]
fn a_decoder_makes_progress() {
    assert_caught::<ONE_RECORD_A_READ>("Progress", "holds back");
    assert_caught::<REPEATS_AN_ITEM>("Progress", "round and round");
    assert_caught::<LOSES_A_WAKE_UP>("Progress", "nothing will wake it");
}

#[test]
fn fragmented_messages_come_back_whole() {
    assert_caught::<KEEPS_THE_LAST_RECORD_ONLY>("RoundTrip", "but decoded");
}

#[test]
fn memory_is_bounded_and_freed() {
    assert_caught::<HAS_NO_LIMIT>("BoundedBuffer", "yields no item");
    assert_caught::<KEEPS_A_LOG>("BoundedHistory", "yields items");
    assert_caught::<LEAKS_ON_ERROR>("FreedOnDrop", "leaks");
}

#[test]
fn a_finished_decoder_is_called_again() {
    assert_caught::<PANICS_AFTER_THE_END>("Panic", "call_again");
}

#[test]
fn what_a_finished_decoder_yields_is_not_compared() {
    assert_eq!(broken::<Stream<Records<ERRS_AFTER_THE_END>>>(50_000), None);
}

#[test]
fn a_falsified_length_reaches_the_decoder() {
    let program = r#"(events: [Falsify(field: 1, lie: Add(3)), Send(Message(b"ab"))])"#;
    let trace = eventfuzz::trace::<Stream<Records<NONE>>>(&program.parse().unwrap()).trace.unwrap();
    assert!(trace.contains(r#"reads: "\x00\x02ab\x00\x03""#), "{trace}");
}

/// Yields each byte but 0, which is an error that it gets over. If faulty, it drops what it holds.
#[derive(Clone, Event)]
struct Recovering<const IS_FAULTY: bool>;

impl<const IS_FAULTY: bool> Decode for Recovering<IS_FAULTY> {
    type Message = Bytes;
    type Item = u8;
    const RECOVERS: bool = true;

    fn send(&self, message: &Bytes, out: &mut Encoder<u8>) {
        out.put(message);
    }

    fn receive(&self, input: Input, out: &mut Output<u8>) {
        let mut has_failed = false;
        input.parse(out, |bytes| match (bytes.first(), std::mem::take(&mut has_failed)) {
            (None, _) => Ok((0, None)),
            (_, true) => Ok((if IS_FAULTY { bytes.len() } else { 1 }, None)),
            (Some(0), _) => {
                has_failed = true;
                Err("zero")
            }
            (Some(&byte), _) => Ok((1, Some(byte))),
        });
    }
}

#[test]
fn what_follows_an_error_is_compared_if_the_decoder_recovers() {
    assert_eq!(broken::<Stream<Recovering<false>>>(20_000), None);
    let (rule, _) = broken::<Stream<Recovering<true>>>(200_000).unwrap();
    assert!(["SameItems", "SameErrors"].contains(&rule), "{rule}");
}

#[test]
fn a_tokio_decoder_takes_one_line() {
    // Its items are the reads themselves, so they do depend on the cuts.
    let (rule, _) = broken::<Stream<Codec<tokio_util::codec::BytesCodec>>>(200_000).unwrap();
    assert!(["SameItems", "NoTruncatedItem"].contains(&rule), "{rule}");
}
