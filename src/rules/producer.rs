//! Models whose origin leaves their meaning open.

use super::run::Run;
use crate::{
    finding::{Finding, Rule, Severity},
    target::{Producer, Release},
};

pub(super) static FUTURE_RELEASE: Rule = Rule {
    id: "future-release",
    summary: "The model comes from a Paddle release later than any that progmig has measured",
    explanation: "Releases have changed what an op computes without changing how it is stored. For a release that \
        nobody has compared, progmig cannot rule that out.",
    advice: "update progmig, or pass `--allow future-release` and compare the outputs with `progmig verify`",
    allowable: true,
};

/// Raised by any rule that has to know the producer and cannot.
pub(super) static UNKNOWN_PRODUCER: Rule = Rule {
    id: "unknown-producer",
    summary: "An op means different things in the releases that may have exported the model",
    explanation: "A build from source writes no version, and Paddle's own converter overwrites it. progmig then narrows \
        the producer down by the op version map and by the forms of the ops. When that leaves releases on both sides \
        of a change that matters to the model, it does not guess.",
    advice: "name the release that exported the model with `--from`, such as `--from 2.6`",
    allowable: false,
};

/// One `--from` may be given for many models, and must not make those that know better compute something else.
pub(crate) fn overruled(named: Producer, told: Producer) -> Finding {
    let message = format!("the file shows that it is from Paddle {told}, so it is not taken to be from {named}");
    Finding::new(&UNKNOWN_PRODUCER, Severity::Info, message, None)
}

pub(super) fn apply(run: &mut Run) {
    if run.producer.future_stamp.is_some() {
        let message = format!("the model is from Paddle {}, and progmig knows up to {}", run.producer, Release::NEWEST);
        run.report(&FUTURE_RELEASE, Severity::Blocking, message, None);
    }
}
