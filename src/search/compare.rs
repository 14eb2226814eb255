//! Solves comparisons: where one side came from the program, writes the other side there.

use std::collections::HashMap;

use super::Generator;
use super::bytes::resize;
use crate::program::{Site, Tape};
use crate::vocabulary::shape::Shape;

/// A comparison that came out unequal.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Comparison {
    /// The side that may come from the program. Integers are little-endian.
    pub found: Vec<u8>,
    pub wanted: Vec<u8>,
    pub is_integer: bool,
    /// Whether `wanted` is a constant of the code under test.
    pub is_constant: bool,
}

/// One edit that may make a comparison come out equal.
pub(super) struct Patch {
    site: Site,
    change: Change,
}

enum Change {
    Number(u128),
    Length(usize),
    Bytes { at: usize, with: Vec<u8> },
}

#[derive(Default)]
pub(super) struct Solver {
    /// How many programs have been patched for each constant.
    attempts: HashMap<Vec<u8>, u32>,
}

impl Solver {
    const MAX_COMPARISONS: usize = 48;
    const MAX_PATCHES_EACH: usize = 4;
    const MAX_DICTIONARY: usize = 1024;

    /// Patches for the comparisons that have been tried least. Their constants join the dictionary.
    pub fn patches(
        &mut self,
        generator: &mut Generator,
        tape: &Tape,
        mut seen: Vec<Comparison>,
    ) -> Vec<Patch> {
        generator.rng.shuffle(&mut seen);
        seen.sort_by_cached_key(|one| {
            self.attempts.get(&one.wanted).copied().unwrap_or(u32::from(!one.is_constant))
        });
        let sites = tape.all_sites();
        let mut patches = Vec::new();
        for comparison in seen.iter().take(Self::MAX_COMPARISONS) {
            if comparison.is_constant {
                let attempts = self.attempts.entry(comparison.wanted.clone()).or_default();
                if *attempts == 0 {
                    Self::learn(generator, comparison);
                }
                *attempts += 1;
                // A constant that has had many chances gets fewer.
                if !generator.one_in(*attempts as usize / 8 + 1) {
                    continue;
                }
            }
            let mut found = Vec::new();
            sites.iter().for_each(|&site| comparison.patches(tape, site, &mut found));
            generator.rng.shuffle(&mut found);
            patches.extend(found.into_iter().take(Self::MAX_PATCHES_EACH));
        }
        patches
    }

    fn learn(generator: &mut Generator, Comparison { wanted, is_integer, .. }: &Comparison) {
        if *is_integer && generator.constants.len() < Self::MAX_DICTIONARY {
            generator.constants.push(crate::program::read_number(wanted));
        }
        // Short strings are compared as integers.
        let is_token = !is_integer || wanted.len() > 1 && wanted.iter().all(|&byte| byte != 0);
        if is_token && generator.tokens.len() < Self::MAX_DICTIONARY {
            generator.tokens.push(wanted.clone());
        }
    }
}

impl Comparison {
    fn patches(&self, tape: &Tape, site: Site, out: &mut Vec<Patch>) {
        let mut offer = |change| out.push(Patch { site, change });
        let integers = self
            .is_integer
            .then(|| [&self.found, &self.wanted].map(|n| crate::program::read_number(n)));
        match (tape.shape(site), integers) {
            (Shape::Number(number), Some([found, wanted])) if !number.is_table() => {
                let (value, spare) =
                    (number.value(tape.number(site.at, number.width)), 128 - 8 * self.found.len());
                let signed = ((wanted << spare).cast_signed() >> spare).cast_unsigned();
                if value << spare == found << spare {
                    let distance = number.distance(wanted).or(number.distance(signed));
                    distance.into_iter().for_each(|distance| offer(Change::Number(distance)));
                }
            }
            (Shape::Blob(_), _) => {
                let bytes = tape.bytes(site.at);
                let mut replace = |found: &[u8], with: &[u8]| {
                    let places =
                        memchr::memmem::find_iter(bytes, found).take(Solver::MAX_PATCHES_EACH);
                    places.for_each(|at| offer(Change::Bytes { at, with: with.to_vec() }));
                };
                let Some([found, wanted]) = integers else {
                    return replace(&self.found, &self.wanted);
                };
                // An integer may have been widened since it was read, from either byte order.
                let width = crate::vocabulary::shape::span_width(found | wanted);
                let [mut found_bytes, mut with] =
                    [&self.found, &self.wanted].map(|n| n[..width].to_vec());
                replace(&found_bytes, &with);
                if width > 1 {
                    found_bytes.reverse();
                    with.reverse();
                    replace(&found_bytes, &with);
                }
                if found == bytes.len() as u128 && wanted <= u16::MAX.into() {
                    offer(Change::Length(wanted as usize));
                    offer(Change::Length(wanted as usize + 1));
                }
            }
            _ => {}
        }
    }
}

impl Patch {
    pub fn apply(&self, tape: &mut Tape) {
        let at = self.site.at;
        match (tape.shape(self.site), &self.change) {
            (Shape::Number(number), &Change::Number(distance)) => {
                tape.set_number(at, number.width, distance)
            }
            (Shape::Blob(blob), change) => {
                let mut bytes = tape.bytes(at).to_vec();
                match change {
                    Change::Bytes { at, with } => bytes[*at..][..with.len()].copy_from_slice(with),
                    Change::Length(len) => resize(&mut bytes, *len),
                    Change::Number(_) => {}
                }
                tape.set_blob(at, blob, &bytes);
            }
            _ => {}
        }
    }
}
