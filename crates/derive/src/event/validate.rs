//! Refuses what cannot be expanded, at the tokens that are at fault.

use syn::{DeriveInput, Error, GenericArgument, Ident, PathArguments, Result, Type};

use super::parse::{Body, Field, Storage};

pub fn check(item: &DeriveInput, body: &Body) -> Result<()> {
    if let Some(lifetime) = item.generics.lifetimes().next() {
        let message =
            "an event owns its data: use `Bytes` or `String`, or `&'static` with `from = TABLE`";
        return Err(Error::new_spanned(lifetime, message));
    }
    let check = |field| check_field(field, &item.ident);
    match body {
        Body::Struct(fields) => fields.all.iter().try_for_each(check),
        Body::Enum(variants) if variants.is_empty() => {
            Err(Error::new(item.ident.span(), "an event enum needs at least one variant"))
        }
        Body::Enum(variants) if variants.len() > 256 => {
            let message = "an enum has at most 256 variants: group some in an enum of their own";
            Err(Error::new(variants[256].ident.span(), message))
        }
        Body::Enum(variants) => variants.iter().flat_map(|v| &v.fields.all).try_for_each(check),
    }
}

fn check_field(field: &Field, owner: &Ident) -> Result<()> {
    let plain = matches!(field.storage, Storage::Plain);
    if let Some(option) = field.max_len.as_ref().or(field.tokens.as_ref()).filter(|_| !plain) {
        let message =
            "`max_len` and `tokens` do not go with `range`, `from` or `arbitrary`: keep one";
        return Err(Error::new_spanned(option, message));
    }
    if let (Storage::Entropy, Some(_)) = (&field.storage, &field.default) {
        let message =
            "an `arbitrary` field cannot have a default: write `b\"\"` for it in the text";
        return Err(Error::new_spanned(field.ty, message));
    }
    if plain && holds_inline(field.ty, owner) {
        let message =
            format!("a record has a fixed width, so `{owner}` can hold itself only in a `Vec`");
        return Err(Error::new_spanned(field.ty, message));
    }
    Ok(())
}

fn holds_inline(ty: &Type, owner: &Ident) -> bool {
    let Type::Path(path) = ty else { return false };
    let Some(last) = path.path.segments.last() else { return false };
    match &last.arguments {
        PathArguments::AngleBracketed(inside) if last.ident == "Box" || last.ident == "Option" => {
            matches!(inside.args.first(), Some(GenericArgument::Type(ty)) if holds_inline(ty, owner))
        }
        _ => path.path.is_ident(owner) || path.path.is_ident("Self"),
    }
}
