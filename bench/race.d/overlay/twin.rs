//! Added to the derive in the peers' builds: writes an event type's plain twin beside its `Event`.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::{DeriveInput, Error, parse_quote};

use super::parse::{Body, Field, Fields, Storage};

/// A plain type, and how to get from it to the real value.
struct Twin {
    ty: TokenStream,
    pattern: TokenStream,
    value: TokenStream,
}

pub fn beside(event: TokenStream, item: &DeriveInput, body: &Body) -> TokenStream {
    let name = &item.ident;
    let (definition, ty, arms) = match body {
        Body::Struct(fields) => {
            let Twin { ty, pattern, value } = members(fields, quote!(Self));
            (quote!(), ty, quote!(#pattern => #value))
        }
        Body::Enum(variants) => {
            let choice = format_ident!("Plain{name}");
            let (mut tags, mut listed, mut types, mut arms) = (vec![], vec![], vec![], vec![]);
            for (index, variant) in variants.iter().enumerate() {
                let (ident, weight) = (variant.ident, variant.weight);
                let Twin { ty, pattern, value } = members(&variant.fields, quote!(Self::#ident));
                let (label, tag) = (format_ident!("V{index}"), Literal::usize_unsuffixed(index));
                tags.extend(std::iter::repeat_n(tag.clone(), weight as usize));
                listed.push(quote!(#label = #tag * #weight));
                types.push(ty);
                arms.push(quote!(#choice::#label(#pattern) => #value));
            }
            (
                quote!(::eventfuzz::lean::peers::choice!(#choice, [#(#tags),*], #(#listed),*);),
                quote!(#choice<#(#types),*>),
                quote!(#(#arms),*),
            )
        }
    };
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(__plain::Twinned)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #event

        #[allow(warnings)]
        const _: () = {
            use ::eventfuzz::lean::peers::plain as __plain;

            #definition

            impl #parameters __plain::Twinned for #name #arguments #bounds {
                type Plain = #ty;

                #[inline]
                fn from_plain(__twin: &<Self as __plain::Twinned>::Plain) -> Self {
                    match __twin { #arms }
                }
            }
        };
    }
}

fn members(fields: &Fields, path: TokenStream) -> Twin {
    let names = fields.all.iter().map(|field| &field.member);
    let twins: Vec<_> = fields.all.iter().enumerate().map(|(i, each)| field(i, each)).collect();
    let values = twins.iter().map(|twin| &twin.value);
    Twin {
        ty: tuple(&twins.iter().map(|twin| &twin.ty).collect::<Vec<_>>()),
        pattern: tuple(&twins.iter().map(|twin| &twin.pattern).collect::<Vec<_>>()),
        value: quote!(#path { #(#names: #values),* }),
    }
}

/// Nested, since peers implement their traits only for short tuples.
fn tuple(parts: &[&TokenStream]) -> TokenStream {
    match parts {
        [only] => quote!(#only),
        [a, b, c, rest @ ..] if rest.len() > 1 => {
            let rest = tuple(rest);
            quote!((#a, #b, #c, #rest))
        }
        _ => quote!((#(#parts),*)),
    }
}

fn field(index: usize, Field { ty, storage, max_len, tokens, .. }: &Field) -> Twin {
    let plain = format_ident!("__field{index}");
    let max = max_len.as_ref().map_or(quote!(__plain::UNBOUNDED), |max| quote!(#max));
    let through = |by| (quote!(<#ty as #by>::Plain), quote!(<#ty as #by>::from_plain(#plain)));
    let (ty, value) = match (storage, tokens) {
        (Storage::Range(min, max), _) => {
            let end = |end| quote!({ ::core::convert::identity::<#ty>(#end) as i64 });
            let (min, max) = (end(min), end(max));
            (quote!(__plain::Ranged<#min, #max>), quote!(#plain.0 as #ty))
        }
        (Storage::Table(table), _) => {
            let all = quote!(::eventfuzz::derive_support::Table::<#ty>(&#table).0);
            (
                quote!(__plain::Ranged<0, { #all.len() as i64 - 1 }>),
                quote!(::core::clone::Clone::clone(&#all[#plain.0 as usize])),
            )
        }
        (Storage::Plain, Some(tokens)) => (
            quote!(__plain::Spelling<{ (#tokens).len() as i64 - 1 }, { #max }>),
            quote!(__plain::spell(#plain, &#tokens)),
        ),
        (Storage::Plain, None) if max_len.is_some() => through(quote!(__plain::Sequence<{ #max }>)),
        (Storage::Plain, None) => through(quote!(__plain::Twinned)),
        (Storage::Entropy, _) => {
            let refusal = Error::new_spanned(ty, "the race has no twin for an `arbitrary` field");
            (quote!(()), refusal.into_compile_error())
        }
    };
    Twin { ty, pattern: quote!(#plain), value }
}
