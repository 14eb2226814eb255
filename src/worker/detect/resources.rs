//! Counts live heap bytes and threads. The linker is told to `--wrap` these functions of libc, so
//! the choice of a global allocator stays the user's.

#![allow(unsafe_code, reason = "these stand in for functions of libc")]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

type Block = *mut c_void;
type Routine = unsafe extern "C" fn(Block) -> Block;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static GROWTH: AtomicIsize = AtomicIsize::new(0);
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The bytes that all threads allocate during `work`, less those that they free.
pub(super) fn heap_growth(work: impl FnOnce()) -> isize {
    IS_COUNTING.store(true, Relaxed);
    work();
    IS_COUNTING.store(false, Relaxed);
    GROWTH.swap(0, Relaxed)
}

/// How many threads are running, beside the main one.
pub(super) fn threads() -> usize {
    THREADS.load(Relaxed)
}

unsafe extern "C" {
    fn malloc_usable_size(block: Block) -> usize;
    fn __real_malloc(size: usize) -> Block;
    fn __real_calloc(count: usize, size: usize) -> Block;
    fn __real_realloc(block: Block, size: usize) -> Block;
    fn __real_posix_memalign(block: *mut Block, align: usize, size: usize) -> c_int;
    fn __real_free(block: Block);
    fn __real_pthread_create(id: Block, attributes: Block, start: Routine, with: Block) -> c_int;
}

/// # Safety
/// `block` is null, or a live block of libc's.
#[inline]
unsafe fn counted(block: Block, sign: isize) -> Block {
    if IS_COUNTING.load(Relaxed) {
        // SAFETY: the caller vouches for the block.
        GROWTH.fetch_add(sign * unsafe { malloc_usable_size(block) }.cast_signed(), Relaxed);
        super::origin::note(block.addr(), sign > 0);
    }
    block
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_malloc(size: usize) -> Block {
    // SAFETY: libc gets the caller's arguments, and gives null or a live block.
    unsafe { counted(__real_malloc(size), 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_calloc(count: usize, size: usize) -> Block {
    // SAFETY: as for `malloc`.
    unsafe { counted(__real_calloc(count, size), 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_realloc(block: Block, size: usize) -> Block {
    // SAFETY: as for `malloc`, and the old block is measured while it is live.
    unsafe { counted(__real_realloc(counted(block, -1), size), 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_posix_memalign(block: *mut Block, align: usize, size: usize) -> c_int {
    // SAFETY: as for `malloc`; the block is read only once libc has written it.
    unsafe {
        let error = __real_posix_memalign(block, align, size);
        if error == 0 {
            counted(*block, 1);
        }
        error
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_free(block: Block) {
    // SAFETY: the caller of `free` vouches for the block.
    unsafe { __real_free(counted(block, -1)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_pthread_create(
    id: Block,
    attributes: Block,
    start: Routine,
    with: Block,
) -> c_int {
    unsafe extern "C" fn run(job: Block) -> Block {
        // SAFETY: this is the box made below, which only this thread gets.
        let (start, with) = *unsafe { Box::from_raw(job.cast::<(Routine, Block)>()) };
        // SAFETY: it is what the caller of `pthread_create` asked for.
        let result = unsafe { start(with) };
        THREADS.fetch_sub(1, Relaxed);
        result
    }

    let job = Box::into_raw(Box::new((start, with)));
    THREADS.fetch_add(1, Relaxed);
    // SAFETY: the other arguments are the caller's.
    let error = unsafe { __real_pthread_create(id, attributes, run, job.cast()) };
    if error != 0 {
        THREADS.fetch_sub(1, Relaxed);
        // SAFETY: no thread was started to take it.
        drop(unsafe { Box::from_raw(job) });
    }
    error
}
