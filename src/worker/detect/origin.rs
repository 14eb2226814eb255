//! Tells one leak from another, by the calls that allocated it.

#![allow(unsafe_code, reason = "the unwinder is a C library")]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::resources::heap_growth;
use crate::worker::coverage::image_start;

/// Enough to get out of the allocator and a collection, and too few for recursion to matter.
const FRAMES: usize = 8;

/// While blocks are followed, an address in the frame that runs the program. Otherwise 0.
static BASE: AtomicUsize = AtomicUsize::new(0);
static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks::new());
thread_local!(static IS_NOTING: Cell<bool> = const { Cell::new(false) });

struct Blocks {
    /// By address: when each was allocated, and its origin.
    live: BTreeMap<usize, (usize, u32)>,
    allocations: usize,
    takes_more: bool,
}

impl Blocks {
    const fn new() -> Self {
        Self { live: BTreeMap::new(), allocations: 0, takes_more: true }
    }
}

/// A number for the calls that allocated the first block to outlive both `run` and a repeat of it.
/// It is the same in every process of one build.
#[inline(never)]
pub(super) fn of_leak(run: &mut dyn FnMut()) -> Option<u32> {
    let here = 0_u8;
    for takes_more in [true, false] {
        BLOCKS.lock().ok()?.takes_more = takes_more;
        BASE.store((&raw const here).addr(), Relaxed);
        heap_growth(&mut *run);
        BASE.store(0, Relaxed);
    }
    let blocks = std::mem::replace(&mut *BLOCKS.lock().ok()?, Blocks::new());
    blocks.live.into_values().min().map(|(_, origin)| origin)
}

/// Takes note of a block that has been allocated, or is about to be freed.
#[inline(never)]
pub(super) fn note(block: usize, is_new: bool) {
    let base = BASE.load(Relaxed);
    // The map allocates too.
    if base == 0 || IS_NOTING.replace(true) {
        return;
    }
    if let Ok(Blocks { live, allocations, takes_more }) = BLOCKS.lock().as_deref_mut() {
        if !is_new {
            live.remove(&block);
        } else if *takes_more {
            *allocations += 1;
            live.insert(block, (*allocations, origin(base)));
        }
    }
    IS_NOTING.set(false);
}

#[repr(C)]
struct Stack {
    base: usize,
    calls: [u32; FRAMES],
    len: usize,
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        each: extern "C" fn(*mut c_void, &mut Stack) -> c_int,
        stack: &mut Stack,
    ) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
}

/// A hash of the latest calls, up to the frame at `base`.
#[inline(always)]
fn origin(base: usize) -> u32 {
    extern "C" fn each(frame: *mut c_void, stack: &mut Stack) -> c_int {
        // SAFETY: the unwinder passes a frame that is valid during this call.
        let (code, data) = unsafe { (_Unwind_GetIP(frame), _Unwind_GetCFA(frame)) };
        if data > stack.base || stack.len == FRAMES {
            return 1;
        }
        // Code in a shared library moves from one process to the next.
        stack.calls[stack.len] = code.wrapping_sub(image_start()).try_into().unwrap_or(0);
        stack.len += 1;
        0
    }
    let mut stack = Stack { base, calls: [0; FRAMES], len: 0 };
    // SAFETY: the unwinder only hands `stack` to `each`, and keeps neither.
    unsafe { _Unwind_Backtrace(each, &mut stack) };
    rustc_hash::FxBuildHasher.hash_one(stack.calls) as u32
}
