//! From syntax to plain structs.

use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Data, DeriveInput, Error, Expr, ExprRange, Ident, LitInt, LitStr, Member};
use syn::{RangeLimits, Result, Token, Type, parse_quote};

use crate::docs::description;

pub enum Body<'a> {
    Struct(Fields<'a>),
    Enum(Vec<Variant<'a>>),
}

pub struct Variant<'a> {
    pub ident: &'a Ident,
    pub fields: Fields<'a>,
    pub aliases: Vec<LitStr>,
    pub description: String,
    pub weight: u32,
}

pub struct Fields<'a> {
    pub name: String,
    pub syntax: &'a syn::Fields,
    pub all: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub storage: Storage,
    pub max_len: Option<Expr>,
    pub tokens: Option<Expr>,
    pub default: Option<Expr>,
    pub aliases: Vec<LitStr>,
}

pub enum Storage {
    /// The type's own `Event` impl.
    Plain,
    /// Both ends are included.
    Range(Box<Expr>, Box<Expr>),
    Table(Box<Expr>),
    Entropy,
}

pub fn body(item: &DeriveInput) -> Result<Body<'_>> {
    options(&item.attrs, |option| Err(option.error("`#[event]` goes on a variant or a field")))?;
    match &item.data {
        Data::Struct(data) => fields(&item.ident, &data.fields).map(Body::Struct),
        Data::Enum(data) => {
            data.variants.iter().map(variant).collect::<Result<_>>().map(Body::Enum)
        }
        Data::Union(data) => Err(Error::new_spanned(data.union_token, "use an enum, not a union")),
    }
}

fn options(
    attributes: &[Attribute],
    mut each: impl FnMut(ParseNestedMeta) -> Result<()>,
) -> Result<()> {
    let mut ours = attributes.iter().filter(|attribute| attribute.path().is_ident("event"));
    ours.try_for_each(|attribute| attribute.parse_nested_meta(&mut each))
}

fn name(option: &ParseNestedMeta) -> String {
    option.path.get_ident().map(Ident::to_string).unwrap_or_default()
}

fn variant(syntax: &syn::Variant) -> Result<Variant<'_>> {
    let (mut aliases, mut weight) = (Vec::new(), 1);
    options(&syntax.attrs, |option| {
        match name(&option).as_str() {
            "alias" => aliases.push(option.value()?.parse()?),
            "weight" => {
                let literal: LitInt = option.value()?.parse()?;
                weight = (literal.base10_parse().ok().filter(|weight| (1..=1000).contains(weight)))
                    .ok_or_else(|| Error::new(literal.span(), "a weight is from 1 to 1000"))?;
            }
            _ => {
                return Err(option.error(
                    "a variant takes `weight` and `alias`; other options go on its fields",
                ));
            }
        }
        Ok(())
    })?;
    let (ident, description) = (&syntax.ident, description(&syntax.attrs));
    Ok(Variant { ident, fields: fields(ident, &syntax.fields)?, aliases, description, weight })
}

fn fields<'a>(owner: &Ident, syntax: &'a syn::Fields) -> Result<Fields<'a>> {
    let all = syntax.iter().zip(syntax.members()).map(|(syntax, member)| field(syntax, member));
    Ok(Fields { name: owner.unraw().to_string(), syntax, all: all.collect::<Result<_>>()? })
}

fn field(syntax: &syn::Field, member: Member) -> Result<Field<'_>> {
    let (ty, storage, aliases) = (&syntax.ty, Storage::Plain, Vec::new());
    let mut field =
        Field { member, ty, storage, max_len: None, tokens: None, default: None, aliases };
    options(&syntax.attrs, |option| {
        match name(&option).as_str() {
            "range" | "from" | "arbitrary" if !matches!(field.storage, Storage::Plain) => {
                return Err(option.error("choose one of `range`, `from` and `arbitrary`"));
            }
            "range" => field.storage = range(option.value()?.parse()?)?,
            "from" => field.storage = Storage::Table(option.value()?.parse()?),
            "arbitrary" => field.storage = Storage::Entropy,
            "max_len" => field.max_len = Some(option.value()?.parse()?),
            "tokens" => field.tokens = Some(option.value()?.parse()?),
            "alias" => field.aliases.push(option.value()?.parse()?),
            "default" if option.input.peek(Token![=]) => {
                field.default = Some(option.value()?.parse()?)
            }
            "default" => field.default = Some(parse_quote!(::core::default::Default::default())),
            _ => {
                let known =
                    "`range`, `from`, `arbitrary`, `max_len`, `tokens`, `default` and `alias`";
                return Err(option.error(format!("a field takes {known}")));
            }
        }
        Ok(())
    })?;
    Ok(field)
}

fn range(syntax: Expr) -> Result<Storage> {
    let Expr::Range(ExprRange { start: Some(min), end: Some(end), limits, .. }) = syntax else {
        return Err(Error::new_spanned(syntax, "give both ends of the range, as in `1..=8`"));
    };
    Ok(match limits {
        RangeLimits::Closed(_) => Storage::Range(min, end),
        RangeLimits::HalfOpen(_) => Storage::Range(min, parse_quote!((#end) - 1)),
    })
}
