//! Models whose origin leaves their meaning open.

use crate::{
    engine::{Legalizer, UNKNOWN_PRODUCER},
    report::{Finding, Rule, Severity},
    target::{Producer, Release},
};

pub static FUTURE_RELEASE: Rule = Rule {
    id: "future-release",
    summary: "The model comes from a Paddle release later than any that progmig has measured",
    explanation: "Releases have changed what an op computes without changing how it is stored. For a release that \
        nobody has compared, progmig cannot rule that out.",
    advice: "update progmig, or pass `--allow future-release` and compare the outputs with `progmig verify`",
    allowable: true,
};

/// One `--from` may be given for many models, and must not make those that know better compute something else.
pub(crate) fn overruled(named: Producer, told: Producer) -> Finding {
    let message = format!("the file shows that it is from Paddle {told}, so it is not taken to be from {named}");
    Finding::new(&UNKNOWN_PRODUCER, Severity::Info, message, None)
}

pub(super) fn judge(run: &mut Legalizer) {
    let producer = run.site.producer;
    if producer.future_stamp.is_some() {
        let message = format!("the model is from Paddle {producer}, and progmig knows up to {}", Release::NEWEST);
        run.report(&FUTURE_RELEASE, Severity::Blocking, message, None);
    }
}
