//! The callbacks of LLVM's SanitizerCoverage: edge counters, and a log of comparisons.

#![allow(unsafe_code, reason = "instrumented code calls these symbols, with raw pointers")]

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxBuildHasher;

use crate::search::{Comparison, Probe};

static EDGES: AtomicPtr<u8> = AtomicPtr::new(std::ptr::dangling_mut());
static EDGE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Instrumented code reads this, and makes no comparison callback while it is 0.
#[unsafe(export_name = "__sancov_should_track")]
static LOGGING: AtomicU64 = AtomicU64::new(0);
static LOG: Mutex<Log> = Mutex::new(Log::new());

/// Filled without allocating, since the allocator may be instrumented or counted.
struct Log {
    /// The width in bytes, whether `wanted` is a constant, `found` and `wanted`.
    integers: [(u8, bool, u64, u64); Self::INTEGERS],
    /// The length, whether `wanted` is a constant, `found` and `wanted`.
    strings: [(usize, bool, [u8; Self::STRING_LEN], [u8; Self::STRING_LEN]); Self::STRINGS],
}

impl Log {
    const INTEGERS: usize = 1024;
    const STRINGS: usize = 64;
    const STRING_LEN: usize = 128;

    const fn new() -> Self {
        Self { integers: [(0, false, 0, 0); _], strings: [(0, false, [0; _], [0; _]); _] }
    }

    fn drain(&mut self) -> Vec<Comparison> {
        let mut all = HashSet::with_hasher(FxBuildHasher);
        let mut add = |is_integer, is_constant: bool, found: &[u8], wanted: &[u8]| {
            let sides =
                [(found, wanted), (wanted, found)].into_iter().take(2 - usize::from(is_constant));
            all.extend(sides.map(|(found, wanted)| Comparison {
                found: found.to_vec(),
                wanted: wanted.to_vec(),
                is_integer,
                is_constant,
            }));
        };
        for (width, is_constant, found, wanted) in
            self.integers.iter_mut().filter(|entry| entry.0 > 0)
        {
            let width = usize::from(std::mem::take(width));
            add(true, *is_constant, &found.to_le_bytes()[..width], &wanted.to_le_bytes()[..width]);
        }
        for (len, is_constant, found, wanted) in self.strings.iter_mut().filter(|entry| entry.0 > 0)
        {
            let len = std::mem::take(len);
            add(false, *is_constant, &found[..len], &wanted[..len]);
        }
        all.into_iter().collect()
    }
}

pub(super) struct Coverage;

impl Probe for Coverage {
    fn edges(&mut self) -> &mut [u8] {
        // SAFETY: this is the linker's section of counters, or empty. The search holds the slice
        // only between runs. A thread that the code under test left running can still add to a
        // counter, which costs accuracy alone.
        unsafe { std::slice::from_raw_parts_mut(EDGES.load(Relaxed), EDGE_COUNT.load(Relaxed)) }
    }

    fn comparisons(&mut self, run: &mut dyn FnMut()) -> Vec<Comparison> {
        LOGGING.store(1, Relaxed);
        run();
        LOGGING.store(0, Relaxed);
        LOG.lock().map(|mut log| log.drain()).unwrap_or_default()
    }
}

/// Every instrumented module calls this with the bounds of the same section.
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_8bit_counters_init(start: *mut u8, end: *mut u8) {
    EDGES.store(start, Relaxed);
    EDGE_COUNT.store(end.addr() - start.addr(), Relaxed);
}

/// The address of each edge's code, and its flags, if the compiler was asked for that table.
static CODE: OnceLock<&[[usize; 2]]> = OnceLock::new();

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_pcs_init(start: *const [usize; 2], end: *const [usize; 2]) {
    // SAFETY: the compiler passes the two ends of the binary's one table.
    CODE.get_or_init(|| unsafe {
        std::slice::from_raw_parts(start, end.offset_from_unsigned(start))
    });
}

/// Where each edge's code is, from the start of the executable.
pub(super) fn edge_addresses() -> Vec<u64> {
    let table = CODE.get().copied().unwrap_or_default();
    table.iter().map(|[address, _]| address.wrapping_sub(image_start()) as u64).collect()
}

