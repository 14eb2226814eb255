//! Dictionaries as libFuzzer and AFL read them: on each line `"token"` or `name="token"`.

use std::path::Path;

use anyhow::{Context, bail, ensure};

use crate::output::word;

pub fn tokens(file: &Path, text: &[u8]) -> anyhow::Result<Vec<Vec<u8>>> {
    let lines = (1..).zip(text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii));
    // A comment with a CR in it would hide the lines after that.
    let is_comment = |line: &[u8]| line.starts_with(b"#") && !line.contains(&b'\r');
    let entries = lines.filter(|(_, line)| !line.is_empty() && !is_comment(line));
    let read = |(number, line)| token(line).with_context(|| format!("{}:{number}", word(file)));
    let tokens: Vec<_> = entries.map(read).collect::<Result<_, _>>()?;
    ensure!(!tokens.is_empty(), "{}: the dictionary has no tokens", word(file));
    Ok(tokens)
}

fn token(line: &[u8]) -> anyhow::Result<Vec<u8>> {
    ensure!(!line.contains(&b'\r'), "lines must end in LF or CRLF, not in CR alone");
    let opened = line.splitn(2, |&byte| byte == b'"').nth(1);
    let mut rest = opened
        .and_then(|it| it.strip_suffix(b"\""))
        .context(r#"expected "token" or name="token""#)?;
    let mut token = Vec::new();
    loop {
        let digit = |byte| char::from(byte).to_digit(16);
        let hex = |high, low| Some((digit(high)? << 4 | digit(low)?) as u8);
        let (byte, len) = match *rest {
            [] => return Ok(token),
            [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
            [b'\\', b'x' | b'X', high, low, ..] if let Some(byte) = hex(high, low) => (byte, 4),
            [b'\\', ..] => bail!(r#"the only escapes are \\, \" and \xNN; a CRLF is \x0d\x0a"#),
            [byte, ..] => (byte, 1),
        };
        token.push(byte);
        rest = &rest[len..];
    }
}

#[cfg(test)]
mod tests {
    use super::tokens;

    #[test]
    fn both_dialects_are_read_and_a_mistake_is_placed() {
        let text = b"# words\r\n\r\n \"a\"b\" \r\nkw1=\"\\xfF\\\\\"\nlevel@2 = \"\\\"#\"";
        assert_eq!(tokens("d".as_ref(), text).unwrap(), [&b"a\"b"[..], b"\xff\\", b"\"#"]);
        for (text, expected) in [
            ("\"a\"\nb", "d:2: expected"),
            ("\"\\n\"", "d:1: the only"),
            (r#""\x+f""#, "d:1: the only"),
            ("#\r\"a\"", "d:1: lines must end"),
            ("#", "no tokens"),
        ] {
            let said = format!("{:#}", tokens("d".as_ref(), text.as_bytes()).unwrap_err());
            assert!(said.contains(expected), "{said}");
        }
    }

    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = ["# words\r\n\"a\"\nkw@1=\"\\xfF\\\\\\\"\"\n"],
        tokens = ["\"", "\\", "\\x", "0a", "\n", "\r\n", "#", "="],
        |text: &Vec<u8>| match tokens("d".as_ref(), text) {
            Ok(read) => {
                let hex = |byte: &u8| format!("\\x{byte:02x}");
                let line = |it: &Vec<u8>| format!("\"{}\"\n", String::from_iter(it.iter().map(hex)));
                let written: String = read.iter().map(line).collect();
                assert_eq!(tokens("d".as_ref(), written.as_bytes()).unwrap(), read);
            }
            Err(error) => assert!(error.to_string().starts_with("d:"), "{error}"),
        },
    }
}
