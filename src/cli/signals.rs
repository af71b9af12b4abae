//! Ctrl-C and `kill` leave no temporary file and no Python behind.
//!
//! Where that cannot be arranged, they end the process as they would have.

#[cfg(unix)]
pub use self::unix::{held_back, tidy_up_when_stopped};

#[cfg(not(unix))]
pub fn tidy_up_when_stopped() {}

#[cfg(not(unix))]
pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(unix)]
mod unix {
    use std::{
        sync::{
            Arc, Once,
            atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        },
        thread,
    };

    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        flag,
        iterator::Signals,
        low_level::emulate_default_handler,
    };

    const STOPPING: [i32; 2] = [SIGINT, SIGTERM];
    static WATCHER: Once = Once::new();

    pub fn tidy_up_when_stopped() {
        WATCHER.call_once(|| {
            let Ok(mut signals) = Signals::new([0; 0]) else { return };
            let handle = signals.handle();
            let watch = move || {
                if let Some(signal) = signals.forever().next() {
                    progmig::abandon_work();
                    emulate_default_handler(signal).ok();
                }
            };
            // A signal that nobody waits for would be swallowed.
            if thread::Builder::new().spawn(watch).is_ok() {
                STOPPING.into_iter().for_each(|signal| drop(handle.add_signal(signal)));
            }
        });
    }

    /// Lets a short piece of work finish before a signal takes effect, unless signals are watched anyway.
    pub fn held_back<T>(work: impl FnOnce() -> T) -> T {
        if WATCHER.is_completed() {
            return work();
        }
        let (caught, is_over) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        for signal in STOPPING {
            flag::register_usize(signal, caught.clone(), signal as usize).ok();
            flag::register_conditional_default(signal, is_over.clone()).ok();
        }
        let result = work();
        is_over.store(true, SeqCst);
        if let signal @ 1.. = caught.load(SeqCst) {
            emulate_default_handler(signal as i32).ok();
        }
        result
    }
}
