//! Finds a macro's `operand as $t`, where the compiler's span runs from an earlier `$t` to the `as`.

/// The bytes of the cast itself, if `start..end` is such a span.
pub fn mended_span(source: &str, (start, end): (usize, usize)) -> Option<(usize, usize)> {
    let after = source.get(end..)?.trim_start();
    let name = &after[..after.len() - after.strip_prefix('$')?.trim_start_matches(is_word).len()];
    let text = source.get(start..end)?.strip_suffix("as")?.trim_end();
    let rest = text.strip_prefix(name).filter(|rest| !rest.starts_with(is_word))?;
    let operand = start + name.len() + before_operand(rest).len();
    Some((operand, source.len() - after.len() + name.len()))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// `text` less the expression at its end, which binds at least as tightly as `as`.
fn before_operand(mut text: &str) -> &str {
    loop {
        let mut depth = 0;
        text = text.trim_end_matches(|c| {
            let is_inside = depth > 0;
            depth += i32::from(")]".contains(c)) - i32::from(is_inside && "([".contains(c));
            is_inside || depth > 0 || is_word(c) || ".$?:".contains(c)
        });
        let before = text.trim_end();
        let sign = before.strip_suffix(['-', '!', '*']);
        let ends_value = |c| is_word(c) || ")]?".contains(c);
        match before.strip_suffix(" as") {
            Some(inner) => text = inner.trim_end(),
            None if let Some(rest) = sign.filter(|it| !it.trim_end().ends_with(ends_value)) => {
                text = rest
            }
            None => return text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::mended_span;

    #[test]
    fn the_operand_is_found_from_its_end() {
        for (before, operand) in [
            ("{ ", "x"),
            ("{ a - ", "self.items[i + 1].len()"),
            ("{ f(a, ", "-*x"),
            ("{ a * ", "(b + c(d))"),
            ("{ (", "$x as u32"),
            ("{ S { a: ", "u64::MAX"),
        ] {
            let source = format!("fn f() -> $t {before}{operand} as $t }}");
            let (start, end) = mended_span(&source, (10, source.rfind(" $t").unwrap())).unwrap();
            assert_eq!(source[start..end], format!("{operand} as $t"));
        }
        assert_eq!(mended_span("$total as u32 as $t", (0, 16)), None);
    }
}
