//! Reads a user's file, up to a limit and without any byte-order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::output::word;

pub fn bytes(file: &Path, most_mib: u64) -> anyhow::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), most_mib << 20);
    File::open(file)
        .and_then(|it| it.take(most + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", word(file)))?;
    ensure!(bytes.len() as u64 <= most, "{} is over {most_mib} MiB", word(file));
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

pub fn text(file: &Path, most_mib: u64) -> anyhow::Result<String> {
    let text = String::from_utf8(bytes(file, most_mib)?).ok();
    text.with_context(|| format!("{} is not UTF-8; save it as that", word(file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_refused_by_name_past_its_limit_or_in_another_encoding() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |content: &[u8]| {
            std::fs::write(&file, content).unwrap();
            text(file.path(), 1)
                .map_err(|error| error.to_string().replace(&word(file.path()), "FILE"))
        };
        assert_eq!(read(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(read(&vec![0; 1 << 20]).unwrap().len(), 1 << 20);
        assert_eq!(read(&vec![0; (1 << 20) + 1]).unwrap_err(), "FILE is over 1 MiB");
        assert_eq!(read(b"\xff\xfea\0").unwrap_err(), "FILE is not UTF-8; save it as that");
    }
}
