//! `stack mcp`: the operations of the command line, as tools for a coding agent.
//!
//! One thread handles the protocol. Calls run on the main thread, one at a time and in order, so
//! a change is as safe from signals and disconnects as it is on the command line.

mod compact;
mod protocol;
mod reply;
mod schema;
mod tools;

use std::sync::mpsc;

use rmcp::model::{CallToolResult, JsonObject};
use tokio::sync::mpsc::UnboundedSender;

use crate::error::Result;
use crate::progress::Progress;
use crate::sys::BlockedSignals;

/// One call of a tool, on its way to the main thread.
struct Call {
    tool: &'static tools::Tool,
    arguments: JsonObject,
    caller: Caller,
}

/// The channel back to the client. It closes if the call is cancelled.
#[derive(Clone)]
struct Caller(UnboundedSender<Update>);

enum Update {
    Began(String),
    Done(Box<CallToolResult>),
}

impl Progress for Caller {
    fn begin(&self, label: &str) {
        let _ = self.0.send(Update::Began(label.to_owned()));
    }

    fn begin_transfer(&self, label: &str) {
        self.begin(label);
    }
}

/// Serves on standard input and output until the client disconnects. `plan` is the default plan.
pub(crate) fn serve(plan: Option<&str>) -> Result<()> {
    let (calls, queue) = mpsc::channel::<Call>();
    // Threads inherit the mask. A thread that received signals could end the process mid-change.
    let held = BlockedSignals::new();
    let server = std::thread::spawn(move || protocol::run(calls));
    drop(held);
    for Call { tool, arguments, caller } in queue {
        if !caller.0.is_closed() {
            let result = tool.call(arguments, plan, Box::new(caller.clone()));
            let _ = caller.0.send(Update::Done(Box::new(result)));
        }
    }
    server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
