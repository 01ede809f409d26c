//! What every command is built from: the workspace, the survey of a plan's branches, edits and rewrites.

pub(crate) mod branch_name;
pub(crate) mod checkout;
pub(crate) mod conversation;
pub(crate) mod edit;
pub(crate) mod events;
pub(crate) mod fired;
pub(crate) mod linear;
pub(crate) mod merged;
pub(crate) mod records;
pub(crate) mod report;
pub(crate) mod reshape;
pub(crate) mod restacked;
pub(crate) mod rewrite;
pub(crate) mod run_state;
pub(crate) mod scratch;
pub(crate) mod script;
pub(crate) mod skills;
pub(crate) mod staging;
pub(crate) mod survey;
pub(crate) mod trunk;
pub(crate) mod upstream;
pub(crate) mod versions;
pub(crate) mod view;
pub(crate) mod workspace;

pub use workspace::Workspace;
