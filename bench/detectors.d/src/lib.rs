//! What `bench/detectors` fuzzes.

pub mod expression;
pub mod sessions;
