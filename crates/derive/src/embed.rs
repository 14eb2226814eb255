//! Builds a target's known defects into it, so that it can run away from its checkout.

use std::path::PathBuf;
use std::{env, fs, io};

use proc_macro2::{Span, TokenStream};
use quote::quote;

pub fn defects() -> syn::Result<TokenStream> {
    let manifest_dir = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let root = manifest_dir.ancestors().find(|folder| folder.join("fuzz").is_dir());
    let target = env::var("CARGO_BIN_NAME").unwrap_or_default();
    let folder = root.unwrap_or(&manifest_dir).join("known_defects").join(target);
    let paths: io::Result<Vec<_>> = match fs::read_dir(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut paths = paths
        .map_err(|e| syn::Error::new(Span::call_site(), format!("{}: {e}", folder.display())))?;
    paths.retain(|path| path.is_file());
    paths.sort();
    let paths = paths.iter().map(|path| path.to_string_lossy());
    Ok(quote!(&[#((#paths, ::core::include_bytes!(#paths))),*]))
}
