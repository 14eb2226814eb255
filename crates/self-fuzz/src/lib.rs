//! Turns eventfuzz on its own parsers. Each has a test named `survives_fuzzing`, which is brief
//! unless it is given a budget.

use eventfuzz::{Model, Seed, run_strict};

/// With `EVENTFUZZ_STEPS` set, this is [`eventfuzz::check`]. Its default is too many for a parser
/// in a debug build, so otherwise the seeds are replayed and the search gets `steps`.
///
/// # Panics
/// If a program breaks anything.
#[track_caller]
pub fn check<M: Model>(steps: u64) {
    if std::env::var_os("EVENTFUZZ_STEPS").is_some() {
        return eventfuzz::check::<M>("survives_fuzzing");
    }
    let seeds = M::seeds().expect("the seeds fit").into_iter().map(|Seed { program, .. }| program);
    for program in seeds.chain(eventfuzz::find::<M>(steps, 0)) {
        assert_eq!(run_strict::<M>(&program).violations, [], "{program}");
    }
}

/// Defines the test for a function of one `String` or `Vec<u8>`. The seeds are tokens too.
#[macro_export]
macro_rules! survives_fuzzing {
    (
        steps = $steps:expr,
        seeds = [$($seed:expr),+ $(,)?],
        tokens = [$($token:expr),* $(,)?],
        |$input:ident: &$ty:ty| $body:expr $(,)?
    ) => {
        #[test]
        fn survives_fuzzing() {
            #[derive(::eventfuzz::Event)]
            struct Input(#[event(tokens = [$($seed,)+ $($token),*])] $ty);

            ::eventfuzz::function! {
                Parser = |input: &Input| {
                    let $input = &input.0;
                    $body
                },
                seeds = [$(Input($seed.into())),+],
            }
            $crate::check::<Parser>($steps);
        }
    };
}
