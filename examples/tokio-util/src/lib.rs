//! Two of tokio-util's codecs.

mod length_delimited;
mod lines;

use eventfuzz::kit::Counting;
pub use length_delimited::LengthDelimited;
pub use lines::Lines;

#[global_allocator]
static HEAP: Counting = Counting::SYSTEM;
