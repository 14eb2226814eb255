//! `forms` on sites that mislead it, echo its credentials, or lead elsewhere.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use eventfuzz_live::forms::{AnomalyKind, Intensity, Options, Report, Strategy};
use eventfuzz_live::{Bounds, Server, Verdict, forms};

use crate::support::*;

const FORM: &str = "<form method=post><input name=a required><input type=email name=b></form>";

/// Serves `page` for a GET, and gives each POST, with its number, to `answer`.
fn site(
    page: &str,
    answer: impl Fn(&Request, usize) -> Vec<u8> + Clone + Send + 'static,
) -> Server {
    let (page, posts) = (page.to_owned(), Arc::new(AtomicUsize::new(0)));
    serve(move |request| match request.head.starts_with("POST") {
        true => answer(&request, posts.fetch_add(1, SeqCst)),
        false => response(200, "", &page),
    })
}

fn test(server: &Server) -> Report {
    run_forms(server.address(), &form_options())
}

#[track_caller]
fn assert_inconclusive(report: &Report, reason: &str) {
    let is_named = format!("{report:?}").contains(reason);
    assert!(report.verdict() == Verdict::Inconclusive && is_named, "{report:#?}");
}

#[test]
fn a_page_with_nothing_to_test_is_no_pass() {
    let pages = [
        ("<p>Hello", "no form was found"),
        ("<div id=app></div><script src=a.js></script>", "made by scripts"),
        ("<form><input id=a></form>", "only a script can send it"),
        ("<form method=post><button>Delete</button></form>", "no fields"),
        (&format!("<form>{}", "<input name=a>".repeat(201)), "more than 200 fields"),
    ];
    for (page, reason) in pages {
        let report = test(&site(page, |_, _| unreachable!()));
        assert_inconclusive(&report, reason);
        assert_eq!(report.totals.requests, 1);
    }
    assert_inconclusive(&test(&serve(|_| response(404, "", FORM))), "status 404");
    assert_inconclusive(&test(&serve(|_| response(302, "Location: /\r\n", ""))), "status 302");
}

#[test]
fn a_site_without_end_is_read_only_so_far() {
    let links: String = (0..600).map(|n| format!("<a href=/{n}>")).collect();
    let forms = "<form></form>".repeat(1001);
    for (start, totals) in [(links, (500, 0)), (forms, (1, 1000))] {
        let server =
            serve(move |it| response(200, "", if it.target() == "/" { &start } else { "" }));
        let report = run_forms(server.address(), &Options { depth: 1, ..form_options() });
        assert_inconclusive(&report, "it stops at 500 pages or 1000 forms");
        assert_eq!((report.totals.pages, report.totals.forms), totals);
    }
}

