//! `stack feedback` and `stack address`.

use std::time::Duration;

use super::forge::landed_lines;
use crate::agents::address::{AddressOptions, ItemResult, address};
use crate::cli::style::safe_block;
use crate::cli::{Context, NextStep, Reply, screens};
use crate::commands::feedback::{self, Answered};
use crate::error::Result;
use crate::hint::{self, Arguments, Flag};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    answer: Option<Answer>,
    /// Only what is on its review, or about its lines [default: the whole stack]
    ticket: Option<String>,
    /// Show what was last fetched
    #[arg(long)]
    offline: bool,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Answer {
    /// Answer a thread or a review
    Reply {
        /// The item, as `stack feedback` shows it
        id: String,
        /// [default: the answer that a worker wrote]
        text: Option<String>,
        /// Resolve it too
        #[arg(long)]
        resolve: bool,
    },
    /// Mark a thread as resolved
    Resolve {
        /// The item, as `stack feedback` shows it
        id: String,
    },
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        match self.answer {
            Some(Answer::Reply { id, text, resolve }) => {
                feedback::reply(ws, &id, text.as_deref(), resolve).map(answered)
            }
            Some(Answer::Resolve { id }) => feedback::resolve(ws, &id).map(answered),
            None => {
                let found = feedback::feedback(ws, self.ticket.as_deref(), self.offline)?;
                Ok(Reply::answer(screens::feedback::draw(&found), found))
            }
        }
    }
}

fn answered(done: Answered) -> Reply {
    let Answered { id, review, .. } = &done;
    let mut lines = Vec::from_iter(
        done.reply.iter().map(|it| format!("Replied to {id} on #{review}:\n{}", safe_block(it))),
    );
    lines.extend(done.resolved.then(|| format!("Resolved {id} on #{review}")));
    Reply::change(lines, done)
}

#[derive(clap::Args)]
#[command(
    after_help = "Only the comments of people with write access, and of the bots that stack.trustedBot names, reach the worker. It gets no forge token, and no thread is resolved."
)]
pub(in crate::cli) struct Address {
    /// Only what is on its review, or about its lines [default: the whole stack]
    ticket: Option<String>,
    /// claude, codex, gemini or a shell command, as the worker
    #[arg(long, value_name = "NAME", conflicts_with = "worker")]
    agent: Option<String>,
    /// The shell command that makes each change, given a prompt on standard input [default: stack.worker]
    #[arg(long, value_name = "CMD")]
    worker: Option<String>,
    /// How long one call of the worker may take [default: stack.agentTimeout, else 3600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Then push, and say on each thread what changed
    #[arg(long)]
    submit: bool,
    /// Go on, with --submit, until the stack is approved and green or needs a person
    #[arg(long)]
    watch: bool,
    /// Then land it
    #[arg(long, requires = "watch")]
    land: bool,
}

impl Address {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { ticket, agent, worker, timeout, submit, watch, land } = self;
        let worker = worker.or(agent);
        let timeout = timeout.map(|seconds| Duration::from_secs(seconds.into()));
        let options = AddressOptions { ticket, worker, timeout, submit, watch, land };
        Ok(Reply::or_conflict(address(cx.workspace()?, &options)?, |done| {
            let mut lines =
                screens::or_note(screens::feedback::addressed(&done), "There is no open feedback");
            lines.extend(done.landed.iter().flat_map(landed_lines));
            let is_unsent =
                !submit && !watch && done.items.iter().any(|it| it.result == ItemResult::Changed);
            match done.failure() {
                Some(failure) => Reply::answer(lines, done).failing(Some(failure)),
                None if is_unsent => {
                    let mut send = hint::Command::Address.flag(Flag::Submit);
                    if let Some(plan) = &cx.globals.plan {
                        send = send.option(Flag::Plan, plan);
                    }
                    if let Some(worker) = &options.worker {
                        send = send.option(Flag::Worker, worker);
                    }
                    Reply::change(lines, done).then(NextStep::Command(send))
                }
                None => Reply::change(lines, done),
            }
        }))
    }
}
