//! Messages as the peer writes and reads them.

use memchr::memmem::find;

use super::exchange::{CHUNKED, Exchange, Field, Framing, HOST, Message, Piece, TRAILER};

impl Exchange {
    /// The bytes of `message`, with this exchange's line ends in its head.
    pub fn encode(&self, first_line: [&str; 3], message: &Message, has_body: bool) -> Vec<u8> {
        let [first, end, last] = self.line_ends.map(|end| ["\r\n", "\n"][end as usize]);
        let host = first_line[2].starts_with("HTTP/").then_some(HOST.0);
        let length;
        let framing = match message.framing {
            Framing::Unframed => None,
            Framing::Length => {
                length = format!("content-length: {}", message.body_len());
                Some(&*length)
            }
            Framing::Chunked => Some(CHUNKED.0),
        };
        let mut head = first_line.join(" ") + first;
        for line in host.into_iter().chain(message.fields.iter().map(|it| it.0)).chain(framing) {
            head.extend([line, end]);
        }
        let mut bytes = (head + last).into_bytes();
        if has_body && message.framing == Framing::Chunked {
            for piece in message.pieces.iter().map(Piece::bytes).filter(|it| !it.is_empty()) {
                let extension = if piece.len() % 4 == 3 { ";a=b" } else { "" };
                let size = format!("{:x}{extension}\r\n", piece.len());
                bytes.extend([size.as_bytes(), piece, b"\r\n"].concat());
            }
            let trailers = if message.has_trailers { [TRAILER.0, "\r\n"] } else { [""; 2] };
            bytes.extend(["0\r\n", trailers[0], trailers[1], "\r\n"].concat().bytes());
        } else if has_body {
            bytes.extend(message.body());
        }
        bytes
    }
}

/// A head that the subject wrote, in lower case.
pub struct Head(String);

impl Head {
    /// Takes a whole head off `bytes`.
    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self(String::from_utf8_lossy(take_until(bytes, b"\r\n\r\n")?).to_ascii_lowercase()))
    }

    /// Takes heads up to one that is no 100, which a server may leave out once it has the body.
    pub fn take_past_continue(bytes: &mut &[u8]) -> Option<Self> {
        std::iter::from_fn(|| Self::take(bytes)).find(|head| head.word(1) != "100")
    }

    /// Its lines but for the date, which differs from run to run.
    pub fn timeless_lines(&self) -> impl Iterator<Item = &str> {
        self.0.split_inclusive('\n').filter(|line| !line.starts_with("date:"))
    }

    pub fn is_response(&self) -> bool {
        self.0.starts_with("http/")
    }

    /// Whether every line between the first and the empty one is a field.
    pub fn has_only_fields(&self) -> bool {
        self.0.lines().skip(1).all(|line| line.is_empty() || line.contains(':'))
    }

    /// A word of the first line.
    pub fn word(&self, index: usize) -> &str {
        self.0.split([' ', '\r']).nth(index).unwrap_or_default()
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let fields = self.0.lines().skip(1).filter_map(|line| line.split_once(':'));
        fields.filter(move |field| field.0.eq_ignore_ascii_case(name)).map(|field| field.1.trim())
    }

    /// Whether it has `field`'s value, alone or in a list.
    pub fn has(&self, field: Field) -> bool {
        let (name, value) = field.parts();
        self.values(name).flat_map(|list| list.split(',')).any(|item| item.trim() == value)
    }

    pub fn framing(&self) -> Framing {
        match self.values("content-length").next() {
            _ if self.has(CHUNKED) => Framing::Chunked,
            Some(_) => Framing::Length,
            None => Framing::Unframed,
        }
    }

    /// Takes its body off `bytes`, and gives that without its chunking, and its trailers.
    pub fn take_body<'a>(&self, bytes: &mut &'a [u8]) -> Option<(Vec<u8>, &'a [u8])> {
        let len = match self.framing() {
            Framing::Chunked => return take_chunks(bytes),
            Framing::Length => self.values("content-length").next()?.parse().ok()?,
            Framing::Unframed if self.is_response() => bytes.len(),
            Framing::Unframed => 0,
        };
        Some((bytes.split_off(..len)?.to_vec(), &[]))
    }
}

fn take_chunks<'a>(bytes: &mut &'a [u8]) -> Option<(Vec<u8>, &'a [u8])> {
    let mut body = Vec::new();
    loop {
        let size = str::from_utf8(take_until(bytes, b"\r\n")?).ok()?.split([';', '\r']).next()?;
        match usize::from_str_radix(size, 16).ok()? {
            0 if bytes.starts_with(b"\r\n") => return Some((body, bytes.split_off(..2)?)),
            0 => return Some((body, take_until(bytes, b"\r\n\r\n")?)),
            len => body.extend(bytes.split_off(..len.checked_add(2)?)?.strip_suffix(b"\r\n")?),
        }
    }
}

fn take_until<'a>(bytes: &mut &'a [u8], end: &[u8]) -> Option<&'a [u8]> {
    bytes.split_off(..find(bytes, end)? + end.len())
}
