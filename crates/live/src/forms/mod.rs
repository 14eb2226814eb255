//! Submits wrong values to the forms of a site, and reports what the server mishandles.

mod answer;
mod cookies;
mod crawl;
mod date;
mod examine;
mod field;
mod html;
mod kind;
mod page;
mod plan;
mod report;
mod session;
mod submission;
#[cfg(test)]
mod tests;
mod words;

use self::answer::Typed;
use self::crawl::{Crawl, Found};
use self::examine::Examiner;
pub use self::kind::Kind;
pub use self::page::Method;
use self::plan::{Case, plan};
pub use self::plan::{Intensity, Strategy};
pub use self::report::{
    Anomaly, AnomalyKind, Entry, FieldReport, FormReport, Planned, Report, Totals, abridge,
};
use self::session::Session;
use crate::{Client, Credentials, Progress, Verdict};

/// The most fields in a form that is tested.
const FIELDS: usize = 200;

/// What to test, and how hard.
#[derive(Clone)]
pub struct Options {
    /// Which strategies are used.
    pub intensity: Intensity,
    /// How many links away from the first page forms are looked for.
    pub depth: u8,
    /// Whether to list the submissions, and send none.
    pub dry_run: bool,
    /// Valid values, by the name of the field. That of a password is a credential.
    pub values: Vec<(String, String)>,
    /// What goes with every request.
    pub credentials: Credentials,
}

/// Tests the forms at the client's address.
pub fn run(client: Client, options: &Options, progress: Progress) -> Report {
    let mut session = Session::new(client, options.credentials.clone());
    let Crawl { found, pages, mut doubts, mut notes, .. } = Crawl::new(&mut session, options.depth);
    for (index, (name, value)) in options.values.iter().enumerate() {
        let fields = found.iter().flat_map(|found| &found.form.fields);
        let kinds: Vec<_> = fields.filter(|it| it.name == *name).map(|it| it.kind).collect();
        if kinds.contains(&Kind::Password) {
            session.credentials.hide(value);
        } else if kinds.is_empty() {
            notes.push(format!("--value number {} names no field", index + 1));
        }
    }
    let mut forms: Vec<_> = found.iter().map(|found| describe(found, &session)).collect();
    let is_testable = |form: &FormReport| form.notes.is_empty();
    if !found.is_empty() && !forms.iter().any(is_testable) {
        doubts.push("none of the forms can be tested".into());
    }
    let (mut typed, mut anomalies) = (Typed::default(), Vec::new());
    for (found, form) in found.iter().zip(&mut forms).filter(|(_, form)| is_testable(form)) {
        let cases = plan(&found.form.fields, options.intensity);
        let mut examiner = Examiner::new(&mut session, &mut typed, found, &options.values);
        if options.dry_run {
            let valid = examiner.values(&Case::VALID).into_iter().enumerate().collect();
            let cases = [Case { values: valid, ..Case::VALID }].into_iter().chain(cases);
            let listed =
                |Case { strategy, values }| Planned { strategy, values: examiner.entries(values) };
            form.planned = cases.map(listed).collect();
            continue;
        }
        let mut done = 0;
        let own = examiner.run(&cases, &mut || {
            done += 1;
            progress(&form.action, done, cases.len());
        });
        form.verdict = match (own.is_empty(), examiner.doubts.is_empty()) {
            (false, _) => Verdict::Fail,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Pass,
        };
        (form.notes, form.submissions) = (examiner.doubts, examiner.submissions);
        anomalies.extend(own);
    }
    let requests = session.client.requests;
    let totals = Totals { pages, forms: forms.len(), requests, anomalies: anomalies.len() };
    let url = session.show(&session.client.destination.address.0);
    Report { url, totals, forms, anomalies, doubts, notes }
}

/// A form before its test, with a note if it cannot have one.
fn describe(Found { source, form, .. }: &Found, session: &Session) -> FormReport {
    let is_scripted = form.action.as_ref().is_none_or(|action| action.scheme() == "javascript")
        || (form.fields.is_empty() && form.has_nameless);
    let (verdict, obstacle) = match &form.action {
        _ if is_scripted => (Verdict::Skipped, Some("only a script can send it".into())),
        Some(action) if !session.is_home(action) => {
            (Verdict::Skipped, Some("its action is another origin".into()))
        }
        _ if form.fields.is_empty() => {
            (Verdict::Skipped, Some("it has no fields, unless a script makes them".into()))
        }
        _ if form.fields.len() > FIELDS => {
            (Verdict::Inconclusive, Some(format!("it has more than {FIELDS} fields")))
        }
        _ => (Verdict::Skipped, None),
    };
    let fields = form.fields.iter().take(FIELDS).map(|field| FieldReport {
        name: session.credentials.scrub(&field.name),
        kind: field.kind,
        required: field.is_required,
    });
    FormReport {
        page: session.show(source),
        action: form.action.as_ref().map(|action| session.show(action)).unwrap_or_default(),
        method: form.method,
        fields: fields.collect(),
        verdict,
        notes: obstacle.into_iter().collect(),
        submissions: 0,
        planned: Vec::new(),
    }
}
