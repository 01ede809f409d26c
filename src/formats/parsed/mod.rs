//! A reader's output. Until it is resolved, slugs may repeat and references are only text.

use std::collections::{HashMap, HashSet};

use super::Finding;
use super::names;
use super::read_only::{ReadOnlyField, ReadOnlyValue};
use crate::model::PhaseId;
use crate::model::naming::{Noun, choose_slug, slug};
use crate::model::{Approval, On, Plan, Slug, Ticket, Time};

pub(super) struct Parsed {
    pub plan: Plan,
    /// One for each ticket.
    pub lines: Vec<TicketLines>,
    pub findings: Vec<Finding>,
    /// Whether `stack` wrote the file.
    pub is_export: bool,
    pub read_only: Vec<(usize, ReadOnlyValue)>,
    pub commits: HashMap<PhaseId, String>,
    /// The tickets whose slugs the file gives.
    named: HashSet<usize>,
    numbers: HashMap<String, usize>,
    references: Vec<Reference>,
}

/// The lines that findings about a ticket point to.
#[derive(Clone, Copy)]
pub(super) struct TicketLines {
    pub heading: usize,
    pub depends_on: usize,
    pub write_scope: usize,
}

struct Reference {
    from: usize,
    relation: Relation,
    /// A ticket's number or slug.
    to: String,
    line: usize,
}

#[derive(Clone, Copy)]
enum Relation {
    DependsOn,
    StacksOn,
}

pub(super) fn approval(required: bool) -> Approval {
    if required { Approval::Required } else { Approval::NotNeeded }
}

impl Parsed {
    pub fn new(title: Option<String>) -> Self {
        let intent = title.clone().unwrap_or_else(|| "Plan".into());
        let plan = Plan::new(names::slug(names::subject(&intent), Noun::Plan), intent, Time::now());
        let (lines, findings, named, numbers, references) = Default::default();
        let plan = Plan { title, ..plan };
        Self {
            plan,
            lines,
            findings,
            is_export: false,
            read_only: Vec::new(),
            commits: HashMap::new(),
            named,
            numbers,
            references,
        }
    }

    pub fn add_ticket(&mut self, name: String, line: usize) -> usize {
        let slug = names::slug(&name, Noun::Ticket);
        self.plan.tickets.push(Ticket::new(slug, name, self.plan.created_at));
        self.lines.push(TicketLines { heading: line, depends_on: line, write_scope: line });
        self.lines.len() - 1
    }

    pub fn record_read_only(&mut self, line: usize, kind: ReadOnlyField, owner: &str, value: &str) {
        let value = ReadOnlyValue { kind, owner: owner.into(), value: value.into() };
        self.read_only.push((line, value));
    }

    /// Parses `text` as a variant of `T`. If it is none, reports an error that lists them.
    pub fn word<T>(&mut self, what: &str, text: &str, line: usize) -> Option<T>
    where
        T: std::str::FromStr + strum::VariantNames,
    {
        let word = text.to_lowercase().parse().ok();
        if word.is_none() {
            let message = format!("`{text}` is not a {what}; use {}", T::VARIANTS.join(", "));
            self.findings.push(Finding::error(line, message));
        }
        word
    }

    /// Parses yes or no. Anything else is an error and counts as yes, so a typo removes no gate.
    pub fn flag(&mut self, what: &str, text: &str, line: usize) -> bool {
        match &*text.to_lowercase() {
            "" | "no" | "false" | "none" | "not needed" => false,
            "yes" | "true" | "required" => true,
            _ => {
                let message =
                    format!("{what} is `{text}`, which is taken as true; write true or false");
                self.findings.push(Finding::error(line, message));
                true
            }
        }
    }

    fn slug(&mut self, text: &str, noun: Noun, line: usize) -> Slug {
        let slug = choose_slug(Some(text), text, noun).unwrap_or_else(|_| names::slug(text, noun));
        if *slug != *text {
            let message = format!("the slug `{text}` is not short kebab-case; write `{slug}`");
            self.findings.push(Finding::error(line, message));
        }
        slug
    }

    pub fn set_plan_slug(&mut self, text: &str, line: usize) {
        self.plan.slug = self.slug(text, Noun::Plan, line);
    }

