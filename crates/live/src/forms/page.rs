//! A response as a page, and the forms on it.

use std::collections::HashMap;

use encoding_rs::Encoding;
use url::Url;

use super::field::Field;
use super::html::{self, Control, Document, Tag};
use super::kind::Kind;
use super::words::mentions;
use crate::client::Response;

/// The most forms and links that are read from a page.
pub const FORMS: usize = 1000;
const LINKS: usize = 20_000;
/// The longest address that links are resolved against. Each link costs a copy of it.
pub const LONGEST_BASE: usize = 8000;
/// How much of a label is read, since many controls can share one.
const LABEL_LEN: usize = 200;

#[derive(Debug)]
pub struct Page {
    pub url: Url,
    /// Of anything but HTML, only the text.
    pub document: Document,
    pub forms: Vec<Form>,
    base: Url,
}

#[derive(Clone, Debug)]
pub struct Form {
    /// `None` if it is no URL, or the form only closes a dialog.
    pub action: Option<Url>,
    pub method: Method,
    pub encoding: &'static Encoding,
    pub fields: Vec<Field>,
    /// What is sent, in the page's order.
    pub slots: Vec<Slot>,
    /// Whether it has a control without a name, which only a script can send.
    pub has_nameless: bool,
}

/// How a form is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// In the query of a GET.
    Get,
    /// As a URL-encoded POST.
    Post,
    /// As a `multipart/form-data` POST.
    Multipart,
}

#[derive(Clone, Debug)]
pub enum Slot {
    /// A hidden or read-only control, or the button that is pressed.
    Fixed { name: String, value: String },
    /// An index into the form's fields.
    Field(usize),
}

impl Page {
    pub fn new(url: Url, response: &Response) -> Self {
        let content_type = response.values("content-type").last().unwrap_or("text/html");
        let is_html = content_type.split(';').next().is_some_and(|it| mentions(it, "html xhtml"));
        let encoding = html::encoding(&response.body, content_type);
        let text = encoding.decode(&response.body).0;
        let document = match is_html {
            true => Document::parse(&text),
            false => Document { text: text.into(), ..Document::default() },
        };
        let base = document.base.as_ref().and_then(|base| url.join(base).ok());
        let base =
            base.filter(|base| base.as_str().len() <= LONGEST_BASE).unwrap_or_else(|| url.clone());
        let mut page = Self { url, document, forms: Vec::new(), base };
        page.forms = page.gather_forms(encoding);
        page
    }

    pub fn links(&self) -> impl Iterator<Item = Url> {
        self.document.links.iter().take(LINKS).filter_map(|link| self.resolve(link))
    }

    fn resolve(&self, link: &str) -> Option<Url> {
        let mut url = if link.is_empty() { self.url.clone() } else { self.base.join(link).ok()? };
        url.set_fragment(None);
        Some(url)
    }

    fn gather_forms(&self, encoding: &'static Encoding) -> Vec<Form> {
        let Document { forms, controls, labels, .. } = &self.document;
        let by_id: HashMap<_, _> = forms
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(at, tag)| Some((tag.get("id")?, at)))
            .collect();
        let label_for: HashMap<_, _> = labels
            .iter()
            .rev()
            .filter_map(|label| Some((label.target.as_deref()?, label.text.trim())))
            .collect();
        let mut members = vec![Vec::new(); forms.len()];
        for control in controls.iter().filter(|control| !control.is_disabled) {
            let owner = control.tag.get("form").map_or(control.form, |id| by_id.get(id).copied());
            let label = control.tag.get("id").and_then(|id| label_for.get(id).copied());
            let text = label.or(control.label.map(|at| labels[at].text.trim())).unwrap_or_default();
            if let Some(owner) = owner {
                members[owner].push((control, &text[..text.floor_char_boundary(LABEL_LEN)]));
            }
        }
        forms
            .iter()
            .zip(members)
            .take(FORMS)
            .map(|(tag, members)| self.form(tag, &members, encoding))
            .collect()
    }

    fn form(&self, tag: &Tag, members: &[(&Control, &str)], encoding: &'static Encoding) -> Form {
        // Enter presses the first button, which can override the form's attributes.
        let button = members.iter().position(|(control, _)| role(&control.tag) == Role::Submit);
        let attribute = |name: &str| {
            let own = button.and_then(|at| members[at].0.tag.get(&format!("form{name}")));
            own.or(tag.get(name)).unwrap_or_default().trim()
        };
        let is = |name, keyword| attribute(name).eq_ignore_ascii_case(keyword);
        let mut charsets = tag.get("accept-charset").unwrap_or_default().split([' ', ',']);
        let charset = charsets.find_map(|label| Encoding::for_label(label.as_bytes()));
        let mut form = Form {
            action: self.resolve(attribute("action")).filter(|_| !is("method", "dialog")),
            method: match (is("method", "post"), is("enctype", "multipart/form-data")) {
                (false, _) => Method::Get,
                (true, false) => Method::Post,
                (true, true) => Method::Multipart,
            },
            encoding: charset.unwrap_or(encoding).output_encoding(),
            fields: Vec::new(),
            slots: Vec::new(),
            has_nameless: false,
        };
        let mut groups = HashMap::new();
        for (at, (control, label)) in members.iter().enumerate() {
            match (role(&control.tag), control.tag.get("name").unwrap_or_default()) {
                (role, "") => form.has_nameless |= role == Role::Field,
                (Role::Field, name) => form.add(Field::new(control, name, label), &mut groups),
                (role, name) if role == Role::Fixed || Some(at) == button => {
                    let value = control.tag.get("value").unwrap_or(&control.text).into();
                    form.slots.push(Slot::Fixed { name: name.into(), value });
                }
                _ => {}
            }
        }
        form
    }
}

impl Form {
    /// Whether the two ask for the same things in the same way.
    pub fn resembles(&self, other: &Self) -> bool {
        self.method == other.method && self.names().eq(other.names())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| &*field.name)
    }

    pub fn asks_for_password(&self) -> bool {
        self.fields.iter().any(|field| field.kind == Kind::Password)
    }

    /// `groups` holds the place of each group of radio buttons or checkboxes so far.
    fn add(&mut self, mut field: Field, groups: &mut HashMap<String, usize>) {
        let place = self.fields.len();
        if field.is_tick() {
            let first = *groups.entry(field.name.clone()).or_insert(place);
            if first != place {
                return self.fields[first].join(field);
            }
        }
        let asks_again = matches!(field.kind, Kind::Password | Kind::Email)
            && self.fields.last().is_some_and(|last| last.kind == field.kind)
            && (field.name.ends_with('2')
                || mentions(&field.name, "confirm confirmation again repeat retype verify"));
        field.repeats = asks_again.then(|| place - 1);
        self.fields.push(field);
        self.slots.push(Slot::Field(place));
    }
}

#[derive(PartialEq)]
enum Role {
    Field,
    Fixed,
    Submit,
    Unsent,
}

fn role(tag: &Tag) -> Role {
    match (&*tag.name, &*tag.keyword("type")) {
        (_, "button" | "reset" | "image") => Role::Unsent,
        ("button", _) | ("input", "submit") => Role::Submit,
        ("input", "hidden") => Role::Fixed,
        ("select", _) | (_, "radio" | "checkbox" | "file") => Role::Field,
        _ if tag.has("readonly") => Role::Fixed,
        _ => Role::Field,
    }
}
