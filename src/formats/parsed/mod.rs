//! A reader's output. Until it is resolved, slugs may repeat and references are only text.

mod build;
mod join;

use std::collections::{HashMap, HashSet};

pub(super) use build::{Owner, status_of};

use super::Finding;
use super::names;
use super::order::by_dependencies;
use super::parts::Part;
use super::read_only::{ReadOnlyField, ReadOnlyValue};
use super::ticks::Mark;
use crate::model::PhaseId;
use crate::model::naming::{Noun, choose_slug, slug};
use crate::model::{Approval, On, Plan, Slug, TaskStatus, Ticket, TicketId, Time};

pub(super) struct Parsed {
    pub plan: Plan,
    /// One for each ticket.
    pub lines: Vec<TicketLines>,
    pub findings: Vec<Finding>,
    /// Whether `stack` wrote the file.
    pub is_export: bool,
    pub read_only: Vec<(usize, ReadOnlyValue)>,
    pub commits: HashMap<PhaseId, String>,
    pub parts: Vec<Part>,
    pub marks: Vec<Mark>,
    /// The planner's id of each ticket that has one.
    pub ids: HashMap<TicketId, String>,
    /// Whether it is a planner's, whose tickets come in any order.
    pub has_records: bool,
    /// Tickets, each with the name of its stage.
    pub stages: Vec<(usize, String)>,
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
    to: Target,
    line: usize,
}

enum Target {
    /// A ticket's number, id or slug.
    Named(String),
    /// One that may be outside the plan: its id as it is compared, and as it was written.
    Loose(String, String),
    At(usize),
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
            parts: Vec::new(),
            marks: Vec::new(),
            ids: HashMap::new(),
            has_records: false,
            stages: Vec::new(),
            named,
            numbers,
            references,
        }
    }

    /// Gives the plan a title, and the slug and intent that go with it, unless `title` is blank.
    pub fn set_title(&mut self, title: &str) {
        if !title.trim().is_empty() {
            let Plan { title, slug, intent, .. } = Self::new(Some(names::on_one_line(title))).plan;
            (self.plan.title, self.plan.slug, self.plan.intent) = (title, slug, intent);
        }
    }

    /// Ends a planner's ticket. One with no phase is its own task, so that its state is kept.
    pub fn end_record(&mut self, ticket: usize, status: TaskStatus) {
        if self.plan.tickets[ticket].phases.is_empty() {
            let name = self.plan.tickets[ticket].name.clone();
            self.plan.tickets[ticket].name = names::headline(&name);
            self.add_step(
                ticket,
                &name,
                if status == TaskStatus::Dropped { TaskStatus::Pending } else { status },
            );
        }
        self.set_state(ticket, status);
        self.has_records = true;
    }

    /// As [`Self::number`], for a planner's id. One that is repeated gets a warning.
    pub fn set_id(&mut self, ticket: usize, id: &str) {
        self.ids.extend((!id.is_empty()).then(|| (self.plan.tickets[ticket].id, id.to_owned())));
        if let Some(first) =
            Some(id).filter(|id| !id.is_empty()).and_then(|id| self.number(ticket, id))
        {
            let (first, id) = (self.lines[first].heading, names::shorten(id));
            let message = format!(
                "the id `{id}` is repeated from line {first}, and a dependency on it means that one"
            );
            self.findings.push(Finding::warning(self.lines[ticket].heading, message));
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
        let references =
            targets.into_iter().map(|to| Reference { from, relation, to: Target::Named(to), line });
        self.references.extend(references);
    }

    /// As [`Self::depends_on`], but one that the plan lacks gets only a warning. `key` gives a target's id.
    pub fn waits_for(
        &mut self,
        from: usize,
        targets: Vec<String>,
        line: usize,
        key: impl Fn(&str) -> String,
    ) {
        self.depends_on(from, Vec::new(), line);
        let targets = targets.into_iter().map(|written| Target::Loose(key(&written), written));
        self.references.extend(targets.map(|to| Reference {
            from,
            relation: Relation::DependsOn,
            to,
            line,
        }));
    }

    fn depends_on_ticket(&mut self, from: usize, to: usize, line: usize) {
        self.references.push(Reference {
            from,
            relation: Relation::DependsOn,
            to: Target::At(to),
            line,
        });
    }

    /// `to` is a ticket, or `None` for trunk.
    pub fn stacks_on(&mut self, from: usize, to: Option<String>, line: usize) {
        self.plan.tickets[from].on = On::Trunk;
        let relation = Relation::StacksOn;
        self.references.extend(to.map(|to| Reference {
            from,
            relation,
            to: Target::Named(to),
            line,
        }));
    }

    /// Makes the tickets' slugs unique, and turns references into ids.
    pub fn resolve(&mut self) {
        let slugs = self.make_slugs_unique();
        let mut seen = HashSet::new();
        for Reference { from, relation, to, line } in std::mem::take(&mut self.references) {
            let numbered = |name| self.numbers.get(without_zeros(name));
            let found = match &to {
                Target::At(at) => Some(at),
                Target::Named(name) => numbered(name).or_else(|| slugs.get(name)),
                Target::Loose(key, _) => numbered(key),
            };
            let Some(&at) = found else {
                self.report_missing(from, relation, to, line);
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
        if self.has_records {
            self.put_dependencies_first();
            // A planner repeats a check for each of its steps.
            for ticket in &mut self.plan.tickets {
                let mut seen = HashSet::new();
                ticket.acceptance.retain(|check| seen.insert(format!("{check:?}")));
            }
        }
    }

    fn report_missing(&mut self, from: usize, relation: Relation, to: Target, line: usize) {
        let name = names::shorten(&self.plan.tickets[from].name);
        let verb = match relation {
            Relation::DependsOn => "depends on",
            Relation::StacksOn => "stacks on",
        };
        let finding = match to {
            Target::At(_) => return,
            Target::Named(to) => Finding::blocker(
                line,
                format!(
                    "\"{name}\" {verb} `{to}`, which does not exist; name one that is in the file"
                ),
            ),
            Target::Loose(_, to) => {
                self.append(
                    Owner::Ticket(from),
                    &format!("**Depends on:** {to}, which is not in this plan"),
                );
                Finding::warning(
                    line,
                    format!(
                        "\"{name}\" {verb} `{to}`, which is not in this plan, so it does not wait for that"
                    ),
                )
            }
        };
        self.findings.push(finding);
    }

    /// A ticket's branch is on the one before it, so that is where its dependencies must be.
    fn put_dependencies_first(&mut self) {
        let needs = |it: &Ticket| it.depends_on.iter().flatten().map(ToString::to_string).collect();
        let order = by_dependencies(&self.plan.tickets, |it| it.id.to_string(), needs);
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &old)| places[old] = place);
        self.parts
            .iter_mut()
            .flat_map(|part| &mut part.ticket)
            .for_each(|it| *it = places[*it - 1] + 1);
        self.lines = order.iter().map(|&old| self.lines[old]).collect();
        let mut tickets =
            Vec::from_iter(std::mem::take(&mut self.plan.tickets).into_iter().zip(places));
        tickets.sort_by_key(|&(_, place)| place);
        self.plan.tickets = tickets.into_iter().map(|(ticket, _)| ticket).collect();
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
