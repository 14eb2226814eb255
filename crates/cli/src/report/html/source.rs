//! The code under test, with its unreached lines marked.

use std::fs;
use std::path::Path;

use eventfuzz::internal::escape;
use maud::{Markup, html};

use crate::coverage::{Coverage, Lines};

pub(super) fn files(coverage: &Coverage) -> Markup {
    html! {
        h2 { "Source" }
        p.faint { "Lines that no seed or saved program reaches are " span.unreached { "marked" } "." }
        @for (name, package) in &coverage.0 {
            @for (file, lines) in &package.files {
                @let share = lines.share();
                @let shown = Path::new(name).join(file.strip_prefix(&package.folder).unwrap_or(file));
                details.file {
                    summary {
                        code { (escape(&shown.to_string_lossy())) }
                        span.faint { (share.lines - share.reached) " of " (share.lines) " unreached" }
                        meter value=(share.reached) max=(share.lines) {}
                    }
                    (listing(file, lines))
                }
            }
        }
    }
}

fn listing(file: &Path, Lines(counts): &Lines) -> Markup {
    html! {
        @match fs::read_to_string(file) {
            Ok(text) => pre.source {
                @for (number, line) in (1..).zip(text.lines()) {
                    span.unreached[counts.get(&number) == Some(&0)] { (escape(&line.replace('\t', "    "))) "\n" }
                }
            },
            Err(error) => p.warning { "It cannot be read: " (error) },
        }
    }
}
