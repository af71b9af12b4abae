//! Which release wrote a JSON program. Its version does not always tell.

use super::{
    document::{ABSENT, Document, Op, RELEASES},
    signature::Signature,
    write::{self, Change},
};
use crate::target::{Patch, Producer, Release};

/// `text` is what `document` was read from.
pub(crate) fn producer(document: &Document, text: &[u8]) -> Producer {
    let mut producer = Producer::exactly(document.release());
    // Every build from source writes 0, so only the forms of its ops are left to go by.
    if document.version == 0 {
        let mut fitting = RELEASES.to_vec();
        document.main.walk(&mut |op| fitting.retain(|release| could_write(*release, op, text)));
        let ends = fitting.first().zip(fitting.last()).unwrap_or((&Release::V3_0, &Release::NEWEST));
        producer = Producer::between(*ends.0, *ends.1);
    }
    if producer.is_exactly(Release::V3_1) {
        producer.patch = Patch::Unknown;
    }
    producer
}

fn could_write(release: Release, op: &Op, text: &[u8]) -> bool {
    let Some(form) = Signature::of(&op.kind, release) else { return Signature::forms(&op.kind).next().is_none() };
    let is_as_written = || {
        let respelled = write::respelled(&text[op.span.clone()], op, form, ABSENT);
        respelled.is_ok_and(|(_, changes)| changes.iter().all(|change| *change == Change::Nan))
    };
    !form.has_changed(&op.kind) || is_as_written()
}
