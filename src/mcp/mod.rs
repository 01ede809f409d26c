//! `stack mcp`: the operations of the command line, as tools for a coding agent.
//!
//! One thread speaks the protocol. Calls run on the main thread, one at a time and in order, so
//! a signal or a client that hangs up finds a change exactly as safe as on the command line.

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
use crate::sys::HeldSignals;

/// One call of a tool, on its way to the main thread.
struct Call {
    tool: &'static tools::Tool,
    arguments: JsonObject,
    caller: Caller,
}

/// The way back to the client. It closes if the call is cancelled.
#[derive(Clone)]
struct Caller(UnboundedSender<News>);

enum News {
    Began(String),
    Done(Box<CallToolResult>),
}

impl Progress for Caller {
    fn begin(&self, label: &str) {
        let _ = self.0.send(News::Began(label.to_owned()));
    }

    fn begin_transfer(&self, label: &str) {
        self.begin(label);
    }
}

/// Serves on standard input and output until the client hangs up. `plan` is the default plan.
pub(crate) fn serve(plan: Option<&str>) -> Result<()> {
    let (calls, queue) = mpsc::channel::<Call>();
    // Threads inherit the mask. One that took signals would end us while a change holds them.
    let held = HeldSignals::new();
    let speaker = std::thread::spawn(move || protocol::speak(calls));
    drop(held);
    for Call { tool, arguments, caller } in queue {
        if !caller.0.is_closed() {
            let result = tool.call(arguments, plan, Box::new(caller.clone()));
            let _ = caller.0.send(News::Done(Box::new(result)));
        }
    }
    speaker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
