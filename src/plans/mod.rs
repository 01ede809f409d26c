//! What the commands that create, import and edit a plan have in common.

pub(crate) mod change;
pub(crate) mod drafts;
pub(crate) mod fields;
pub(crate) mod file;
pub(crate) mod import;
pub(crate) mod source;
