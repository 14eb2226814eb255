//! The chunked coding (RFC 9112 §7.1), up to the trailers. It holds no input.

use crate::Error;
use crate::syntax::{TOKEN, is_text};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunks {
    at: At,
    /// The size read so far, then what is left of the chunk's data.
    size: u64,
    digits: usize,
    body_allowance: u64,
    extension_allowance: usize,
}

/// What was found in the input.
pub(crate) enum Found<'a> {
    Data(&'a [u8]),
    LastChunk,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum At {
    SizeStart,
    Size,
    Extension(Extension),
    SizeLf,
    Data,
    DataCr,
    DataLf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Extension {
    /// Straight after the size or a whole extension, where the line may end.
    Boundary,
    BeforeSemicolon,
    BeforeName,
    Name,
    AfterName,
    BeforeValue,
    Token,
    Quoted,
    Escaped,
}

impl Chunks {
    /// The digits of the largest size. More can only be leading zeros.
    const FREE_DIGITS: usize = 16;

    pub(crate) fn new(body_allowance: u64, extension_allowance: usize) -> Self {
        Self { at: At::SizeStart, size: 0, digits: 0, body_allowance, extension_allowance }
    }

    pub(crate) fn read<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Found<'a>>, Error> {
        while let [byte, rest @ ..] = *input {
            self.at = match (self.at, *byte) {
                (At::Data, _) => {
                    let data = take(input, &mut self.size);
                    if self.size == 0 {
                        self.at = At::DataCr;
                    }
                    return Ok(Some(Found::Data(data)));
                }
                (At::SizeStart | At::Size, _) if byte.is_ascii_hexdigit() => self.digit(*byte)?,
                (At::Size, _) => self.extension(Extension::Boundary, *byte)?,
                (At::Extension(at), _) => self.extension(at, *byte)?,
                (At::SizeLf, b'\n') if self.size == 0 => {
                    *input = rest;
                    return Ok(Some(Found::LastChunk));
                }
                (At::SizeLf, b'\n') => self.begin_data()?,
                (At::DataCr, b'\r') => At::DataLf,
                (At::DataLf, b'\n') => At::SizeStart,
                _ => return Err(Error::Chunk),
            };
            *input = rest;
        }
        Ok(None)
    }

    fn digit(&mut self, byte: u8) -> Result<At, Error> {
        let digit = char::from(byte).to_digit(16).ok_or(Error::Chunk)?;
        self.size = self.size.checked_mul(16).ok_or(Error::Chunk)? + u64::from(digit);
        self.digits += 1;
        if self.digits > Self::FREE_DIGITS {
            self.charge_extension()?;
        }
        Ok(At::Size)
    }

    fn extension(&mut self, at: Extension, byte: u8) -> Result<At, Error> {
        use Extension::*;
        let next = match (at, byte) {
            (Boundary | Name | Token, b'\r') => return Ok(At::SizeLf),
            (Boundary | BeforeSemicolon | Name | AfterName | Token, b';') => BeforeName,
            (Boundary | BeforeSemicolon | Token, b' ' | b'\t') => BeforeSemicolon,
            (BeforeName | BeforeValue, b' ' | b'\t') => at,
            (Name | AfterName, b' ' | b'\t') => AfterName,
            (Name | AfterName, b'=') => BeforeValue,
            (BeforeName | Name, _) if TOKEN.has(byte) => Name,
            (BeforeValue | Token, _) if TOKEN.has(byte) => Token,
            (BeforeValue, b'"') => Quoted,
            (Quoted, b'"') => Boundary,
            (Quoted, b'\\') => Escaped,
            (Quoted | Escaped, _) if is_text(byte) => Quoted,
            _ => return Err(Error::Chunk),
        };
        self.charge_extension()?;
        Ok(At::Extension(next))
    }

    fn charge_extension(&mut self) -> Result<(), Error> {
        let left = self.extension_allowance.checked_sub(1);
        self.extension_allowance = left.ok_or(Error::BodyTooLarge)?;
        Ok(())
    }

    fn begin_data(&mut self) -> Result<At, Error> {
        let left = self.body_allowance.checked_sub(self.size);
        self.body_allowance = left.ok_or(Error::BodyTooLarge)?;
        self.digits = 0;
        Ok(At::Data)
    }
}

/// Takes up to `remaining` bytes, and counts them off.
pub(crate) fn take<'a>(input: &mut &'a [u8], remaining: &mut u64) -> &'a [u8] {
    let len = usize::try_from(*remaining).unwrap_or(usize::MAX).min(input.len());
    let (data, rest) = input.split_at(len);
    *input = rest;
    *remaining -= len as u64;
    data
}
