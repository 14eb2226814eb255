//! Memory for LibAFL's broker that is private to this process.
//!
//! The broker and its clients are threads, so they need none of the System V segments that LibAFL
//! uses by default, which would outlive a `kill -9`.

#![expect(unsafe_code, reason = "LLMP reads and writes its pages from several threads")]

use std::ops::{Deref, DerefMut};
use std::slice;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use libafl::Error;
use libafl_bolts::shmem::{ShMem, ShMemId, ShMemProvider};
use memmap2::{MmapMut, MmapRaw};

/// Every page made so far, by id. LLMP's own threads make their own providers.
static PAGES: Mutex<Vec<Weak<MmapRaw>>> = Mutex::new(Vec::new());

#[derive(Clone, Debug, Default)]
pub(crate) struct Pages {
    first: Arc<OnceLock<Page>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Page {
    id: ShMemId,
    map: Arc<MmapRaw>,
}

impl Pages {
    /// The first page that this provider made. A new broker makes one, and broadcasts on it.
    pub fn first(&self) -> Option<Page> {
        self.first.get().cloned()
    }
}

impl ShMemProvider for Pages {
    type ShMem = Page;

    fn new() -> Result<Self, Error> {
        Ok(Self::default())
    }

    fn new_shmem(&mut self, size: usize) -> Result<Page, Error> {
        let map = Arc::new(MmapRaw::from(MmapMut::map_anon(size)?));
        let mut pages = PAGES.lock().expect("no holder panics");
        let page = Page { id: ShMemId::from_string(&pages.len().to_string()), map };
        pages.push(Arc::downgrade(&page.map));
        self.first.get_or_init(|| page.clone());
        Ok(page)
    }

    fn shmem_from_id_and_size(&mut self, id: ShMemId, _size: usize) -> Result<Page, Error> {
        let index = str::from_utf8(&id).ok().and_then(|id| id.trim_end_matches('\0').parse().ok());
        let pages = PAGES.lock().expect("no holder panics");
        let map = index.and_then(|index: usize| pages.get(index)?.upgrade());
        map.map(|map| Page { id, map }).ok_or_else(|| Error::key_not_found("no such page"))
    }
}

// SAFETY: a mapping starts on a page boundary, which is the alignment that `ShMem` asks for.
unsafe impl ShMem for Page {
    fn id(&self) -> ShMemId {
        self.id
    }
}

impl Deref for Page {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping lives as long as `self`. As with LibAFL's own providers, LLMP orders
        // its accesses by the atomic counter at the head of the page.
        unsafe { slice::from_raw_parts(self.map.as_ptr(), self.map.len()) }
    }
}

impl DerefMut for Page {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { slice::from_raw_parts_mut(self.map.as_mut_ptr(), self.map.len()) }
    }
}
