//! From addresses in a worker to its source.

use std::ops::Range;
use std::path::Path;

use addr2line::Loader;
use anyhow::anyhow;

/// A worker's line tables.
pub struct Symbols(Loader);

impl Symbols {
    /// Reads them from the executable.
    pub fn open(binary: &Path) -> anyhow::Result<Self> {
        let cannot =
            |error| anyhow!("cannot read the line tables of {}: {error}", binary.display());
        Loader::new(binary).map(Self).map_err(cannot)
    }

    /// The file and line of all code in `addresses`, and of each call that it was inlined into.
    pub fn lines(&self, addresses: Range<u64>) -> Vec<(&str, u32)> {
        let base = self.0.relative_address_base();
        let rows = self.0.find_location_range(base + addresses.start, base + addresses.end);
        let mut lines = Vec::new();
        for (row, ..) in rows.into_iter().flatten() {
            let Ok(mut frames) = self.0.find_frames(row.max(base + addresses.start)) else {
                continue;
            };
            while let Ok(Some(frame)) = frames.next() {
                lines.extend(frame.location.and_then(|place| place.file.zip(place.line)));
            }
        }
        lines
    }

    /// The functions at `address`, innermost first, each with its file and line.
    pub(crate) fn describe(&self, address: u64) -> Vec<String> {
        let Ok(mut frames) = self.0.find_frames(address) else { return Vec::new() };
        let described = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| {
            let place = frame.location?;
            Some(format!("{} at {}:{}", frame.function?.demangle().ok()?, place.file?, place.line?))
        });
        described.collect()
    }
}
