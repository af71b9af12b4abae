//! Ctrl-C and `kill` leave no temporary file and no Python behind.

use std::thread;

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

/// If this cannot be arranged, the signals end the process as they would have.
pub fn tidy_up_when_stopped() {
    let Ok(mut signals) = Signals::new([0; 0]) else { return };
    let handle = signals.handle();
    let watch = move || {
        if let Some(signal) = signals.forever().next() {
            progmig::abandon_work();
            emulate_default_handler(signal).ok();
        }
    };
    if thread::Builder::new().spawn(watch).is_ok() {
        [SIGINT, SIGTERM].into_iter().for_each(|signal| drop(handle.add_signal(signal)));
    }
}
