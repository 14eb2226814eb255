//! Turns a panic in the code under test into data.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    /// Where the latest panic was, which its payload does not say.
    static SITE: Cell<Option<String>> = const { Cell::new(None) };
}

pub(super) struct Panic {
    pub message: String,
    pub site: String,
}

/// Silences panics inside [`catch`]. Others still go to the hook that was there before.
pub(super) fn install_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if CATCHING.get() {
                SITE.set(info.location().map(ToString::to_string));
            } else {
                earlier(info);
            }
        }));
    });
}

/// A model that panicked is dropped and never used again, so it need not be `UnwindSafe`.
#[inline]
pub(super) fn catch(call: impl FnOnce()) -> Result<(), Panic> {
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    CATCHING.set(outer);
    result.map_err(describe)
}

#[cold]
fn describe(payload: Box<dyn std::any::Any + Send>) -> Panic {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    Panic {
        message: text.unwrap_or("a panic with no message").to_owned(),
        site: SITE.take().unwrap_or_else(|| "unknown".to_owned()),
    }
}
