//! `stack plan new`, and the questions that it asks.

use super::fields::Fields;
use crate::cli::{Context, Reply, prompt};
use crate::commands;
use crate::commands::plan::{NewPlan, NewTicket};
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::model::naming::{Noun, slug_from_prose};
use crate::model::text::count;
use crate::plans::fields::{NewPhase, TicketFields};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// What the whole change is for
    intent: Option<String>,
    #[command(flatten)]
    fields: Fields,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let workspace = cx.workspace()?;
        let mut plan =
            NewPlan { fields: self.fields.into_options(self.intent), tickets: Vec::new() };
        if plan.fields.intent.is_none() {
            if !cx.is_interactive() {
                let message = "a plan needs an intent, and there is no terminal to ask for one";
                let hint = hint!("say what the change is for: {}", Command::PlanNew.arg("INTENT"));
                return Err(Error::new(Code::Usage, message, hint));
            }
            ask_for_plan(&mut plan)?;
        }
        let stack = commands::plan::new(workspace, &plan)?;
        let tickets = (!stack.tickets.is_empty())
            .then(|| format!(" with {}", count(stack.tickets.len(), "ticket")));
        let line = format!("Created plan {}{}", stack.plan.slug, tickets.unwrap_or_default());
        Ok(Reply::change(vec![line], stack))
    }
}

/// Asks for the whole plan. Nothing is stored until the last answer.
fn ask_for_plan(plan: &mut NewPlan) -> Result<()> {
    let intent = loop {
        if let Some(intent) = prompt::line("What is the whole change for?")? {
            break intent;
        }
    };
    if plan.fields.slug.is_none() {
        plan.fields.slug =
            prompt::line(&format!("Slug [{}]", slug_from_prose(&intent, Noun::Plan)))?;
    }
    plan.fields.intent = Some(intent);
    while let Some(name) = prompt::line(&format!(
        "Ticket {}: one reviewable branch (empty to finish)",
        plan.tickets.len() + 1
    ))? {
        let skills = prompt::line("  Skills, with commas between (optional)")?.unwrap_or_default();
        let mut phases = Vec::new();
        while let Some(name) =
            prompt::line(&format!("  Phase {}: one commit (empty to finish)", phases.len() + 1))?
        {
            let mut tasks = Vec::new();
            while let Some(text) =
                prompt::line(&format!("    Task {} (empty to finish)", tasks.len() + 1))?
            {
                tasks.push(text);
            }
            phases.push(NewPhase { name, tasks, detail: None });
        }
        let skills = Some(skills.split(',').map(str::to_owned).collect());
        let fields = TicketFields { skills, phases, ..TicketFields::default() };
        plan.tickets.push(NewTicket { name, fields });
    }
    Ok(())
}
