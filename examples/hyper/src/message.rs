//! Messages as the peer writes and reads them.

use std::sync::LazyLock;

use eventfuzz::Event;
use httparse::Status::Complete;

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
const UPGRADE: &str = "upgrade: websocket";
const FIELDS: [&str; 7] = [
    "accept: */*",
    "connection: close",
    "connection: keep-alive",
    "expect: 100-continue",
    "te: trailers",
    UPGRADE,
    "X-Empty: ",
];

/// An exchange, and `A` for how it is answered.
#[derive(Event)]
pub enum Call<A: Default> {
    #[event(weight = 16)]
    Request(Exchange, #[event(default)] A),
    /// The status is 101.
    #[event(weight = 2)]
    Upgrade(Exchange, #[event(default)] A),
    /// The method is CONNECT.
    #[event(weight = 2)]
    Connect(Exchange, #[event(default)] A),
}

/// A request, its response, and how the application reads the one that it gets.
#[derive(Clone, Event)]
pub struct Exchange {
    #[event(from = ["GET", "POST", "HEAD", "PUT", "OPTIONS"])]
    pub method: &'static str,
    #[event(default)]
    pub request: Message,
    #[event(from = [200, 204, 304, 404, 500])]
    pub status: u16,
    #[event(default)]
    pub response: Message,
    #[event(default)]
    pub reading: Reading,
    /// How the peer ends the first line, the field lines and the empty line.
    #[event(default)]
    line_ends: [LineEnd; 3],
    /// What the peer sends next if the exchange opens a tunnel. The application sends it back.
    #[event(default = Piece::Short(0))]
    tunnelled: Piece,
}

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

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Event)]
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

#[derive(Clone, Copy, Default, PartialEq, Event)]
pub enum Reading {
    #[default]
    #[event(weight = 6)]
    All,
    OneFrame,
    Nothing,
}

#[derive(Clone, Copy, Default, Event)]
enum LineEnd {
    #[default]
    #[event(weight = 3)]
    Crlf,
    Lf,
}

impl<A: Clone + Default> Call<A> {
    /// Mends what HTTP does not allow.
    pub fn conforming(&self) -> (Exchange, A) {
        let (Self::Request(it, answer) | Self::Upgrade(it, answer) | Self::Connect(it, answer)) =
            self;
        let mut it = it.clone();
        match self {
            Self::Request(..) => {}
            Self::Upgrade(..) => it.status = 101,
            Self::Connect(..) => (it.method, it.request.framing) = ("CONNECT", Framing::Unframed),
        }
        if it.request.framing == Framing::Unframed {
            (it.request.pieces, it.request.has_trailers) = Default::default();
        }
        for message in [&mut it.request, &mut it.response] {
            if it.status == 101 {
                message.version = Version::Http11;
                message.fields.extend([Field("connection: upgrade"), Field(UPGRADE)]);
            }
            if (message.framing, message.version) == (Framing::Chunked, Version::Http10) {
                message.framing = Framing::Length;
            }
        }
        (it, answer.clone())
    }
}

impl Exchange {
    pub fn target(&self) -> &'static str {
        if self.method == "CONNECT" { "a.test:443" } else { "/" }
    }

    /// The bytes for the tunnel, if it opens one.
    pub fn tunnel(&self) -> Option<&'static [u8]> {
        let opens = self.status == 101 || self.method == "CONNECT" && self.status < 300;
        opens.then(|| self.tunnelled.bytes())
    }

    pub fn response_has_body(&self) -> bool {
        self.method != "HEAD" && !matches!(self.status, 204 | 304) && self.tunnel().is_none()
    }

    pub fn encode(&self, first_line: [&str; 3], message: &Message, has_body: bool) -> Vec<u8> {
        let [first, end, last] = self.line_ends.map(|end| ["\r\n", "\n"][end as usize]);
        let framing = match message.framing {
            Framing::Unframed => "host: a.test",
            Framing::Length => &format!("content-length: {}", message.body().len()),
            Framing::Chunked => "transfer-encoding: chunked",
        };
        let lines: Vec<_> = message.fields.iter().map(|field| field.0).chain([framing]).collect();
        let mut bytes = (first_line.join(" ") + first + &lines.join(end) + end + last).into_bytes();
        if has_body && message.framing == Framing::Chunked {
            for piece in message.pieces.iter().map(Piece::bytes).filter(|it| !it.is_empty()) {
                let extension = if piece.len() % 4 == 3 { ";a=b" } else { "" };
                let size = format!("{:x}{extension}\r\n", piece.len());
                bytes.extend([size.as_bytes(), piece, b"\r\n"].concat());
            }
            let trailers = if message.has_trailers { "x-sum: 1\r\n" } else { "" };
            bytes.extend(["0\r\n", trailers, "\r\n"].concat().bytes());
        } else if has_body {
            bytes.extend(message.body());
        }
        bytes
    }
}

impl Message {
    pub fn has(&self, value: &str) -> bool {
        self.fields.iter().any(|field| field.0.ends_with(value))
    }

    pub fn protocol(&self) -> &'static str {
        ["HTTP/1.1", "HTTP/1.0"][self.version as usize]
    }

    pub fn body(&self) -> Vec<u8> {
        self.pieces.iter().map(Piece::bytes).collect::<Vec<_>>().concat()
    }
}

impl Piece {
    pub fn bytes(&self) -> &'static [u8] {
        static TEXT: LazyLock<Vec<u8>> =
            LazyLock::new(|| (b'a'..=b'z').cycle().take(9000).collect());
        if let Self::Short(len) = *self { &TEXT[..len.into()] } else { &TEXT }
    }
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
