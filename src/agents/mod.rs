//! Commands that call agents: `stack run`, `stack plan draft` and `stack plan intake`.

pub(crate) mod call;
pub(crate) mod draft;
pub(crate) mod intake;
pub(crate) mod run;