/// Where the executable was loaded.
pub(super) fn image_start() -> usize {
    unsafe extern "C" {
        #[cfg_attr(target_vendor = "apple", link_name = "_mh_execute_header")]
        safe static __executable_start: u8;
    }
    (&raw const __executable_start).expose_provenance()
}

fn is_logging() -> bool {
    LOGGING.load(Relaxed) != 0
}

fn slot(key: impl std::hash::Hash, slots: usize) -> usize {
    std::hash::BuildHasher::hash_one(&FxBuildHasher, key) as usize % slots
}

#[cold]
#[inline(never)]
fn log_integers(width: u8, is_constant: bool, found: u64, wanted: u64) {
    // Random draws reach small numbers anyway, and most of these are lengths and loop counters.
    let is_telling = if is_constant { wanted > 2 } else { found.max(wanted) > 255 };
    if found != wanted
        && is_telling
        && let Ok(mut log) = LOG.try_lock()
    {
        // A loop's many comparisons with one constant share a few slots.
        log.integers[slot((wanted, slot(found, 4)), Log::INTEGERS)] =
            (width, is_constant, found, wanted);
    }
}

macro_rules! trace_comparisons {
    ($($ty:ty: $variable:ident, $constant:ident;)*) => {$(
        trace_comparisons!($ty, $variable, false);
        trace_comparisons!($ty, $constant, true);
    )*};
    ($ty:ty, $name:ident, $is_constant:literal) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(wanted: $ty, found: $ty) {
            if is_logging() {
                log_integers(size_of::<$ty>() as u8, $is_constant, found.into(), wanted.into());
            }
        }
    };
}

trace_comparisons! {
    u8: __sanitizer_cov_trace_cmp1, __sanitizer_cov_trace_const_cmp1;
    u16: __sanitizer_cov_trace_cmp2, __sanitizer_cov_trace_const_cmp2;
    u32: __sanitizer_cov_trace_cmp4, __sanitizer_cov_trace_const_cmp4;
    u64: __sanitizer_cov_trace_cmp8, __sanitizer_cov_trace_const_cmp8;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_trace_switch(found: u64, table: *const u64) {
    if is_logging() {
        // SAFETY: LLVM passes the number of cases, their width in bits, and then the cases.
        let (bits, cases) =
            unsafe { (*table.add(1), std::slice::from_raw_parts(table.add(2), *table as usize)) };
        // Byte-sized switches are mostly over tags, which the search varies anyway.
        if bits > 8 || cases.first().is_some_and(|&lowest| lowest > 2) {
            cases.iter().for_each(|&case| log_integers(bits.div_ceil(8) as u8, true, found, case));
        }
    }
}

/// Byte strings are compared by libc, so the linker is told to `--wrap` those functions.
#[cfg(target_os = "linux")]
mod strings {
    use std::ffi::c_int;

    use super::*;

    unsafe extern "C" {
        fn __real_memcmp(a: *const u8, b: *const u8, len: usize) -> c_int;
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_memcmp(a: *const u8, b: *const u8, len: usize) -> c_int {
        // SAFETY: the caller of `memcmp` vouches for `len` bytes at both pointers.
        unsafe {
            if is_logging() && len > 1 {
                log(std::slice::from_raw_parts(a, len), std::slice::from_raw_parts(b, len));
            }
            __real_memcmp(a, b, len)
        }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_bcmp(a: *const u8, b: *const u8, len: usize) -> c_int {
        // SAFETY: `bcmp` has the same contract, and any result of `memcmp` is one of `bcmp`.
        unsafe { __wrap_memcmp(a, b, len) }
    }

    #[cold]
    fn log(a: &[u8], b: &[u8]) {
        // Comparing the two may come back here, and then finds the log locked.
        let Ok(mut log) = LOG.try_lock() else { return };
        if a == b {
            return;
        }
        // Constants lie in the executable, below its writable data.
        let constants = image_start()..(&raw const LOG).addr();
        let is_constant = |side: &[u8]| constants.contains(&side.as_ptr().addr());
        let (found, wanted) = if is_constant(a) { (b, a) } else { (a, b) };
        let len = wanted.len().min(Log::STRING_LEN);
        let entry = &mut log.strings[slot(&wanted[..len], Log::STRINGS)];
        (entry.0, entry.1) = (len, is_constant(wanted));
        entry.2[..len].copy_from_slice(&found[..len]);
        entry.3[..len].copy_from_slice(&wanted[..len]);
    }
}
