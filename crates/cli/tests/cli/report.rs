//! The HTML report, as a browser sees it.

use crate::clinic::*;
use crate::support::*;

const PAYLOAD: &str = "<script>document.title='payload'</script><img src=x>";

#[test]
fn a_report_shows_the_campaigns_and_markup_stays_text() {
    let scratch = Scratch::at(&CLINIC, "hostile", "clinic_fuzz::Hostile");
    put(
        &scratch.folder("seeds").join("calm.ron"),
        r#"(events: [Send(text: "a"), Send(text: "b")])"#,
    );
    scratch.run(&["--time=300ms", "--keep-going"]);
    put(&scratch.folder("seeds").join("wild.ron"), &format!("(events: [Send(text: {PAYLOAD:?})])"));
    let ended = scratch.run(&["--time=0s"]).exits(1);
    // A finding that was not shrunk, under a name that a person gave it.
    let saved = ended.finding().1.replace("<script>", PAYLOAD);
    put(&scratch.folder("fuzz/artifacts").join("<img src=name>.ron"), &saved);
    put(&scratch.folder("fuzz/campaigns").join("history/cut.json"), "{");
    let page = scratch.file("report.html", "");
    scratch.tool("report", &["--out", &page]).exits(0).says("cut.json is left out");

    if scratch.command("chromium", &["--version"]).output().is_err() {
        return skipped("chromium");
    }
    let profile = format!("--user-data-dir={}", scratch.temp.path().join("profile").display());
    let flags =
        ["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"];
    let browser = scratch.command("chromium", &[&flags[..], &[&profile, &page]].concat()).output();
    let dom = String::from_utf8(browser.unwrap().stdout).unwrap();
    for absent in ["<script", "<img", "<link", "href=\"http", "url("] {
        assert!(!dom.contains(absent), "`{absent}` in:\n{dom}");
    }
    for present in [
        "<title>eventfuzz: clinic &lt;script&gt;</title>",
        "in 2 campaigns",
        "<polyline",
        "&lt;img src=name&gt;.ron",
        r#"<div class="note violation">Panic: &lt;script&gt;document.title='payload'"#,
        "2 states, 3 transitions",
        "&lt;/svg&gt;&lt;/pre&gt;&lt;script&gt;",
        "<code>Pad</code></td><td class=\"number bad\">0<",
        "<span class=\"\">    if size &lt; 300",
        "<span class=\"unreached\">    match CASE",
    ] {
        assert!(dom.contains(present), "no `{present}` in:\n{dom}");
    }
}
