use eventfuzz::Event;
use eventfuzz::kit::{Decode, Encoder, Input, Output, StreamRule};
use tokio_util::codec::LinesCodec;

#[derive(Clone, Event)]
pub struct Lines {
    max_length: u8,
}

#[derive(Event)]
pub struct Line {
    text: String,
    #[event(from = ["\n", "\r\n"])]
    end: &'static str,
}

impl Decode for Lines {
    type Message = Line;
    type Item = String;
    const RECOVERS: bool = true;
    // At the end of the stream, an unfinished line counts as a line.
    const WAIVED: &[StreamRule] = &[StreamRule::NoTruncatedItem];

    fn send(&self, Line { text, end }: &Line, out: &mut Encoder<String>) {
        out.put(text).put(end);
        // A CR counts towards the limit.
        if text.len() + end.len() - 1 <= self.max_length.into() && !text.contains(['\r', '\n']) {
            out.expect(text.clone());
        }
    }

    fn receive(&self, input: Input, out: &mut Output<String>) {
        input.decode(out, LinesCodec::new_with_max_length(self.max_length.into()));
    }
}

#[test]
fn lines() {
    eventfuzz::check::<eventfuzz::kit::Stream<Lines>>("lines");
}
