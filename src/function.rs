//! A function of one value, as a model whose programs have one event.

use crate::{Error, Model, Program, Seed};

/// Defines a [`Model`] that calls a function with one value, and looks for panics.
///
/// The value's type derives [`Event`](crate::Event). The function takes a reference to it, or, if
/// it is `Clone`, the value itself. [`target!`](crate::target) takes the same function directly.
///
/// ```
/// #[derive(eventfuzz::Event)]
/// pub struct Input {
///     text: String,
///     at: u8,
/// }
///
/// eventfuzz::function! {
///     pub Split = |input: &Input| input.text.split_at(input.at.into()).0.len(),
///     seeds = [Input { text: "ab".into(), at: 1 }],
/// }
///
/// let program = eventfuzz::find::<Split>(1000, 0).expect("it panics past the end");
/// assert_eq!(program.len(), 1);
/// ```
#[macro_export]
macro_rules! function {
    (
        $(#[$attribute:meta])* $visibility:vis $name:ident = |$input:ident: &$ty:ty| $body:expr
        $(, seeds = $seeds:expr)? $(,)?
    ) => {
        $(#[$attribute])*
        $visibility struct $name;

        impl $crate::Model for $name {
            type Event = $ty;
            type Invariant = $crate::NoInvariant;
            type Config = ();

            fn new(_: &(), _: &mut $crate::Context<$crate::NoInvariant>) -> Self {
                Self
            }

            fn apply(&mut self, input: &$ty, cx: &mut $crate::Context<$crate::NoInvariant>) {
                cx.stop();
                $crate::internal::call::<$ty, _>(input, |$input| $body);
            }

            $(fn seeds() -> ::core::result::Result<::std::vec::Vec<$crate::Seed<Self>>, $crate::Error> {
                $crate::internal::seeds_of($seeds)
            })?
        }
    };
    (
        $(#[$attribute:meta])* $visibility:vis $name:ident = |$input:ident: $ty:ty| $body:expr
        $(, seeds = $seeds:expr)? $(,)?
    ) => {
        $crate::function! {
            $(#[$attribute])* $visibility $name = |$input: &$ty| {
                let $input = <$ty as ::core::clone::Clone>::clone($input);
                $body
            }
            $(, seeds = $seeds)?
        }
    };
}

/// Keeps the compiler from dropping work whose result is not used.
pub fn call<'a, T, R>(input: &'a T, function: impl FnOnce(&'a T) -> R) {
    drop(std::hint::black_box(function(input)));
}

/// One seed for each value, named by its place.
pub fn seeds_of<M: Model<Config = ()>>(
    values: impl IntoIterator<Item = M::Event>,
) -> Result<Vec<Seed<M>>, Error> {
    let seed = |(place, value)| {
        Ok(Seed { name: format!("value-{place}"), program: Program::new(&(), &[value])? })
    };
    (1..).zip(values).map(seed).collect()
}
