//! The summary that ends a campaign.

use std::path::Path;

use indicatif::HumanCount;

use super::TargetReport;
use crate::output::{counted, word};

impl TargetReport {
    pub fn print(&self) {
        for (title, rows) in self.tables() {
            let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
            say!("\n{title}");
            for (name, count) in rows {
                say!("  {name:width$} {:>15}", HumanCount(count).to_string());
            }
        }
        say!("\n{}", self.effort());
        self.gaps().iter().for_each(|gap| note!("warning: {gap}"));

        let mut sites = Vec::new();
        for finding in &self.findings {
            let site = (&finding.invariant, &finding.site);
            if sites.contains(&site) {
                continue;
            }
            sites.push(site);
            let alike: Vec<_> =
                self.findings.iter().filter(|f| (&f.invariant, &f.site) == site).collect();
            let shortest = alike.iter().min_by_key(|f| f.steps).expect("it is among them");
            let (steps, file) = (counted(shortest.steps, "event"), Path::new(&shortest.file));
            say!("{}\n  {steps}: {}", shortest.headline, word(file));
            if alike.len() > 1 {
                say!(
                    "  and {} at this check, by other events",
                    counted(alike.len() - 1, "finding")
                );
            }
        }
        let variants: Vec<_> = self.findings.iter().flat_map(|f| &f.variants).collect();
        if let Some(folder) = variants.first().and_then(|file| Path::new(file).parent()) {
            say!("{} of these in {}", counted(variants.len(), "likely variant"), word(folder));
        }
        say!("{}: {}", self.name, self.outcome());
    }

    /// Counts by name, under their titles. Empty tables are left out.
    pub(super) fn tables(&self) -> impl Iterator<Item = (&'static str, Vec<(&str, u64)>)> {
        let tables: [(_, Vec<_>); 4] = [
            ("Events that took effect", self.kinds.iter().map(|k| (&*k.name, k.applied)).collect()),
            (
                "Invariants checked",
                self.invariants
                    .iter()
                    .filter(|i| !i.waived)
                    .map(|i| (&*i.name, i.checks))
                    .collect(),
            ),
            (
                "Known defects stepped over",
                self.known_defects.iter().map(|(k, v)| (&**k, *v)).collect(),
            ),
            ("Counted by the model", self.counts.iter().map(|(k, v)| (&**k, *v)).collect()),
        ];
        tables.into_iter().filter(|(_, rows)| !rows.is_empty())
    }

    pub(super) fn effort(&self) -> String {
        let Self { edges, instrumented_edges, states, corpus, set_aside, .. } = self;
        let (runs, events) = (HumanCount(self.executions), HumanCount(self.events));
        let aside =
            if *set_aside > 0 { format!(" ({set_aside} set aside)") } else { String::new() };
        format!(
            "runs {runs}, events {events}, edges {edges} of {instrumented_edges}, \
             states {states}, corpus {corpus}{aside}"
        )
    }
}
