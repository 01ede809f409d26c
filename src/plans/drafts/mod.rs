//! Stored drafts of plans, and their history files.

mod history;
mod record;
mod store;

pub(crate) use history::gather_history;
pub(crate) use history::{DraftView, REVIEWS, draft_view, replace_file, write_history};
pub(crate) use record::{
    Agents, Brief, Draft, DraftStop, Ending, Guidance, Review, Role, State, Version,
};
pub(crate) use store::{all_drafts, draft_lock_name, is_draft_held, put_draft, stored_draft};
