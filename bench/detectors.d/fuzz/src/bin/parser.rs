use subject::expression::{parse, slots};

eventfuzz::target!(|text: &String| parse(text).map(|it| slots(&it, 0, false)));
