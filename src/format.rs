//! The version of what is stored, so that a newer release's files are refused and never misread.

use std::path::Path;

use crate::Error;

/// Goes up when a stored file can no longer be read as before. A file that names none has 1.
pub const FORMAT: u32 = 1;

/// Ends the byte form in a file. It lies in the pool, where no handle points.
const STAMP: &str = "\neventfuzz format ";

/// Refuses a format that this release does not know.
pub fn check_format(format: u32) -> Result<(), String> {
    if format <= FORMAT {
        return Ok(());
    }
    Err(format!(
        "it is in format {format}, and eventfuzz {} reads up to format {FORMAT}; upgrade eventfuzz",
        env!("CARGO_PKG_VERSION")
    ))
}

pub(crate) fn stamped(bytes: &[u8]) -> Vec<u8> {
    [bytes, format!("{STAMP}{FORMAT}").as_bytes()].concat()
}

/// Refuses the byte form of a later release.
pub(crate) fn check_stamp(bytes: &[u8], path: &Path) -> Result<(), Error> {
    let digits = bytes.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (rest, digits) = bytes.split_at(bytes.len() - digits);
    match String::from_utf8_lossy(digits).parse() {
        Ok(format) if rest.ends_with(STAMP.as_bytes()) => {
            check_format(format).map_err(|cause| Error::file(path, cause))
        }
        _ => Ok(()),
    }
}
