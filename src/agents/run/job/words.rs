//! Acts on what a worker says: its notes, its follow-ups, and its reason for stopping.

use super::Job;
use crate::agents::run::ending::Ending;
use crate::agents::said::{Said, WorkResult};
use crate::commands::ticket;
use crate::engine::conversation::Conversation;
use crate::error::Result;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::one_line;
use crate::plans::fields::{NewPhase, TicketFields};

/// The most characters of a follow-up that become its ticket's name.
const NAME: usize = 72;

impl Job<'_> {
    /// Stores the notes, and adds a ticket for each new follow-up.
    pub(super) fn keep(&self, said: &Said) -> Result<()> {
        if !said.notes.is_empty() || Conversation::read(&self.ws, self.id)?.question.is_some() {
            Conversation::update(&self.ws, self.id, |it| {
                it.question = None;
                it.notes.retain(|note| !said.notes.contains(note));
                it.notes.extend(said.notes.iter().cloned());
            })?;
        }
        for text in &said.follow_ups {
            let (plan, index) = self.read_plan()?;
            let name = console::truncate_str(text.trim_end_matches('.'), NAME, "…").into_owned();
            if plan.tickets.iter().any(|it| it.name.eq_ignore_ascii_case(&name)) {
                continue;
            }
            let slug = &plan.tickets[index].slug;
            let fields = TicketFields {
                detail: Some(format!("The worker of {slug} proposed this: {text}")),
                after: Some(vec![slug.to_string()]),
                approval: true,
                phases: vec![NewPhase { name: name.clone(), ..NewPhase::default() }],
                ..TicketFields::default()
            };
            if let Err(error) = ticket::add(&self.ws, &name, &fields) {
                self.ws.warn(format!("the follow-up \"{name}\" was not added: {error}"));
            }
        }
        Ok(())
    }

    /// The ending of a ticket whose worker needs a person.
    pub(super) fn stop_for(&self, said: &Said) -> Result<Ending> {
        let (plan, index) = self.read_plan()?;
        let answer = Command::Answer.arg(index + 1).arg("TEXT");
        let mut hint = hint!("answer it with {}", answer.clone());
        let what = match said.result {
            Some(WorkResult::Question) => "the worker asks",
            Some(WorkResult::Unclear) => "the worker's result is unclear",
            Some(WorkResult::NeedsScope) => {
                let scopes =
                    plan.tickets[index].write_scope.iter().map(String::as_str).chain(["GLOB"]);
                let widen = scopes.fold(Command::TicketEdit.arg(index + 1), |edit, it| {
                    edit.option(Flag::Scope, it)
                });
                hint = hint!("widen it with {}, or say why not with {}", widen, answer);
                "the worker needs a wider scope"
            }
            _ => "the worker is blocked",
        };
        let words = Some(one_line(&said.words)).filter(|it| !it.is_empty());
        let words = words.unwrap_or_else(|| "it gave no reason".into());
        Conversation::update(&self.ws, self.id, |it| it.question = Some(words.clone()))?;
        Ok(Ending::waiting(format!("{what}: {words}"), hint))
    }
}
