//! Each saved finding, as a timeline of its steps.

use std::collections::HashMap;

use eventfuzz::internal::escape;
use eventfuzz_engine::Target;
use maud::{Markup, html};

use super::Dossier;
use crate::package::FuzzPackage;

/// The others start folded.
const OPEN: usize = 3;
/// A longer line is cut off.
const LONGEST_LINE: usize = 2000;

#[derive(Default)]
struct Step<'a> {
    number: String,
    event: &'a str,
    /// Each with whether it is a violation.
    notes: Vec<(&'a str, bool)>,
}

pub(super) fn all(package: &FuzzPackage, dossier: &Dossier) -> Markup {
    let sightings = dossier.campaigns.iter().flat_map(|campaign| &campaign.findings);
    let sightings: HashMap<_, _> = sightings.map(|it| (it.file.file_name(), it)).collect();
    let target = Target { name: dossier.name.clone(), ..Target::default() };
    html! {
        @for (index, (file, text)) in dossier.findings.iter().enumerate() {
            @let (headline, steps) = read(text);
            @let (invariant, detail) = headline.split_once(": ").unwrap_or(("", headline));
            @let sighting = sightings.get(&file.file_name());
            details.finding open[index < OPEN] {
                summary { b.bad { (shown(invariant)) } " " (shown(detail)) }
                p.faint {
                    (escape(&file.file_name().unwrap_or_default().to_string_lossy()))
                    @if let Some(it) = sighting {
                        " · " (escape(&it.site)) " · found after " (format!("{:.2}", it.found_after_seconds)) " s"
                    }
                }
                ol.timeline {
                    @for Step { number, event, notes } in &steps {
                        li.broke[notes.iter().any(|note| note.1)] {
                            span.step { (number) } code { (shown(event)) }
                            @for &(note, is_violation) in notes {
                                .note.violation[is_violation] { (shown(note)) }
                            }
                        }
                    }
                }
                pre { (escape(&sighting.map_or_else(|| package.options.command("replay", &target, file), |it| it.replay.clone()))) }
            }
        }
    }
}

/// The headline and the steps, from the comments that a finding is saved under.
fn read(text: &str) -> (&str, Vec<Step<'_>>) {
    let mut comments = text.lines().map_while(|line| line.strip_prefix("//"));
    let headline = comments.next().unwrap_or_default().trim_start();
    let (trace, mut steps): (Vec<_>, Vec<Step>) = (comments.skip(1).collect(), Vec::new());
    if trace.first().is_some_and(|line| line.starts_with("     start")) {
        for line in trace {
            match (line.strip_prefix("       "), line.strip_prefix("  !!   "), steps.last_mut()) {
                (Some(note), _, Some(step)) => step.notes.push((note, false)),
                (_, Some(violation), Some(step)) => step.notes.push((violation, true)),
                _ => {
                    let numbered = line.trim_start().split_once(' ').filter(|it| it.0 != "start");
                    let (number, event) = numbered.unwrap_or(("", line.trim_start()));
                    steps.push(Step { number: number.to_owned(), event, notes: Vec::new() });
                }
            }
        }
        return (headline, steps);
    }
    // A run that killed its process has left only its program, and its last output.
    steps.push(Step { event: "start", ..Step::default() });
    let events = text.lines().filter_map(|line| line.strip_prefix("        ")?.strip_suffix(','));
    steps.extend((1..).zip(events).map(|(n, event): (usize, _)| Step {
        number: n.to_string(),
        event,
        notes: Vec::new(),
    }));
    let output =
        trace.into_iter().skip_while(|line| *line != ")").skip(1).map(|line| (line, false));
    steps
        .last_mut()
        .expect("it has a start")
        .notes
        .extend([(headline, true)].into_iter().chain(output));
    (headline, steps)
}

fn shown(line: &str) -> String {
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => escape(&line[..end]) + "…",
        None => escape(line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_between_characters() {
        assert_eq!(shown(&"é".repeat(LONGEST_LINE + 1)), "é".repeat(LONGEST_LINE) + "…");
    }

    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = [
            "// Rule: why\n//\n//     start ()\n//   1 Send\n//       note\n//  !!   Rule: why\n",
            "// Crash: why\n//\n// output\n(\n    events: [\n        Send,\n    ],\n)\n",
        ],
        tokens = ["\n//", "\n//)", "       ", "  !!   ", "     start", ",\n", "\r", "é"],
        |text: &String| {
            let (_, steps) = read(text);
            assert!((1..=text.lines().count() + 1).contains(&steps.len()));
            assert!(!shown(text).contains(char::is_control));
        },
    }
}
