//! Paddle 3's JSON programs: reading them, lowering them to a ProgramDesc, and moving them between 3.x releases.

mod document;
mod expand;
mod findings;
mod lower;
mod read;
mod retarget;
mod signature;
#[cfg(test)]
mod tests;
mod wire;
mod write;

pub(crate) use self::{
    document::{Data, Document, Id, Op, PARAMETER, Shaped, Type},
    findings::RULES,
    lower::lower,
    read::{ReadError, looks_like_json, read},
    retarget::retarget,
};
