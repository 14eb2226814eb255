//! Listens to `log` and `tracing` for records at a forbidden level.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::invariant::built_in::FORBIDDEN_LOG;
use crate::run::Recorder;
use crate::worker::protocol::LogLevel;

/// The detail and the site of the first record since the last look.
static HEARD: Mutex<Option<(String, String)>> = Mutex::new(None);
static HAS_HEARD: AtomicBool = AtomicBool::new(false);

pub(super) fn watch(level: LogLevel) {
    #[cfg(feature = "log")]
    with_log::install(level);
    #[cfg(feature = "tracing")]
    with_tracing::install(level);
}

fn hear(detail: String, file: Option<&str>, line: Option<u32>) {
    let site = format!("{}:{}", file.unwrap_or("unknown"), line.unwrap_or(0));
    if let Ok(mut heard) = HEARD.lock() {
        heard.get_or_insert((detail, site));
        HAS_HEARD.store(true, Ordering::Relaxed);
    }
}

pub(super) fn take(recorder: &mut Recorder) {
    if HAS_HEARD.load(Ordering::Relaxed)
        && let Ok(mut heard) = HEARD.lock()
        && let Some((detail, site)) = heard.take()
    {
        HAS_HEARD.store(false, Ordering::Relaxed);
        recorder.violate(FORBIDDEN_LOG, detail, site);
    }
}

#[cfg(feature = "log")]
mod with_log {
    use log::{LevelFilter, Log, Metadata, Record};

    struct Listener(LevelFilter);

    pub fn install(level: super::LogLevel) {
        use LevelFilter::*;
        let filter = [Error, Warn, Info, Debug, Trace][level as usize];
        if log::set_logger(Box::leak(Box::new(Listener(filter)))).is_ok() {
            log::set_max_level(filter);
        }
    }

    impl Log for Listener {
        fn enabled(&self, metadata: &Metadata) -> bool {
            metadata.level() <= self.0
        }

        fn log(&self, record: &Record) {
            if self.enabled(record.metadata()) {
                let detail = format!("{} {}", record.level(), record.args());
                super::hear(detail, record.file(), record.line());
            }
        }

        fn flush(&self) {}
    }
}

#[cfg(feature = "tracing")]
mod with_tracing {
    use std::fmt::Debug;

    use tracing_core::span::{Attributes, Id, Record};
    use tracing_core::{Event, Field, Level, LevelFilter, Metadata, Subscriber, dispatcher};

    struct Listener(Level);

    pub fn install(level: super::LogLevel) {
        let levels = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];
        // It fails only if an earlier call has done the same.
        let _ = dispatcher::set_global_default(Listener(levels[level as usize]).into());
    }

    impl Subscriber for Listener {
        fn enabled(&self, metadata: &Metadata) -> bool {
            metadata.is_event() && *metadata.level() <= self.0
        }

        fn max_level_hint(&self) -> Option<LevelFilter> {
            Some(self.0.into())
        }

        fn event(&self, event: &Event) {
            let about = event.metadata();
            let mut detail = about.level().to_string();
            event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
                "message" => detail += &format!(" {value:?}"),
                name => detail += &format!(" {name}={value:?}"),
            });
            super::hear(detail, about.file(), about.line());
        }

        fn new_span(&self, _: &Attributes) -> Id {
            Id::from_u64(1)
        }

        fn record(&self, _: &Id, _: &Record) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }
}