#[test]
fn a_server_that_refuses_everything_alike_has_no_bypass() {
    let refusals = [
        response(403, "", ""),
        response(200, "", "Invalid token"),
        response(200, "", "That is not valid"),
        response(200, "", "Please try again"),
        response(200, "", "Your message wasn’t sent"),
        response(200, "", format!("Not saved{FORM}")),
        response(200, "", format!("Leider nein{FORM}")),
        response(200, "", "Sign in<form><input type=password name=p></form>"),
    ];
    for refusal in refusals {
        assert_inconclusive(&test(&site(FORM, move |_, _| refusal.clone())), "--value");
    }
    let marked = FORM.replace("name=b", "name=b aria-invalid=true");
    let report = test(&site(FORM, move |_, _| response(200, "", &marked)));
    assert!(report.forms[0].notes[0].contains(r#""b" marked as wrong"#), "{report:#?}");
}

#[test]
fn a_200_is_a_bypass_only_if_it_reads_like_an_acceptance() {
    let page = format!("<h1>Name und Adresse, ohne Fehler</h1>{FORM}");
    let wordings = [
        ("<h1>Das Ergebnis</h1>Gebucht als {id}", "<h1>Das Ergebnis</h1>Fehler: Adresse"),
        ("<p>Anfrage {n}<p>Alle Termine", "<p>Anfrage {n}<p>Alle Termine<p>Geht nicht"),
        ("<h1>Sign-up</h1>Thanks!", "<h1>Sign-up</h1>Not an email"),
        ("<p class=success>保存しました{form}", "<p>入力を確認{form}"),
        ("Saved.{form}", "{form}"),
        ("Saved.{form}", "Not saved.{form}"),
        ("Thanks, your seat {n} is booked", "Thanks, your seat {n} isn't booked"),
    ];
    for ((accepted, refused), checks_b) in
        wordings.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let server = site(&page, move |request, post| {
            let (a, b) = request.body[2..].split_once("&b=").unwrap();
            let is_valid =
                !a.is_empty() && (b.is_empty() || b.ends_with("example.com") || !checks_b);
            let letters = |len| (0..len).map(|at| char::from(b"abcdefghij"[(post + at) % 10]));
            let id = format!("{}-{post}", String::from_iter(letters(2 + post % 7)));
            let text = if is_valid { accepted } else { refused };
            response(
                200,
                "",
                text.replace("{id}", &id)
                    .replace("{n}", &format!("{post}00"))
                    .replace("{form}", FORM),
            )
        });
        let report =
            run_forms(server.address(), &Options { intensity: Intensity::Low, ..form_options() });
        let fields: Vec<_> = report.anomalies.iter().map(|anomaly| &*anomaly.field).collect();
        let expected = if checks_b { (Verdict::Pass, vec![]) } else { (Verdict::Fail, vec!["b"]) };
        assert_eq!((report.verdict(), fields), expected, "{accepted}");
    }
}

/// Keeps the field `a` of each POST that `takes` allows, and answers with what `show` makes of them.
fn list(form: &'static str, takes: fn(&str) -> bool, show: fn(&[String]) -> String) -> Server {
    let kept = Arc::new(Mutex::new(Vec::new()));
    serve(move |request| {
        let mut kept = kept.lock().unwrap();
        let mut pairs = url::form_urlencoded::parse(request.body.as_bytes());
        kept.extend(pairs.next().map(|(_, a)| a.replace('<', "&lt;")).filter(|a| takes(a)));
        response(200, "", show(&kept) + form)
    })
}

#[test]
fn an_empty_row_shows_that_an_empty_value_was_taken() {
    let form = "<form method=post><input name=a required></form>";
    let show = |kept: &[String]| kept.iter().map(|a| format!("<li>{a}")).collect();
    assert_eq!(test(&list(form, |a| !a.is_empty(), show)).verdict(), Verdict::Pass);
    let report = test(&list(form, |_| true, show));
    assert!(matches!(&report.anomalies[..], [only] if only.value.is_empty()), "{report:#?}");
}

#[test]
fn a_list_that_fills_up_hides_no_bypass() {
    // Once it is full, a new row no longer adds to how often the day is on the page.
    let form = "<form method=post><input name=a required maxlength=20>\
                <input type=checkbox name=day value=Monday checked></form>";
    let show =
        |kept: &[String]| kept.iter().rev().take(3).map(|a| format!("<p>{a} Monday")).collect();
    assert_eq!(test(&list(form, |a| (1..=20).contains(&a.len()), show)).verdict(), Verdict::Pass);
    let options = Options { intensity: Intensity::Medium, ..form_options() };
    let report = run_forms(list(form, |a| !a.is_empty(), show).address(), &options);
    assert!(matches!(&report.anomalies[..], [only] if only.field == "a"), "{report:#?}");
}

#[test]
fn an_acceptance_that_keeps_changing_is_no_all_clear() {
    // The two answers of a baseline agree, and the check at its end gets another.
    let texts = ["Eins", "Eins", "Zwei", "Zwei", "Zwei", "Drei"];
    let posts = Arc::new(AtomicUsize::new(0));
    let server = site(FORM, move |request, _| match request.body.matches("=fuzz").count() {
        2 => response(200, "", texts[posts.fetch_add(1, SeqCst)]),
        _ => response(400, "", ""),
    });
    let options = Options { intensity: Intensity::Low, ..form_options() };
    assert_inconclusive(&run_forms(server.address(), &options), "keeps changing");
}

#[test]
fn a_phone_number_is_not_repeated() {
    let form = "<form method=post><input type=tel name=a required></form>";
    let taken = Arc::new(Mutex::new(std::collections::HashSet::new()));
    let server = site(form, move |request, _| {
        let is_new =
            request.body.contains("555") && taken.lock().unwrap().insert(request.body.clone());
        response(if is_new { 200 } else { 422 }, "", "")
    });
    assert_eq!(test(&server).verdict(), Verdict::Pass);
}

#[test]
fn given_values_get_past_a_sign_in_and_the_password_stays_hidden() {
    let page = "<form method=post><input name=user required><input type=password name=pw></form>";
    let server = site(page, |request, _| match request.body.ends_with("&pw=hunter2") {
        true => response(200, "", "Welcome"),
        false => response(401, "", ""),
    });
    let values = vec![("pw".into(), "hunter2".into())];
    let report = run_forms(server.address(), &Options { values, ..form_options() });
    assert!(matches!(&report.anomalies[..], [only] if only.field == "user"), "{report:#?}");
    assert!(!format!("{report:?}").contains("hunter2"));
}

#[test]
fn a_server_that_tires_is_neither_blamed_nor_cleared() {
    for (status, reason) in [(500, "status 500"), (429, "status 429"), (403, "refused too")] {
        let tiring =
            site(FORM, move |_, post| response(if post < 2 { 200 } else { status }, "", "OK"));
        assert_inconclusive(&test(&tiring), reason);
    }
}

#[test]
fn a_fault_that_needs_two_fields_names_both() {
    let report = test(&site(FORM, |request, _| match &*request.body {
        "a=&b=" => Vec::new(),
        body => response(
            if body.contains("a=fuzz") && body.contains("b=fuzz") { 200 } else { 422 },
            "",
            "",
        ),
    }));
    let [only] = &report.anomalies[..] else { panic!("{report:#?}") };
    assert_eq!(
        (only.kind, &*only.field, only.status),
        (AnomalyKind::ServerErrorOnFuzz, "a, b", None)
    );
}

#[test]
fn only_a_script_that_would_run_is_a_reflection() {
    let contexts = [
        ("<p>{}", false, true),
        ("<input value=\"{}\">", false, true),
        ("<!-- {} -->", false, true),
        ("<script>let a = '{}';</script>", false, true),
        ("<p>{}", true, false),
        ("<input value=\"{}\">", true, false),
    ];
    for (context, escapes, runs) in contexts {
        let server = site("<form method=post><input name=a></form>", move |request, _| {
            let (_, value) = url::form_urlencoded::parse(request.body.as_bytes()).next().unwrap();
            let escaped = value.replace('<', "&lt;").replace('"', "&quot;");
            response(200, "", context.replace("{}", if escapes { &escaped } else { &value }))
        });
        let kinds: Vec<_> = test(&server).anomalies.iter().map(|anomaly| anomaly.kind).collect();
        assert_eq!(kinds, Vec::from_iter(runs.then_some(AnomalyKind::XssReflection)), "{context}");
    }
}

#[test]
fn nothing_is_sent_to_another_port() {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let other = serve(move |_| response(200, "", counter.fetch_add(1, SeqCst).to_string()));
    let away = format!("http://{}/", other.address());
    let page = format!(
        "<a href={away}>a</a><a href=/out>b</a><form action={away}><input name=x></form>\
         <form><input name=y><button formaction={away}></button></form>{FORM}"
    );
    let server = serve(move |request| match request.target() {
        "/" if request.head.starts_with("GET") => response(200, "", &page),
        _ => response(307, &format!("Location: {away}\r\n"), ""),
    });
    let report = run_forms(server.address(), &Options { depth: 2, ..form_options() });
    let submitted: Vec<_> = report.forms.iter().map(|form| form.submissions > 0).collect();
    assert_eq!(submitted, [false, false, true]);
    assert_inconclusive(
        &run_forms(format!("{}/out", server.address()), &form_options()),
        "another origin",
    );
    assert_eq!(visits.load(SeqCst), 0);
}

#[test]
fn credentials_that_the_server_echoes_reach_no_report() {
    let server = serve(|request| {
        let (Some(key), Some(cookie)) = (request.header("authorization"), request.header("cookie"))
        else {
            return response(401, "", "");
        };
        let (key, reversed) = (&key[7..], cookie.chars().rev().collect::<String>());
        let page = format!(
            "<a href='/missing/{key}'>a</a><form action='http://localhost:1/{key}'><input name=x></form>\
             <form method=post action='/{key}?c={}'><input name='{key}' required>\
             <input name=kept value='{cookie}'><input type=hidden name=h value='{reversed}'></form>",
            key.replace('T', "%54")
        );
        match request.target() {
            "/" => response(200, "Set-Cookie: renewed=n3wCOOKIE\r\n", page),
            _ => response(if request.body.contains("=&") { 500 } else { 404 }, "", &request.head),
        }
    });
    let credentials = credentials(&["Authorization: Bearer s3cretTOKEN"], &["sid=s3cretCOOKIE"]);
    for dry_run in [true, false] {
        let options =
            Options { credentials: credentials.clone(), dry_run, depth: 1, ..form_options() };
        let report = run_forms(server.address(), &options);
        let json = serde_json::to_string(&report).unwrap().to_lowercase();
        assert!(json.contains("redacted") && report.anomalies.is_empty() == dry_run, "{json}");
        assert!(!["s3cret", "terc3s", "n3wcookie"].iter().any(|it| json.contains(it)), "{json}");
        if let Some(anomaly) = report.anomalies.first().filter(|_| has_curl()) {
            let variables = [("HEADER_1", "Authorization: Bearer x"), ("COOKIES", "sid=y")];
            assert!(shell(&anomaly.curl, &variables).starts_with("HTTP/1.1 500"));
        }
    }
}

#[test]
fn curl_sends_the_same_bytes_whatever_the_page_holds() {
    for attributes in ["", "method=post", "method=post enctype=multipart/form-data"] {
        let page = format!(
            "<form {attributes} action=\"/x'$(echo)`echo`[1-2]{{a,b}}\"><input name='@\"&#39;$(echo)\x1b\n%s\\'>\
             <input type=hidden name=-h value='é\\c'></form>"
        );
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let server = serve(move |request| {
            let sent =
                [request.target(), &request.body, request.header("cookie").unwrap_or("")].join(" ");
            let is_binary = sent.contains("%00") || sent.contains('\0');
            log.lock().unwrap().extend(is_binary.then_some(sent));
            response(if is_binary { 500 } else { 200 }, "Set-Cookie: c='$(echo)\r\n", &page)
        });
        let report = test(&server);
        let curl = &report.anomalies[0].curl;
        assert!(curl.chars().all(|c| matches!(c, ' '..='~')), "{curl}");
        if has_curl() {
            shell(curl, &[]);
            let [_, sent, replayed] = &seen.lock().unwrap()[..] else { panic!("{curl}") };
            assert_eq!(sent, replayed);
        }
    }
}

#[test]
fn a_dry_run_submits_nothing_and_each_intensity_adds_strategies() {
    use Strategy::*;
    let server = site(
        "<form method=post><input name=a maxlength=9><input name=age></form>",
        |_, _| unreachable!(),
    );
    let alone = |intensity| {
        let report =
            run_forms(server.address(), &Options { intensity, dry_run: true, ..form_options() });
        assert_eq!((report.totals.requests, report.verdict()), (1, Verdict::Pass));
        let planned = &report.forms[0].planned;
        assert!(
            planned.is_sorted_by_key(|it| it.values.len() == 1) && planned[0].strategy == Valid
        );
        let alone = planned.iter().filter(|it| it.values.len() == 1);
        let mut strategies: Vec<_> = alone.map(|it| it.strategy).collect();
        strategies.dedup();
        strategies
    };
    let all = [Empty, TypeMismatch, Boundary, Oversized, SpecialCharacters];
    assert_eq!(
        [Intensity::Low, Intensity::Medium, Intensity::High].map(alone),
        [&all[..2], &all[..4], &all]
    );
}

#[test]
fn a_run_that_is_cut_short_is_inconclusive() {
    let server = site(FORM, |_, post| response(if post < 2 { 200 } else { 400 }, "", ""));
    let limits = [
        (Bounds { requests: 9, ..bounds(AMPLE) }, 9, "--max-requests"),
        (Bounds { time: std::time::Duration::ZERO, ..bounds(AMPLE) }, 0, "--time"),
        (Bounds { interrupted: || true, ..bounds(AMPLE) }, 0, "interrupted"),
    ];
    for (bounds, requests, reason) in limits {
        let report =
            forms::run(client(server.address(), bounds), &form_options(), &mut |_, _, _| {});
        assert_inconclusive(&report, reason);
        assert_eq!(report.totals.requests, requests);
    }
}
