//! The program being run, kept in a mapped file so that it outlives a crash or a hang.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use memmap2::MmapMut;

use crate::limits::MAX_BYTES;
use crate::program::{Tape, join};

/// The words at the start of the file.
#[derive(Clone, Copy)]
enum Word {
    Beat,
    Events,
    FixedLen,
    PoolLen,
}

const FIXED_START: usize = 4 * size_of::<u64>();
const POOL_START: usize = FIXED_START + MAX_BYTES;

/// The writing end, and the functions that read it from another thread or process.
pub struct Journal {
    map: MmapMut,
    beat: u64,
    /// How much of the tape has been copied.
    fixed_len: usize,
    pool_len: usize,
}

/// What a journal held.
pub struct Entry {
    /// Changes with every step.
    pub beat: u64,
    /// The byte form of the program, up to the event that was running.
    pub program: Vec<u8>,
}

impl Journal {
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.set_len((POOL_START + MAX_BYTES) as u64)?;
        #[allow(unsafe_code)]
        // SAFETY: the file was made for this journal, and others only read it.
        let mut map = unsafe { MmapMut::map_mut(&file)? };
        map[..FIXED_START].fill(0);
        Ok(Self { map, beat: 0, fixed_len: 0, pool_len: 0 })
    }

    /// Starts on another tape, of which `events` have run.
    pub(crate) fn begin(&mut self, tape: &Tape, events: usize) {
        (self.fixed_len, self.pool_len) = (0, 0);
        self.step(tape, events);
    }

    /// Copies what has been appended to the tape, and notes that `events` have been reached.
    pub(crate) fn step(&mut self, tape: &Tape, events: usize) {
        if tape.fixed.len() > self.fixed_len {
            let (fixed, pool) = (&tape.fixed[self.fixed_len..], &tape.pool[self.pool_len..]);
            self.map[FIXED_START + self.fixed_len..][..fixed.len()].copy_from_slice(fixed);
            self.map[POOL_START + self.pool_len..][..pool.len()].copy_from_slice(pool);
            (self.fixed_len, self.pool_len) = (tape.fixed.len(), tape.pool.len());
            self.set(Word::PoolLen, self.pool_len as u64);
        }
        self.beat += 1;
        self.set(Word::Beat, self.beat);
        self.set(Word::Events, events as u64);
        self.set(Word::FixedLen, tape.offset(events) as u64);
    }

    fn set(&mut self, word: Word, value: u64) {
        self.map[word as usize * 8..][..8].copy_from_slice(&value.to_le_bytes());
    }

    /// The beat alone. It stands still while the code under test hangs.
    pub fn beat(path: &Path) -> io::Result<u64> {
        Ok(words(&mut File::open(path)?)?[Word::Beat as usize])
    }

    /// Reads the journal of a run that has died or is stuck.
    pub fn read(path: &Path) -> io::Result<Entry> {
        let mut file = File::open(path)?;
        let [beat, events, fixed_len, pool_len] = words(&mut file)?;
        let mut part = |start: usize, len: u64| {
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(start as u64))?;
            file.by_ref().take(len.min(MAX_BYTES as u64)).read_to_end(&mut bytes).map(|_| bytes)
        };
        let (fixed, pool) = (part(FIXED_START, fixed_len)?, part(POOL_START, pool_len)?);
        Ok(Entry { beat, program: join(events as usize, &fixed, &pool) })
    }
}

/// All zero until the journal is created.
fn words(file: &mut File) -> io::Result<[u64; 4]> {
    let mut bytes = Vec::new();
    file.take(FIXED_START as u64).read_to_end(&mut bytes)?;
    let (words, _) = bytes.as_chunks();
    Ok(std::array::from_fn(|i| words.get(i).copied().map_or(0, u64::from_le_bytes)))
}
