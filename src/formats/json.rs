//! The JSON export: a versioned format with its own structs, so that the model can change.

use serde::{Deserialize, Serialize};

use super::json_builder::{JsonBuilder, Value};
use super::limits::{self, MAX_DEPTH, invalid};
use super::markdown::inline::printable_json;
use super::order;
use super::parsed::{Parsed, approval};
use super::parts::Became;
use crate::error::{Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{
    Approval, Check, On, Phase, PhaseStatus, Plan, PlanType, Task, TaskStatus, Ticket, TicketKind,
    TicketStatus,
};

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PlanFile {
    stack_plan: u64,
    slug: Option<String>,
    title: Option<String>,
    intent: String,
    #[serde(rename = "type")]
    plan_type: Option<PlanType>,
    source: Option<String>,
    branch: Option<String>,
    base: Option<String>,
    closed_decisions: Vec<String>,
    notes: String,
    tickets: Vec<TicketEntry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TicketEntry {
    slug: Option<String>,
    name: String,
    detail: String,
    dropped: bool,
    skills: Vec<String>,
    on: Option<Base>,
    depends_on: Option<Vec<String>>,
    write_scope: Vec<String>,
    acceptance: Vec<CheckEntry>,
    milestone: bool,
    kind: TicketKind,
    approval: bool,
    phases: Vec<PhaseEntry>,
}

/// `"trunk"` or `{"ticket": "slug"}`, since a ticket may itself be called `trunk`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Base {
    Trunk,
    Ticket(String),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a check with `command` or `manual`")]
enum CheckEntry {
    Command { command: String, prints: Option<String> },
    Manual { manual: String },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PhaseEntry {
    name: String,
    detail: String,
    dropped: bool,
    tasks: Vec<TaskEntry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TaskEntry {
    text: String,
    detail: String,
    status: Option<TaskStatus>,
    depth: u8,
    parallel: bool,
    optional: bool,
    approval: bool,
}

pub(super) fn export(plan: &Plan) -> Result<String> {
    let positions = order::positions(&plan.tickets);
    let slug = |id| positions.get(id).map(|&at| plan.tickets[at].slug.to_string());
    let tickets = plan.tickets.iter().map(|ticket| TicketEntry {
        slug: Some(ticket.slug.to_string()),
        name: ticket.name.clone(),
        detail: ticket.detail.clone(),
        dropped: !ticket.is_in_plan(),
        skills: ticket.skills.clone(),
        on: match &ticket.on {
            On::Previous => None,
            On::Trunk => Some(Base::Trunk),
            On::Ticket(id) => slug(id).map(Base::Ticket),
        },
        depends_on: ticket.depends_on.as_ref().map(|ids| ids.iter().filter_map(slug).collect()),
        write_scope: ticket.write_scope.clone(),
        acceptance: ticket.acceptance.iter().cloned().map(CheckEntry::new).collect(),
        milestone: ticket.milestone,
        kind: ticket.kind,
        approval: ticket.approval != Approval::NotNeeded,
        phases: ticket.phases.iter().map(PhaseEntry::new).collect(),
    });
    let file = PlanFile {
        stack_plan: VERSION,
        slug: Some(plan.slug.to_string()),
        title: plan.title.clone(),
        intent: plan.intent.clone(),
        plan_type: plan.plan_type,
        source: plan.source.clone(),
        branch: plan.branch.as_ref().map(ToString::to_string),
        base: plan.base_ref.clone(),
        closed_decisions: plan.closed_decisions.clone(),
        notes: plan.notes.clone(),
        tickets: tickets.collect(),
    };
    Ok(printable_json(&serde_json::to_string_pretty(&file).map_err(malformed)?) + "\n")
}

pub(super) fn recognises(json: &JsonBuilder) -> bool {
    json.root().get("stack_plan").exists()
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    invalid(
        crate::model::text::one_line(&format!("the file is not a plan in JSON: {cause}")),
        hint!("{} writes a valid file", Command::PlanExport.option(Flag::Format, "json")),
    )
}

pub(super) fn read(json: &mut JsonBuilder) -> Result<()> {
    #[derive(Deserialize)]
    struct Version {
        stack_plan: u64,
    }
    let text = json.text;
    let version = serde_json::from_str::<Version>(text).map_err(malformed)?.stack_plan;
    if version != VERSION {
        return Err(invalid(
            format!(
                "the file is a version {version} export, and this stack reads version {VERSION}"
            ),
            hint!("upgrade stack, or export the plan again with {}", Flag::Format.value("stack")),
        ));
    }
    let file: PlanFile = serde_json::from_str(text).map_err(malformed)?;
    let phases = || file.tickets.iter().flat_map(|ticket| &ticket.phases);
    limits::items(file.tickets.len() + phases().count())?;
    limits::items(phases().map(|phase| phase.tasks.len()).sum())?;

    let intent = required("the plan's `intent`", file.intent)?;
    let parsed = &mut json.parsed;
    parsed.set_title(file.title.as_ref().unwrap_or(&intent));
    parsed.is_export = true;
    parsed.plan = Plan {
        title: file.title,
        intent,
        plan_type: file.plan_type,
        source: file.source,
        closed_decisions: file.closed_decisions,
        notes: file.notes,
        ..parsed.plan.clone()
    };
    file.slug.inspect(|slug| parsed.set_plan_slug(slug, 1));
    file.branch.inspect(|branch| parsed.set_branch(branch, 1));
    file.base.inspect(|base| parsed.set_base(base, 1));
    let root = json.root();
    for (entry, value) in file.tickets.into_iter().zip(root.get("tickets").items()) {
        let line = json.line(value);
        entry.add_to(&mut json.parsed, line)?;
    }
    account(json, root, None, Became::Field);
    Ok(())
}

/// Records what the values of `object`, which is the plan or one of its items, became.
fn account<'a>(json: &mut JsonBuilder<'a>, object: Value<'a>, ticket: Option<usize>, kind: Became) {
    for (key, value) in object.entries() {
        let became = match &*key {
            "tickets" => Became::Ticket,
            "phases" => Became::Phase,
            "tasks" => Became::Task,
            _ => {
                let became = match &*key {
                    "name" | "text" => kind,
                    "acceptance" => Became::Check,
                    "detail" => Became::Detail,
                    "notes" => Became::Notes,
                    _ => Became::Field,
                };
                json.take(value, became, ticket);
                continue;
            }
        };
        for (at, item) in json.open(value, ticket).items().into_iter().enumerate() {
            account(json, item, ticket.or(Some(at)), became);
        }
    }
}

fn required(what: &str, text: String) -> Result<String> {
    if text.trim().is_empty() {
        Err(malformed(format!("{what} is missing or empty")))
    } else {
        Ok(text)
    }
}

impl TicketEntry {
    fn add_to(self, parsed: &mut Parsed, line: usize) -> Result<()> {
        let name = required("a ticket's `name`", self.name)?;
        let at = parsed.add_ticket(name, line);
        let ticket: &mut Ticket = &mut parsed.plan.tickets[at];
        ticket.detail = self.detail;
        ticket.status = if self.dropped { TicketStatus::Dropped } else { TicketStatus::Pending };
        ticket.skills = self.skills;
        ticket.write_scope = self.write_scope;
        ticket.acceptance = self.acceptance.into_iter().map(CheckEntry::into_check).collect();
        ticket.milestone = self.milestone;
        ticket.kind = self.kind;
        ticket.approval = approval(self.approval);
        ticket.phases =
            self.phases.into_iter().map(PhaseEntry::into_phase).collect::<Result<_>>()?;
        self.slug.inspect(|slug| parsed.set_ticket_slug(at, slug, line));
        if let Some(slugs) = self.depends_on {
            parsed.depends_on(at, slugs, line);
        }
        match self.on {
            Some(Base::Trunk) => parsed.stacks_on(at, None, line),
            Some(Base::Ticket(slug)) => parsed.stacks_on(at, Some(slug), line),
            None => {}
        }
        Ok(())
    }
}

impl CheckEntry {
    fn new(check: Check) -> Self {
        match check {
            Check::Command { command, prints } => Self::Command { command, prints },
            Check::Manual { text } => Self::Manual { manual: text },
        }
    }

    fn into_check(self) -> Check {
        match self {
            Self::Command { command, prints } => Check::Command { command, prints },
            Self::Manual { manual } => Check::Manual { text: manual },
        }
    }
}

impl PhaseEntry {
    fn new(phase: &Phase) -> Self {
        let tasks = phase.tasks.iter().map(|task| TaskEntry {
            text: task.text.clone(),
            detail: task.detail.clone(),
            status: Some(task.status),
            depth: task.depth,
            parallel: task.parallel,
            optional: task.optional,
            approval: task.approval != Approval::NotNeeded,
        });
        Self {
            name: phase.name.clone(),
            detail: phase.detail.clone(),
            dropped: !phase.is_active(),
            tasks: tasks.collect(),
        }
    }

    fn into_phase(self) -> Result<Phase> {
        let tasks = self.tasks.into_iter().map(|entry| {
            Ok(Task {
                detail: entry.detail,
                status: entry.status.unwrap_or(TaskStatus::Pending),
                depth: entry.depth.min(MAX_DEPTH as u8 - 1),
                parallel: entry.parallel,
                optional: entry.optional,
                approval: approval(entry.approval),
                ..Task::new(required("a task's `text`", entry.text)?)
            })
        });
        let mut tasks = tasks.collect::<Result<Vec<_>>>()?;
        order::clamp_depths(&mut tasks);
        let status = if self.dropped { PhaseStatus::Dropped } else { PhaseStatus::Active };
        let name = required("a phase's `name`", self.name)?;
        Ok(Phase { detail: self.detail, status, tasks, ..Phase::new(name) })
    }
}
