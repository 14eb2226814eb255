//! The derive macros of eventfuzz. Use them through that crate.

mod docs;
mod embed;
mod event;
mod invariant;

use proc_macro::TokenStream;
use syn::{DeriveInput, Error, parse_macro_input};

/// Makes an enum or struct usable as an event, a field of one, or a configuration.
///
/// A field can be an integer, a float, `bool`, `Bytes`, `String`, `Pick`, another `Event` type, or an
/// `Option`, `Box`, `Vec`, array or tuple of those. Attributes allow more:
///
/// | On | `#[event(...)]` | Meaning |
/// | --- | --- | --- |
/// | an integer | `range = 1..=8` | only these values |
/// | any `Clone + Debug` field | `from = TABLE` | one entry of a constant array or slice |
/// | any `Arbitrary + Debug` field | `arbitrary` | built from entropy bytes |
/// | `Bytes`, `String`, `Vec` | `max_len = 64` | at most this many bytes or items |
/// | `Bytes`, `String`, `Vec<u8>` | `tokens = ["GET", "\r\n"]` | pieces that the search favours |
/// | a field | `default`, `default = 3` | its value where text leaves it out |
/// | a named field or a variant | `alias = "Old"` | an earlier name that text may use |
/// | a variant | `weight = 3` | how often it is drawn, against 1 for the others |
///
/// Shrinking moves towards the first variant, the first entry of a table, and zero.
#[proc_macro_derive(Event, attributes(event))]
pub fn derive_event(item: TokenStream) -> TokenStream {
    event::derive(&parse_macro_input!(item as DeriveInput)).into()
}

/// Makes an enum a set of rules. Each variant's doc comment is its description.
///
/// A variant that wraps another `Invariant`, as in `Stream(StreamRule)`, includes all its rules.
#[proc_macro_derive(Invariant)]
pub fn derive_invariant(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    invariant::derive(&item).unwrap_or_else(Error::into_compile_error).into()
}

/// The known defects of the binary being compiled, as `&[(path, contents)]`.
#[doc(hidden)]
#[proc_macro]
pub fn embedded_defects(_: TokenStream) -> TokenStream {
    embed::defects().unwrap_or_else(Error::into_compile_error).into()
}
