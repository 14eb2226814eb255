//! The small productions of RFC 9110 and RFC 9112.

use crate::Error;

/// The protocol version of a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    /// HTTP/1.0.
    Http10,
    /// HTTP/1.1, or a later minor version, which is read as 1.1.
    #[default]
    Http11,
}

impl Version {
    /// `"1.0"` or `"1.1"`.
    pub fn number(self) -> &'static str {
        match self {
            Self::Http10 => "1.0",
            Self::Http11 => "1.1",
        }
    }

    pub(crate) fn parse(text: &[u8]) -> Result<Self, Error> {
        match text.strip_prefix(b"HTTP/") {
            Some(b"1.0") => Ok(Self::Http10),
            Some([b'1', b'.', b'1'..=b'9']) => Ok(Self::Http11),
            Some([b'0'..=b'9', b'.', b'0'..=b'9']) => Err(Error::UnsupportedVersion),
            _ => Err(Error::StartLine),
        }
    }
}

/// A set of bytes.
pub(crate) struct Class([bool; 256]);

pub(crate) static TOKEN: Class = Class::alphanumeric_and(b"!#$%&'*+-.^_`|~");
pub(crate) static REG_NAME: Class = Class::alphanumeric_and(b"-._~!$&'()*+,;=");

impl Class {
    const fn alphanumeric_and(mut others: &[u8]) -> Self {
        let mut members = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            members[byte as usize] = byte.is_ascii_alphanumeric();
            byte += 1;
        }
        while let [other, rest @ ..] = others {
            members[*other as usize] = true;
            others = rest;
        }
        Self(members)
    }

    pub(crate) fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// Splits `text` after its leading members.
    pub(crate) fn split<'a>(&self, text: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        text.split_at(text.iter().position(|&byte| !self.has(byte)).unwrap_or(text.len()))
    }
}

/// Whether a byte can stand in a field value, a reason phrase or a quoted string.
pub(crate) fn is_text(byte: u8) -> bool {
    (byte >= b' ' && byte != 0x7f) || byte == b'\t'
}

pub(crate) fn all_text(text: &[u8]) -> bool {
    // With no early exit, the loop is vectorised.
    text.iter().fold(true, |all, &byte| all & is_text(byte))
}

/// The non-empty members of a comma-separated field value.
pub(crate) fn members(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|member| !member.is_empty())
}

/// Digits alone, with no sign, that fit 64 bits.
pub(crate) fn decimal(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0u64, |number, &digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    })
}
