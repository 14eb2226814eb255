//! The derive macros of eventfuzz.
