//! [`Rule::QuietAfterClose`]

use eventfuzz::Context;
use http1::Side::{Client, Upstream};
use http1::{Action, Timer};

use crate::program::Rule;
use crate::program::session::Session;
use crate::program::wire::RelayEnd;

const RULE: Rule = Rule::QuietAfterClose;

pub fn before_action(session: &Session, action: Action, cx: &mut Context<Rule>) {
    let allowed = match action {
        Action::Arm(id, _) => may_run(session, id.timer),
        Action::Cancel(_) => true,
        Action::Shutdown(side) => session.wire(side).relay == RelayEnd::Open,
        Action::Close(side) | Action::Abort(side) => !session.wire(side).is_closed(),
    };
    cx.check(RULE, allowed, || format!("{action:?} follows a close"));
}

pub(super) fn at_rest(session: &Session, cx: &mut Context<Rule>) {
    for side in [Client, Upstream] {
        let (end, output) = (session.wire(side).relay, session.relay.output(side));
        if end != RelayEnd::Open {
            cx.check(RULE, output.is_empty(), || {
                format!("{side:?} is {end:?}, and is sent `{}`", output.escape_ascii())
            });
            for timer in session.clock.all_running() {
                cx.check(RULE, may_run(session, timer), || format!("{timer:?} outlives a close"));
            }
        }
    }
}

fn may_run(session: &Session, timer: Timer) -> bool {
    match timer {
        Timer::Upstream => session.wire(Upstream).relay == RelayEnd::Open,
        Timer::Linger => !session.wire(Client).is_closed(),
        _ => session.wire(Client).relay == RelayEnd::Open,
    }
}
