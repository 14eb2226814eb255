//! `#[derive(Event)]`, in three passes.

mod expand;
mod parse;
mod validate;

use proc_macro2::TokenStream;
use syn::DeriveInput;

pub fn derive(item: &DeriveInput) -> TokenStream {
    match parse::body(item).and_then(|body| validate::check(item, &body).map(|()| body)) {
        Ok(body) => expand::event(item, &body),
        Err(error) => error.into_compile_error(),
    }
}
