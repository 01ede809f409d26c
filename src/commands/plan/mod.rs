//! `stack plan`: a file for each subcommand.

mod abandon;
mod accept;
mod check;
mod complete;
mod edit;
mod export;
mod graph;
mod import;
mod list;
mod new;
mod publish;
mod pull;
mod push;
mod render;
mod reopen;
mod show;
mod r#use;

pub(crate) use abandon::abandon;
pub(crate) use accept::{PlanCommand, accept, plan_commands};
pub(crate) use check::{check_file, check_plan, passing_checks, ready_steps};
pub(crate) use complete::{complete, unfinished_warning};
pub(crate) use edit::{edit, edit_in_editor};
pub(crate) use export::export;
pub(crate) use graph::graph;
pub(crate) use import::import;
pub(crate) use list::list;
pub(crate) use new::{NewPlan, NewTicket, new};
pub(crate) use publish::{EpicOptions, publish};
pub(crate) use pull::pull;
pub(crate) use push::push;
pub(crate) use render::render;
pub(crate) use reopen::reopen;
pub(crate) use show::show;
pub(crate) use r#use::use_plan;
