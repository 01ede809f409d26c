//! Creating, importing, updating and exporting a plan.

pub(crate) mod change;
pub(crate) mod drafts;
pub(crate) mod fields;
pub(crate) mod file;
pub(crate) mod import;
