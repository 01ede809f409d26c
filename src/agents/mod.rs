//! Commands that call agents: `stack run`, `stack address`, `stack continue --agent`,
//! `stack plan draft` and `stack plan intake`.

pub(crate) mod address;
pub(crate) mod call;
mod checkout;
pub(crate) mod draft;
pub(crate) mod intake;
pub(crate) mod limits;
mod log;
mod prompt;
pub(crate) mod resolve;
pub(crate) mod run;
mod said;
mod tool;
