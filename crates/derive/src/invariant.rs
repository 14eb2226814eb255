//! `#[derive(Invariant)]`

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields};

use crate::docs::description;

pub fn derive(item: &DeriveInput) -> syn::Result<TokenStream> {
    let name = &item.ident;
    let Data::Enum(rules) = &item.data else {
        return Err(Error::new(
            name.span(),
            "`Invariant` needs an enum, with a variant for each rule",
        ));
    };
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &item.generics,
            "rules hold no data: remove the parameters",
        ));
    }
    let (mut own, mut included, mut checks) = (0_usize, TokenStream::new(), Vec::new());
    let (mut indexes, mut descriptions, mut conversions) = (Vec::new(), Vec::new(), Vec::new());
    for rule in &rules.variants {
        let (variant, count) = (&rule.ident, quote!(#own #included));
        match &rule.fields {
            Fields::Unit => {
                let (label, text) = (variant.to_string(), description(&rule.attrs));
                indexes.push(quote!(Self::#variant => #count));
                descriptions.push(quote!(if index == #count { return (#label, #text); }));
                let taken = format!("eventfuzz itself reports `{variant}`: choose another name");
                checks.push(quote_spanned! {variant.span()=>
                    ::core::assert!(!::eventfuzz::internal::built_in::is_built_in(#label), #taken);
                });
                own += 1;
            }
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                let ty = &fields.unnamed[0].ty;
                let inner = quote_spanned!(ty.span()=> <#ty as ::eventfuzz::Invariant>);
                indexes.push(quote!(Self::#variant(ref rule) => #count + #inner::index(rule)));
                descriptions.push(quote! {
                    if index < #count + #inner::COUNT { return #inner::describe(index - (#count)); }
                });
                conversions.push(quote! {
                    #[automatically_derived]
                    impl ::core::convert::From<#ty> for #name {
                        fn from(rule: #ty) -> Self { Self::#variant(rule) }
                    }
                });
                included.extend(quote!(+ #inner::COUNT));
            }
            fields => {
                let message = "a rule holds no data: put it in the detail given to `cx.check`";
                return Err(Error::new_spanned(fields, message));
            }
        }
    }
    Ok(quote! {
        #[automatically_derived]
        impl ::eventfuzz::Invariant for #name {
            const COUNT: usize = #own #included;

            #[inline]
            fn index(&self) -> usize {
                match *self { #(#indexes,)* }
            }

            fn describe(index: usize) -> (&'static str, &'static str) {
                #(#descriptions)*
                ::core::unreachable!("there is no rule {index}")
            }
        }

        const _: () = {
            #(#checks)*
            ::core::assert!(
                <#name as ::eventfuzz::Invariant>::COUNT <= ::eventfuzz::limits::MAX_INVARIANTS,
                "a model has at most 256 rules",
            );
        };

        #(#conversions)*
    })
}
