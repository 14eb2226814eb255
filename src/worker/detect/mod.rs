//! What a worker watches for, beside the model's own checks.

mod calls;
#[cfg(target_os = "linux")]
mod leaks;
#[cfg(any(feature = "log", feature = "tracing"))]
mod logs;
#[cfg(target_os = "linux")]
mod origin;
#[cfg(target_os = "linux")]
mod resources;

use super::protocol::Setup;
use crate::run::{Recorder, Runner};

/// Turns on what `setup` asks for. A detector that is off leaves the runner as it was.
pub(super) fn install(setup: &Setup, memory_limit: u64, runner: &mut Runner) {
    calls::watch(&setup.forbidden_calls);
    #[cfg(any(feature = "log", feature = "tracing"))]
    setup.forbidden_logs.into_iter().for_each(logs::watch);
    let has_alarms = !setup.forbidden_calls.is_empty() || setup.forbidden_logs.is_some();
    runner.alarms = has_alarms.then_some(take_alarms);
    #[cfg(target_os = "linux")]
    if setup.leaks {
        leaks::watch(runner, memory_limit);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = memory_limit;
}

fn take_alarms(recorder: &mut Recorder) {
    calls::take(recorder);
    #[cfg(any(feature = "log", feature = "tracing"))]
    logs::take(recorder);
}

/// Whether leaks that are being stepped over have used up so much that the process should go.
pub(super) fn is_worn_out() -> bool {
    #[cfg(target_os = "linux")]
    return leaks::is_worn_out();
    #[cfg(not(target_os = "linux"))]
    return false;
}
