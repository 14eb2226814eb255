//! The HTML report. It has no script and loads nothing, and maud escapes all text in it.

mod chart;
mod dossier;
mod finding;
mod graph;
mod source;

use std::collections::BTreeMap;
use std::time::Duration;

use eventfuzz::internal::escape;
use indicatif::{HumanCount, HumanDuration};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::dossier::Dossier;
use super::Header;
use crate::coverage::{Coverage, Share};
use crate::output::counted;
use crate::package::FuzzPackage;

pub fn page(package: &FuzzPackage, dossiers: &[Dossier]) -> String {
    let Header { time, version, rustc, .. } =
        Header::new(package.rustc.short_version_string.clone());
    let project = escape(&package.project.root.file_name().unwrap_or_default().to_string_lossy());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "eventfuzz: " (project) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { (project) }
                    p.faint { (time[..16].replace('T', " ")) " UTC · cargo-eventfuzz " (version) " · " (rustc) }
                    nav {
                        @for (index, dossier) in dossiers.iter().enumerate() {
                            a href={ "#target-" (index) } {
                                (dossier.name)
                                @if !dossier.findings.is_empty() { " " b.bad { (dossier.findings.len()) } }
                            }
                        }
                        a href="#source" { "source" }
                    }
                }
                @for (index, dossier) in dossiers.iter().enumerate() {
                    section id={ "target-" (index) } { (target(package, dossier)) }
                }
                section #source {
                    (source::files(&Coverage::combined(dossiers.iter().flat_map(|it| &it.lines))))
                }
            }
        }
    };
    page.into_string()
}

fn target(package: &FuzzPackage, dossier: &Dossier) -> Markup {
    let Dossier { name, campaigns, findings, machines, lines, warnings, .. } = dossier;
    let time = Duration::try_from_secs_f64(campaigns.iter().map(|it| it.seconds).sum());
    let reached =
        lines.as_ref().map(|it| it.coverage.0.values().map(|it| it.share()).sum::<Share>());
    // The graphs that are easiest to read come first.
    let mut machines: Vec<_> = machines.iter().collect();
    machines.sort_by_key(|(_, machine)| machine.transitions());
    let plural = if findings.len() == 1 { "" } else { "s" };
    let tiles = [
        (HumanCount(findings.len() as u64).to_string(), format!("finding{plural}")),
        (
            HumanDuration(time.unwrap_or_default()).to_string(),
            format!("in {}", counted(campaigns.len(), "campaign")),
        ),
        (HumanCount(campaigns.iter().map(|it| it.executions).sum()).to_string(), "runs".into()),
        (HumanCount(dossier.corpus as u64).to_string(), "saved programs".into()),
        (HumanCount(campaigns.last().map_or(0, |it| it.edges as u64)).to_string(), "edges".into()),
    ];
    let lines = reached.zip(lines.as_ref()).map(|(share, measured)| {
        (
            format!("{:.1}%", share.percent()),
            format!("of lines, by {}", counted(measured.programs, "program")),
        )
    });
    html! {
        h2 { (name) }
        @for warning in warnings { p.warning { (warning) } }
        .tiles {
            @for (index, (figure, label)) in tiles.iter().chain(&lines).enumerate() {
                div { b.bad[index == 0 && !findings.is_empty()] { (figure) } span.faint { (label) } }
            }
        }
        @if campaigns.is_empty() {
            p.faint { "No campaign is in the history yet." }
        } @else {
            .pair { (chart::coverage(campaigns)) (chart::speed(campaigns)) }
        }
        @if !findings.is_empty() { h3 { "Findings" } (finding::all(package, dossier)) }
        h3 { "States" }
        @if machines.is_empty() { p.faint { "No program calls " code { "cx.state" } "." } }
        @for (site, machine) in machines { (machine.draw(site)) }
        @if !campaigns.is_empty() { (counts(dossier)) }
    }
}

/// Summed over the history, for the events and invariants that the latest campaign had.
fn counts(Dossier { campaigns, .. }: &Dossier) -> Markup {
    let (mut applied, mut checks) = (BTreeMap::<&str, u64>::new(), BTreeMap::<&str, u64>::new());
    for campaign in campaigns {
        campaign.kinds.iter().for_each(|it| *applied.entry(&it.name).or_default() += it.applied);
        campaign.invariants.iter().for_each(|it| *checks.entry(&it.name).or_default() += it.checks);
    }
    let latest = campaigns.last().into_iter();
    let kinds = latest
        .clone()
        .flat_map(|it| &it.kinds)
        .map(|it| (&*it.name, "", applied[&*it.name], false));
    let rules = latest.flat_map(|it| &it.invariants);
    let rules = rules.map(|it| (&*it.name, &*it.description, checks[&*it.name], it.waived));
    html! {
        .pair { (bars("Events that took effect", kinds.collect())) (bars("Invariants checked", rules.collect())) }
    }
}

/// Each row is a name, a description, a count, and whether it is waived.
fn bars(title: &str, rows: Vec<(&str, &str, u64, bool)>) -> Markup {
    let most = rows.iter().map(|row| row.2).max().unwrap_or(0).max(1);
    html! {
        div {
            @if !rows.is_empty() { h3 { (title) } }
            table {
                @for (name, description, count, is_waived) in rows {
                    tr title=(description) {
                        td { code { (escape(name)) } }
                        td.number.bad[count == 0 && !is_waived] {
                            @if count == 0 && is_waived { "waived" } @else { (HumanCount(count)) }
                        }
                        td.bar { div style={ "width:" (format!("{:.1}", 100.0 * count as f64 / most as f64)) "%" } {} }
                    }
                }
            }
        }
    }
}
