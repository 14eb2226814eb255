//! Odd pages, taken from bytes to submissions and answers with no server.

use std::time::{Duration, Instant};

use url::Url;

use super::answer::Answer;
use super::page::Page;
use super::plan::{Intensity, plan};
use super::session::Landing;
use super::submission::Submission;
use crate::client::Response;

fn page(html: impl AsRef<[u8]>) -> Page {
    let mut response = Response::default();
    response.body = html.as_ref().into();
    Page::new(Url::parse("http://localhost/a/b").unwrap(), &response)
}

#[test]
fn a_huge_length_is_no_limit() {
    let longest = |len: u64| {
        let page = page(format!("<form><input name=a minlength={len} maxlength={len}>"));
        let cases = plan(&page.forms[0].fields, Intensity::Medium);
        cases.iter().map(|case| case.values[0].1.len()).max().unwrap()
    };
    assert_eq!(
        [100_000, 100_001, u32::MAX.into(), u64::MAX].map(longest),
        [100_001, 1024, 1024, 1024]
    );
}

#[test]
fn a_page_gives_only_so_many_forms_and_links() {
    let page = page("<form></form>".repeat(1001) + &"<a href=a>".repeat(20_001));
    assert_eq!((page.forms.len(), page.links().count()), (1000, 20_000));
}

#[test]
fn deep_nesting_and_a_shared_label_take_linear_time() {
    let label = format!("<label for=a>{}Email</label>", " ".repeat(1_000_000));
    let html = format!("<form>{label}{}", "<b><input id=a name=a>".repeat(5000));
    let started = Instant::now();
    assert_eq!(page(html).forms[0].fields.len(), 5000);
    assert!(started.elapsed() < Duration::from_secs(10));
}

self_fuzz::survives_fuzzing! {
    steps = 10_000,
    seeds = [
        "<meta charset=sjis><base href=/c/><a href=d>é</a><form method=post id=f><label>Age\
         <input name=a min=1 max=1e308></label><input name=b type=date min=0001-01-01></form>",
        "<form method=post enctype=multipart/form-data><select name=a><option selected>b</select>\
         <input type=file name=c accept=.d><textarea name=e maxlength=3>f</textarea><button name=g>",
        "<form><p class=error>Not saved<input type=email name=a minlength=13><input type=email \
         name=a2><input type=radio name=b required><input type=radio name=b checked>",
    ],
    tokens = [
        "<form>", "</form>", "<input name=a ", "<label for=a>", "<template>", "<fieldset disabled>",
        "<script>", "<option>", "<select>", ">", " id=a ", " form=f ", " action=//", " type=url ",
        " type=password ", " maxlength=0 ", " minlength=", "4294967295", "&#x", "\u{feff}",
    ],
    |html: &Vec<u8>| {
        let blank = page(html);
        assert!(blank.links().all(|link| link.fragment().is_none()));
        for form in &blank.forms {
            let values: Vec<_> = form.fields.iter().map(|it| it.valid_value("abcdef", 0)).collect();
            for (at, value) in plan(&form.fields, Intensity::Medium).iter().flat_map(|it| &it.values) {
                form.fields[*at].fault(value);
            }
            // The blank page, as an answer, marks no success on a form that is posted.
            let landing = Landing { status: 200, is_evasive: false, was_redirected: false, page: page(html) };
            let answer = Answer::new(landing, &blank, form, &values);
            assert_eq!(answer.is_success(form), form.method == super::Method::Get);
            Submission::new(blank.url.clone(), blank.url.clone(), form.clone(), values).request();
        }
    },
}
