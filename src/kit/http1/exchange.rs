//! What the peer and the application say to each other, as events.

use std::sync::LazyLock;

use crate::Event;

/// What junk is made of.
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
pub const CLOSE: Field = Field("connection: close");
pub const KEEP_ALIVE: Field = Field("connection: keep-alive");
pub const HOST: Field = Field("host: a.test");
pub const CHUNKED: Field = Field("transfer-encoding: chunked");
pub const TRAILER: Field = Field("x-sum: 1");
const UPGRADE: Field = Field("upgrade: websocket");
/// These mean nothing to a connection, which must pass them on.
const END_TO_END: [Field; 2] = [Field("accept: */*"), Field("X-Empty: ")];
const FIELDS: [&str; 7] = [
    END_TO_END[0].0,
    CLOSE.0,
    KEEP_ALIVE.0,
    "expect: 100-continue",
    "te: trailers",
    UPGRADE.0,
    END_TO_END[1].0,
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
    pub line_ends: [LineEnd; 3],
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

#[derive(Clone, Copy, PartialEq, Event)]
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
    /// More than a buffer of 8 KiB holds.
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
pub enum LineEnd {
    #[default]
    #[event(weight = 3)]
    Crlf,
    Lf,
}

/// What a subject does of the things that HTTP leaves to it.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub tunnels: bool,
    pub trailers: bool,
    pub bare_lf: bool,
}

impl<A: Clone + Default> Call<A> {
    /// Mends what the subject need not accept, unless the whole call is beyond it.
    pub fn conforming(&self, can: Abilities) -> Option<(Exchange, A)> {
        let (Self::Request(it, answer) | Self::Upgrade(it, answer) | Self::Connect(it, answer)) =
            self;
        let mut it = it.clone();
        match self {
            Self::Request(..) => {}
            _ if !can.tunnels => return None,
            Self::Upgrade(..) => it.status = 101,
            Self::Connect(..) => (it.method, it.request.framing) = ("CONNECT", Framing::Unframed),
        }
        if !can.bare_lf {
            it.line_ends = Default::default();
        }
        if it.request.framing == Framing::Unframed {
            (it.request.pieces, it.request.has_trailers) = Default::default();
            // RFC 1945, section 7.2.2.
            if it.request.version == Version::Http10 && matches!(it.method, "POST" | "PUT") {
                it.request.framing = Framing::Length;
            }
        }
        for message in [&mut it.request, &mut it.response] {
            if it.status == 101 {
                message.version = Version::Http11;
                message.fields.extend([Field("connection: upgrade"), UPGRADE]);
            }
            if (message.framing, message.version) == (Framing::Chunked, Version::Http10) {
                message.framing = Framing::Length;
            }
        }
        Some((it, answer.clone()))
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
}

impl Message {
    pub fn has(&self, field: Field) -> bool {
        self.fields.contains(&field)
    }

    pub fn protocol(&self) -> &'static str {
        ["HTTP/1.1", "HTTP/1.0"][self.version as usize]
    }

    pub fn body_len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.bytes().len()).sum()
    }

    pub fn body(&self) -> Vec<u8> {
        self.pieces.iter().map(Piece::bytes).collect::<Vec<_>>().concat()
    }

    /// Whether a field that must be passed on is missing, given how often each name has arrived.
    pub fn has_lost_a_field(&self, arrived: impl Fn(&str) -> usize) -> bool {
        END_TO_END.iter().any(|field| {
            let sent = self.fields.iter().filter(|&it| it == field).count();
            sent > 0 && arrived(field.parts().0) < sent
        })
    }
}

impl Field {
    /// Its name and value.
    pub fn parts(self) -> (&'static str, &'static str) {
        self.0.split_once(": ").expect("every field here has a colon")
    }
}

impl Piece {
    pub fn bytes(&self) -> &'static [u8] {
        static TEXT: LazyLock<Vec<u8>> =
            LazyLock::new(|| (b'a'..=b'z').cycle().take(9000).collect());
        if let Self::Short(len) = *self { &TEXT[..len.into()] } else { &TEXT }
    }
}
