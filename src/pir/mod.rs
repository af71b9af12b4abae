//! Paddle 3's JSON programs: reading them, lowering them to a ProgramDesc, and moving them between 3.x releases.

mod aliases;
mod by_signature;
mod counterpart;
mod cursor;
mod document;
mod edit;
mod findings;
mod in_place;
mod legalize;
mod loader;
mod loop_starts;
mod lower;
mod mappers;
mod marks;
mod names;
mod origin;
mod raise;
mod read;
mod retarget;
mod shared_storage;
mod signature;
mod stale_values;
#[cfg(test)]
mod tests;
mod translate;
mod view;
mod wire;
mod write;

#[cfg(test)]
pub(crate) use self::legalize::PATTERNS;
pub(crate) use self::{
    document::{Data, Document, Id, Op, PARAMETER, Shaped, Type},
    edit::{Editor, Role},
    findings::{FORMAT, RULES},
    lower::{Item, lower, traced},
    mappers::unmapped,
    names::Names,
    origin::producer,
    read::{ReadError, looks_like_json, read},
    retarget::{retarget, settled},
    translate::{TRANSLATION_RULES, for_old_loaders, translate, translated, untranslatable},
};
