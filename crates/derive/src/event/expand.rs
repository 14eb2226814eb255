//! Writes the `Event` impl. Code that names a field's type has its span, so errors point there.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Member, parse_quote};

use super::parse::{Body, Field, Fields, Storage, Variant};

/// The bodies of the trait's four items.
struct Items {
    width: TokenStream,
    shape: TokenStream,
    decode: TokenStream,
    encode: TokenStream,
}

pub fn event(item: &DeriveInput, body: &Body) -> TokenStream {
    let name = &item.ident;
    let Items { width, shape, decode, encode } = match body {
        Body::Struct(fields) => {
            let Items { width, shape, decode, encode } = members(fields, &quote!(Self), &quote!());
            Items { width, shape: quote!(ef::Shape::Struct(#shape)), decode, encode }
        }
        Body::Enum(variants) => choice(name, variants),
    };
    let mut generics = item.generics.clone();
    generics
        .type_params_mut()
        .for_each(|param| param.bounds.push(parse_quote!(::eventfuzz::Event)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[allow(unused_variables, unused_mut, unused_parens, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::eventfuzz::derive_support as ef;

            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #parameters ::eventfuzz::Event for #name #arguments #bounds {
                const WIDTH: usize = #width;

                fn describe(__shapes: &mut ef::Shapes) -> ef::ShapeId {
                    __shapes.define::<Self>(|__shapes| #shape)
                }

                #[inline]
                fn decode(mut __record: &[u8], __pool: &[u8]) -> Self {
                    #decode
                }

                fn encode(&self, __tape: &mut ef::Tape, mut __at: ef::Place) -> ef::Encoded {
                    match self { #encode }
                }
            }
        };
    }
}

fn choice(name: &Ident, variants: &[Variant]) -> Items {
    let (mut widths, mut shapes, mut decodes, mut encodes) = (vec![], vec![], vec![], vec![]);
    for (tag, variant) in variants.iter().enumerate() {
        let Variant { ident, fields, aliases, description, weight } = variant;
        let Items { width, shape, decode, encode } =
            members(fields, &quote!(Self::#ident), &quote!(__tape.set_tag(__at.advance(1), #tag);));
        let pattern = if tag + 1 == variants.len() { quote!(_) } else { quote!(#tag) };
        widths.push(width);
        shapes.push(quote! {
            ef::Variant { fields: #shape, aliases: &[#(#aliases),*], description: #description, weight: #weight }
        });
        decodes.push(quote!(#pattern => #decode));
        encodes.push(encode);
    }
    let name = name.unraw().to_string();
    Items {
        width: quote!(1 + ef::widest(&[#(#widths),*])),
        shape: quote! {
            ef::Shape::Enum(ef::Enum {
                name: #name,
                width: <Self as ::eventfuzz::Event>::WIDTH,
                variants: ::std::vec![#(#shapes),*],
            })
        },
        decode: quote!(match usize::from(ef::next_field(&mut __record, 1)[0]) { #(#decodes,)* }),
        encode: quote!(#(#encodes)*),
    }
}

/// `encode` is a match arm, which starts with `write_tag`.
fn members(fields: &Fields, path: &TokenStream, write_tag: &TokenStream) -> Items {
    let style = match fields.syntax {
        syn::Fields::Named(_) => quote!(Named),
        syn::Fields::Unnamed(_) => quote!(Tuple),
        syn::Fields::Unit => quote!(Unit),
    };
    let name = &fields.name;
    let members: Vec<_> = fields.all.iter().map(|field| &field.member).collect();
    let values: Vec<_> = (0..members.len()).map(|index| format_ident!("__field{index}")).collect();
    let widths: Vec<_> = fields.all.iter().map(width).collect();
    let decodes = fields.all.iter().zip(&widths).map(|(field, width)| {
        call(field, "decode", quote!(ef::next_field(&mut __record, #width), __pool))
    });
    let encodes = fields.all.iter().zip(&widths).zip(&values).map(|((field, width), value)| {
        call(field, "encode", quote!(#value, __tape, __at.advance(#width)))
    });
    let descriptions = fields.all.iter().map(describe);
    Items {
        width: quote!(0 #(+ #widths)*),
        shape: quote!(ef::Fields::new(#name, ef::Style::#style, ::std::vec![#(#descriptions),*])),
        decode: quote!(#path { #(#members: #decodes),* }),
        encode: quote! {
            #path { #(#members: #values),* } => {
                #write_tag
                #(#encodes?;)*
                ::core::result::Result::Ok(())
            }
        },
    }
}

/// Calls a method of the field's operand, or else the function of that name in its `Event` impl.
fn call(field: &Field, name: &str, arguments: TokenStream) -> TokenStream {
    let (ty, name) = (field.ty, format_ident!("{name}"));
    match operand(field) {
        Some(operand) => quote!(ef::Operand::#name(&#operand, #arguments)),
        None => quote!(<#ty as ::eventfuzz::Event>::#name(#arguments)),
    }
}

fn operand(Field { ty, storage, .. }: &Field) -> Option<TokenStream> {
    Some(match storage {
        Storage::Plain => return None,
        Storage::Range(min, max) => {
            quote_spanned!(ty.span()=> ef::Range::<#ty>::of::<#ty>(#min, #max))
        }
        Storage::Table(table) => quote_spanned!(ty.span()=> ef::Table::<#ty>(&#table)),
        Storage::Entropy => {
            quote_spanned!(ty.span()=> ef::Entropy::<#ty>(::core::marker::PhantomData))
        }
    })
}

fn width(field: &Field) -> TokenStream {
    let ty = field.ty;
    match &field.storage {
        Storage::Plain => quote_spanned!(ty.span()=> <#ty as ::eventfuzz::Event>::WIDTH),
        Storage::Range(min, max) => quote_spanned! {min.span()=>
            const {
                let __ends: [#ty; 2] = [#min, #max];
                ::core::assert!(__ends[0] <= __ends[1], "the range is empty: put its lower end first");
                ef::range_width(__ends[0] as i128, __ends[1] as i128)
            }
        },
        Storage::Table(table) => {
            let operand = operand(field);
            quote_spanned!(table.span()=> const { #operand.width() })
        }
        Storage::Entropy => quote!(ef::HANDLE_WIDTH),
    }
}

fn describe(field: &Field) -> TokenStream {
    let Field { ty, aliases, .. } = field;
    let (described, width) = (call(field, "describe", quote!(__shapes)), width(field));
    let name = match &field.member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(_) => String::new(),
    };
    let shape = quote!(__shape);
    let shapes = quote!(__shapes);
    let max_len = (field.max_len.iter())
        .map(|n| quote_spanned!(ty.span()=> #shapes.set_max_len::<#ty>(#shape, #n);));
    let tokens = (field.tokens.iter())
        .map(|t| quote_spanned!(ty.span()=> #shapes.set_tokens::<#ty>(#shape, &#t);));
    let default = match &field.default {
        Some(value) => {
            let write = call(field, "encode", quote!(&(#value), __tape, __at));
            quote!(::core::option::Option::Some(|__tape, __at| #write))
        }
        None => quote!(::core::option::Option::None),
    };
    quote!({
        let #shape = #described;
        #(#max_len)*
        #(#tokens)*
        ef::Field { name: #name, aliases: &[#(#aliases),*], shape: #shape, width: #width, default: #default }
    })
}
