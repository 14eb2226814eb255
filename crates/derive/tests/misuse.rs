//! Misuse of a derive is an error at the tokens at fault, and says what to do.

#[test]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
