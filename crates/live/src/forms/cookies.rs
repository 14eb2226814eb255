//! The cookies of one origin (RFC 6265 §5.2 to §5.4).

use std::time::SystemTime;

use url::Url;

use crate::credentials::cookie_line;

/// As in browsers, a longer cookie is ignored, and past this many the oldest goes.
const LONGEST: usize = 4096;
const MOST: usize = 180;

#[derive(Default)]
pub struct Jar(Vec<Cookie>);

struct Cookie {
    name: String,
    value: String,
    path: String,
}

impl Jar {
    pub fn new(cookies: &[(String, String)]) -> Self {
        let cookies = cookies.iter().cloned();
        Self(cookies.map(|(name, value)| Cookie { name, value, path: "/".into() }).collect())
    }

    /// Takes a `Set-Cookie` value that came from `url`.
    pub fn store(&mut self, url: &Url, header: &str) {
        let mut pairs = header.split(';').map(|pair| pair.split_once('=').unwrap_or(("", pair)));
        let Some((name, value)) = pairs.next() else { return };
        let (name, value) = (name.trim(), value.trim());
        let attribute = |wanted: &str| {
            let named = pairs.clone().rfind(|(name, _)| name.trim().eq_ignore_ascii_case(wanted));
            named.map(|(_, value)| value.trim())
        };
        let folder = url.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        let path = attribute("path").filter(|path| path.starts_with('/'));
        let path = path.unwrap_or(if folder.is_empty() { "/" } else { folder });
        let has_expired = match attribute("max-age").and_then(|age| age.parse::<i64>().ok()) {
            Some(age) => age <= 0,
            None => (attribute("expires"))
                .and_then(|date| httpdate::parse_http_date(&date.replace('-', " ")).ok())
                .is_some_and(|date| date <= SystemTime::now()),
        };
        if name.is_empty() || name.len() + value.len() > LONGEST {
            return;
        }
        self.0.retain(|cookie| (&*cookie.name, &*cookie.path) != (name, path));
        if !has_expired {
            self.0.push(Cookie { name: name.into(), value: value.into(), path: path.into() });
            self.0.drain(..self.0.len().saturating_sub(MOST));
        }
    }

    /// The `Cookie` line of a request for `url`.
    pub fn line(&self, url: &Url) -> Option<String> {
        let applies = |cookie: &&Cookie| {
            let rest = url.path().strip_prefix(&cookie.path);
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with('/') || cookie.path.ends_with('/')
            })
        };
        cookie_line(self.0.iter().filter(applies).map(|cookie| (&*cookie.name, &*cookie.value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cookies_are_replaced_scoped_and_deleted() {
        let url = |path: &str| Url::parse(&format!("http://localhost{path}")).unwrap();
        let mut jar = Jar::new(&["a", "b", "c"].map(|name| (name.into(), "0".into())));
        let gone = "c=; path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT";
        for header in ["a=1=; PATH=/; HttpOnly", "b=; Path=/; Max-Age=0", gone, "d=2", "junk"] {
            jar.store(&url("/shop/cart"), header);
        }
        assert_eq!(jar.line(&url("/shop/pay")).unwrap(), "Cookie: a=1=; d=2");
        assert_eq!(jar.line(&url("/shopping")).unwrap(), "Cookie: a=1=");
    }

    #[test]
    fn a_long_cookie_is_ignored_and_the_oldest_of_too_many_goes() {
        let (url, mut jar) = (Url::parse("http://localhost/").unwrap(), Jar::default());
        jar.store(&url, &format!("a={}", "b".repeat(4096)));
        assert_eq!(jar.line(&url), None);
        (0..=180).for_each(|n| jar.store(&url, &format!("c{n}=")));
        assert!(jar.line(&url).unwrap().starts_with("Cookie: c1=; c2="));
    }

    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = ["a=1; Path=/shop; Max-Age=60", "a=; Expires=Thu, 01-Jan-1970 00:00:01 GMT", "a=; expires=Sun Nov  6 08:49:37 1994"],
        tokens = ["; ", "=", "path=/", "max-age=-", "9999", "é"],
        |header: &String| {
            let (url, mut jar) = (Url::parse("http://localhost/shop/").unwrap(), Jar::default());
            jar.store(&url, header);
            jar.store(&url, header);
            // It replaces itself, and its attributes are not sent back.
            assert!(!jar.line(&url).unwrap_or_default().contains(';'));
        },
    }
}
