//! Messages as the peer writes and reads them.

use eventfuzz::Event;
use httparse::Status::Complete;

pub const METHODS: [&str; 5] = ["GET", "POST", "HEAD", "PUT", "OPTIONS"];
pub const STATUSES: [u16; 5] = [200, 204, 304, 404, 500];
pub const TOKENS: [&str; 12] = [
    "GET / ",
    "HTTP/1.1",
    " 200 OK",
    "\r\n",
    "\n",
    ": ",
    ";",
    "0\r\n",
    "content-length: ",
    "transfer-encoding: ",
    "chunked",
    "upgrade: a",
];
const FIELDS: [&str; 7] = [
    "accept: */*",
    "connection: close",
    "connection: keep-alive",
    "expect: 100-continue",
    "te: trailers",
    "upgrade: websocket",
    "X-Empty: ",
];
pub static TEXT: [u8; 9000] = {
    let (mut text, mut at) = ([0; 9000], 0);
    while at < text.len() {
        (text[at], at) = (b'a' + (at % 26) as u8, at + 1);
    }
    text
};

/// All of a message but its first line.
#[derive(Clone, Default, Event)]
pub struct Message {
    #[event(default)]
    pub version: Version,
    #[event(default, max_len = 4)]
    pub fields: Vec<Field>,
    #[event(default)]
    pub framing: Framing,
    #[event(default, max_len = 20)]
    pub pieces: Vec<Piece>,
    #[event(default)]
    pub has_trailers: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Event)]
pub enum Version {
    #[default]
    #[event(weight = 7)]
    Http11,
    Http10,
}

#[derive(Clone, Copy, Event)]
pub struct Field(#[event(from = FIELDS)] pub &'static str);

#[derive(Clone, Copy, Default, PartialEq, Event)]
pub enum Framing {
    /// No body in a request, and one that the close ends in a response.
    #[default]
    Unframed,
    Length,
    Chunked,
}

#[derive(Clone, Copy, Event)]
pub enum Piece {
    #[event(weight = 30)]
    Short(u8),
    /// More than hyper's smallest buffer.
    Long,
}

/// How the peer ends the first line, the field lines and the empty line.
#[derive(Clone, Copy, Default, Event)]
pub struct LineEnds(LineEnd, LineEnd, LineEnd);

#[derive(Clone, Copy, Default, Event)]
enum LineEnd {
    #[default]
    #[event(weight = 3)]
    Crlf,
    Lf,
}

impl Message {
    pub fn framing(&self) -> Framing {
        match (self.framing, self.version) {
            (Framing::Chunked, Version::Http10) => Framing::Length,
            (framing, _) => framing,
        }
    }

    pub fn has(&self, value: &str) -> bool {
        self.fields.iter().any(|field| field.0.ends_with(value))
    }

    pub fn announces_close(&self) -> bool {
        self.has("close") || self.version == Version::Http10 && !self.has("keep-alive")
    }

    pub fn protocol(&self) -> &'static str {
        ["HTTP/1.1", "HTTP/1.0"][self.version as usize]
    }

    pub fn pieces(&self) -> impl Iterator<Item = &'static [u8]> {
        self.pieces.iter().map(|piece| match *piece {
            Piece::Short(len) => &TEXT[..len.into()],
            Piece::Long => &TEXT[..],
        })
    }

    pub fn body(&self) -> Vec<u8> {
        self.pieces().collect::<Vec<_>>().concat()
    }

    pub fn encode(&self, first_line: &[&str], ends: LineEnds, has_body: bool) -> Vec<u8> {
        let [first, end, last] = [ends.0, ends.1, ends.2].map(|end| ["\r\n", "\n"][end as usize]);
        let mut head = first_line.join(" ") + first;
        let framing = match self.framing() {
            Framing::Unframed => "host: a.test",
            Framing::Length => &format!("content-length: {}", self.body().len()),
            Framing::Chunked => "transfer-encoding: chunked",
        };
        for line in self.fields.iter().map(|field| field.0).chain([framing]) {
            head.extend([line, end]);
        }
        let mut bytes = (head + last).into_bytes();
        if has_body && self.framing() == Framing::Chunked {
            for piece in self.pieces().filter(|piece| !piece.is_empty()) {
                let extension = if piece.len() % 4 == 3 { ";a=b" } else { "" };
                bytes.extend(format!("{:x}{extension}\r\n", piece.len()).as_bytes());
                bytes.extend_from_slice(piece);
                bytes.extend(b"\r\n");
            }
            bytes.extend(
                if self.has_trailers { "0\r\nx-sum: 1\r\n\r\n" } else { "0\r\n\r\n" }.bytes(),
            );
        } else if has_body {
            bytes.extend(self.body());
        }
        bytes
    }
}

pub fn has_body(method: &str, status: u16) -> bool {
    method != "HEAD" && !matches!(status, 100..200 | 204 | 304)
}

/// Takes a head that hyper wrote off `bytes`, in lower case.
pub fn take_head(bytes: &mut &[u8]) -> Option<String> {
    let len = bytes.windows(4).position(|four| four == b"\r\n\r\n")? + 4;
    Some(String::from_utf8_lossy(bytes.split_off(..len)?).to_ascii_lowercase())
}

/// Takes the body after `head` off `bytes`, without its chunking, and its trailers.
pub fn take_body<'a>(head: &str, bytes: &mut &'a [u8]) -> Option<(Vec<u8>, &'a [u8])> {
    if !head.contains("\ntransfer-encoding: chunked") {
        let len = match head.split_once("\ncontent-length: ") {
            Some((_, rest)) => rest.lines().next()?.parse().ok()?,
            None if head.starts_with("http/") => bytes.len(),
            None => 0,
        };
        return Some((bytes.split_off(..len)?.to_vec(), &[]));
    }
    let mut body = Vec::new();
    loop {
        let Ok(Complete((start, len))) = httparse::parse_chunk_size(bytes) else { return None };
        bytes.split_off(..start)?;
        if len == 0 {
            let fields = &mut [httparse::EMPTY_HEADER; 4];
            let Ok(Complete((end, _))) = httparse::parse_headers(bytes, fields) else {
                return None;
            };
            return Some((body, bytes.split_off(..end)?));
        }
        body.extend_from_slice(bytes.split_off(..len as usize + 2)?.strip_suffix(b"\r\n")?);
    }
}
