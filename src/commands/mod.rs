//! A file or folder for each command, named as it is typed.
//!
//! Each is a function that returns what happened. None prints or prompts.
//! Those that call agents are in `agents`: `stack run`, `stack address`, `stack plan draft` and
//! `stack plan intake`.
//! `stack mcp`, `stack completions`, `stack manual` and `stack demo` are only in `cli`.

mod abort;
mod absorb;
pub(crate) mod adopt;
pub(crate) mod all_plans;
pub(crate) mod amend;
mod answer;
mod bottom;
pub(crate) mod commit;
pub(crate) mod commit_phase;
mod complete;
mod r#continue;
pub(crate) mod create;
pub(crate) mod diff;
pub(crate) mod doctor;
mod down;
pub(crate) mod feedback;
mod fold;
pub(crate) mod forge;
mod get;
mod history;
pub(crate) mod hooks;
pub(crate) mod land;
pub(crate) mod log;
pub(crate) mod logs;
pub(crate) mod next;
pub(crate) mod phase;
pub(crate) mod plan;
mod redo;
pub(crate) mod restack;
mod reviewed;
pub(crate) mod reword;
pub(crate) mod skills;
pub(crate) mod split;
pub(crate) mod start;
mod status;
pub(crate) mod submit;
pub(crate) mod switch;
pub(crate) mod sync;
pub(crate) mod task;
pub(crate) mod ticket;
mod top;
pub(crate) mod undo;
mod up;
pub(crate) mod verify;

pub(crate) use abort::abort;
pub(crate) use absorb::absorb;
pub(crate) use adopt::adopt;
pub(crate) use amend::amend;
pub(crate) use answer::answer;
pub(crate) use bottom::bottom;
pub(crate) use commit::commit;

pub(crate) use complete::complete;
pub(crate) use r#continue::r#continue;
pub(crate) use create::create;
pub(crate) use diff::diff;
pub(crate) use doctor::doctor;
pub(crate) use down::down;
pub(crate) use fold::fold;
pub(crate) use get::get;
pub(crate) use history::history;
pub(crate) use land::land;
pub(crate) use log::log;
pub(crate) use next::next;
pub(crate) use redo::redo;
pub(crate) use restack::restack;
pub(crate) use reviewed::reviewed;
pub(crate) use reword::reword;
pub(crate) use start::start;
pub(crate) use status::{short_status, status};
pub(crate) use submit::submit;
pub(crate) use switch::switch;
pub(crate) use sync::sync;
pub(crate) use top::top;
pub(crate) use undo::undo;
pub(crate) use up::up;
pub(crate) use verify::verify;