    pub fn set_ticket_slug(&mut self, ticket: usize, text: &str, line: usize) {
        self.plan.tickets[ticket].slug = self.slug(text, Noun::Ticket, line);
        self.named.insert(ticket);
    }

    pub fn set_branch(&mut self, text: &str, line: usize) {
        self.plan.branch = text.parse().ok();
        if self.plan.branch.is_none() {
            let message = format!("`{text}` is not a valid branch name; choose another");
            self.findings.push(Finding::error(line, message));
        }
    }

    pub fn set_base(&mut self, text: &str, line: usize) {
        // It is passed to git, which would take it for an option.
        if text.starts_with('-') {
            let message = format!("`{text}` cannot be a base; name a branch, tag or commit");
            return self.findings.push(Finding::error(line, message));
        }
        self.plan.base_ref = Some(text.to_owned());
    }

    /// Lets other tickets name this one by `number`. Returns the ticket that has it already.
    pub fn number(&mut self, ticket: usize, number: &str) -> Option<usize> {
        let first = *self.numbers.entry(without_zeros(number).to_owned()).or_insert(ticket);
        (first != ticket).then_some(first)
    }

    pub fn depends_on(&mut self, from: usize, targets: Vec<String>, line: usize) {
        self.plan.tickets[from].depends_on.get_or_insert_default();
        self.lines[from].depends_on = line;
        let relation = Relation::DependsOn;
        let references = targets.into_iter().map(|to| Reference { from, relation, to, line });
        self.references.extend(references);
    }

    /// `to` is a ticket, or `None` for trunk.
    pub fn stacks_on(&mut self, from: usize, to: Option<String>, line: usize) {
        self.plan.tickets[from].on = On::Trunk;
        let relation = Relation::StacksOn;
        self.references.extend(to.map(|to| Reference { from, relation, to, line }));
    }

    /// Makes the tickets' slugs unique, and turns references into ids.
    pub fn resolve(&mut self) {
        let slugs = self.make_slugs_unique();
        let mut seen = HashSet::new();
        for Reference { from, relation, to, line } in std::mem::take(&mut self.references) {
            let Some(&at) = self.numbers.get(without_zeros(&to)).or_else(|| slugs.get(&to)) else {
                let verb = match relation {
                    Relation::DependsOn => "depends on",
                    Relation::StacksOn => "stacks on",
                };
                let message = format!(
                    "\"{}\" {verb} `{to}`, which does not exist; name one that is in the file",
                    names::shorten(&self.plan.tickets[from].name)
                );
                self.findings.push(Finding::blocker(line, message));
                continue;
            };
            let id = self.plan.tickets[at].id;
            let ticket = &mut self.plan.tickets[from];
            match relation {
                Relation::StacksOn => ticket.on = On::Ticket(id),
                Relation::DependsOn => {
                    let new = seen.insert((from, at)).then_some(id);
                    ticket.depends_on.get_or_insert_default().extend(new);
                }
            }
        }
    }

    /// Slugs that the file gives take priority over derived ones.
    fn make_slugs_unique(&mut self) -> HashMap<String, usize> {
        let mut taken: HashMap<String, usize> = HashMap::new();
        let mut suffixes: HashMap<Slug, usize> = HashMap::new();
        let (named, derived): (Vec<_>, Vec<_>) =
            (0..self.lines.len()).partition(|at| self.named.contains(at));
        for at in named.into_iter().chain(derived) {
            let ticket = &mut self.plan.tickets[at];
            let wanted = ticket.slug.clone();
            while taken.contains_key(&*ticket.slug) {
                let suffix = suffixes.entry(wanted.clone()).or_insert(1);
                *suffix += 1;
                ticket.slug = slug(&format!("{wanted}-{suffix}"), Noun::Ticket);
            }
            taken.insert(ticket.slug.to_string(), at);
            if ticket.slug != wanted && self.named.contains(&at) {
                let message = format!(
                    "an earlier ticket has the slug `{wanted}`, so this one is `{}`; give it its own",
                    ticket.slug
                );
                self.findings.push(Finding::warning(self.lines[at].heading, message));
            }
        }
        taken
    }
}

fn without_zeros(number: &str) -> &str {
    number.trim_start_matches('0')
}
