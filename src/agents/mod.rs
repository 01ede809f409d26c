//! Commands that call agents: `stack run`, `stack address`, `stack plan draft` and `stack plan intake`.

pub(crate) mod address;
pub(crate) mod call;
pub(crate) mod draft;
pub(crate) mod intake;
mod log;
pub(crate) mod run;
