//! Finds the NUL-terminated lines in a stream that arrives in pieces.

#[derive(Clone, Debug, Default)]
pub struct Splitter {
    unfinished: Vec<u8>,
    /// The current line is past the limit, and is being dropped.
    overlong: bool,
}

impl Splitter {
    /// Calls `emit` with each line that `bytes` completes, unless it is longer than `limit`.
    pub fn feed(&mut self, bytes: &[u8], limit: usize, mut emit: impl FnMut(&[u8])) {
        for piece in bytes.split_inclusive(|&byte| byte == 0) {
            let ending = piece.strip_suffix(b"\0");
            let text = ending.unwrap_or(piece);
            self.overlong |= self.unfinished.len() + text.len() > limit;
            if !self.overlong {
                self.unfinished.extend_from_slice(text);
            }
            if ending.is_some() {
                if !self.overlong {
                    emit(&self.unfinished);
                }
                self.unfinished.clear();
                self.overlong = false;
            }
        }
    }

    pub fn buffered(&self) -> usize {
        self.unfinished.len()
    }
}
