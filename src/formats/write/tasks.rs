//! The `tasks` format, with extra YAML keys and H3 phases so that it can hold a whole plan.

use super::{Page, check};
use crate::formats::markdown::inline::{escape, json_string};
use crate::formats::order::{direct_dependencies, positions};
use crate::model::{Approval, Check, On, Phase, Plan, Ticket, TicketKind};

/// The prefix of a manual check, whose text might otherwise be read as a command.
pub(in crate::formats) const MANUAL_PREFIX: &str = "By hand: ";

#[derive(Default)]
struct Yaml(String);

impl Yaml {
    fn word(&mut self, key: &str, value: Option<impl ToString>) {
        self.0.extend(value.map(|value| format!("{key}: {}\n", value.to_string())));
    }

    fn text(&mut self, key: &str, value: Option<&str>) {
        self.word(key, value.map(scalar));
    }

    fn list(&mut self, key: &str, values: &[String]) {
        self.0 += &format!("{key}:{}\n", if values.is_empty() { " []" } else { "" });
        self.0.extend(values.iter().map(|value| format!("  - {}\n", scalar(value))));
    }
}

/// `text` as a YAML scalar. It is quoted unless every YAML parser would read it as a string.
fn scalar(text: &str) -> String {
    const WORDS: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " -_./*".contains(c))
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if bare { text.to_owned() } else { json_string(text) }
}

pub(in crate::formats) fn export(plan: &Plan) -> String {
    let mut front = Yaml::default();
    front.text("slug", Some(&plan.slug));
    front.text("source_prd", plan.source.as_deref());
    front.text("intent", Some(&plan.intent));
    front.word("type", plan.plan_type);
    front.text("title", plan.title.as_deref().filter(|&title| *title == *plan.slug));
    front.text("branch", plan.branch.as_deref());
    front.text("base", plan.base_ref.as_deref());

    let mut page = Page::default();
    page.block(&format!("---\n{}exported_by: stack\n---", front.0));
    page.block(&format!("# {}", escape(plan.title.as_deref().unwrap_or(&plan.slug))));
    if let Some(source) = &plan.source {
        page.block(&format!("**Source:** {}", escape(source)));
    }
    page.detail(&plan.notes);
    if !plan.closed_decisions.is_empty() {
        page.block("## Closed Decisions");
        page.block(&bullets(plan.closed_decisions.iter().map(|text| escape(text))));
    }
    let positions = positions(&plan.tickets);
    for ((ticket, edges), number) in
        plan.tickets.iter().zip(direct_dependencies(&plan.tickets)).zip(1..)
    {
        let on = match ticket.on {
            On::Previous => None,
            On::Trunk => Some("trunk".into()),
            On::Ticket(id) => positions.get(&id).map(|at| (at + 1).to_string()),
        };
        page.block(&format!(
            "## Task {number}: {}",
            super::name(&ticket.name, ticket.is_in_plan())
        ));
        page.block(&format!("```yaml\n{}```", settings(ticket, &edges, on).0));
        body(&mut page, ticket);
    }
    page.0
}

fn settings(ticket: &Ticket, edges: &[usize], on: Option<String>) -> Yaml {
    let numbers: Vec<String> = edges.iter().map(|at| (at + 1).to_string()).collect();
    let mut yaml = Yaml::default();
    yaml.word("depends_on", Some(format!("[{}]", numbers.join(", "))));
    yaml.list("write_scope", &ticket.write_scope);
    yaml.word("milestone_end", Some(ticket.milestone));
    yaml.text("slug", Some(&ticket.slug));
    yaml.word("follows_previous", ticket.depends_on.is_none().then_some(true));
    yaml.word("stacks_on", on);
    yaml.word("kind", Some(ticket.kind).filter(|&kind| kind != TicketKind::Auto));
    yaml.word("approval", (ticket.approval != Approval::NotNeeded).then_some("required"));
    if !ticket.skills.is_empty() {
        yaml.list("skills", &ticket.skills);
    }
    yaml
}

fn body(page: &mut Page, ticket: &Ticket) {
    let is_implied = |phase: &Phase| {
        let plain = phase.is_active() && phase.detail.is_empty();
        plain && phase.name == ticket.name && !phase.tasks.is_empty()
    };
    page.detail(&ticket.detail);
    match &ticket.phases[..] {
        [only] if is_implied(only) => page.tasks(&only.tasks, ticket.is_in_plan()),
        phases => phases.iter().for_each(|phase| page.phase(phase, ticket.is_in_plan())),
    }
    if !ticket.acceptance.is_empty() {
        let bullet = |item: &Check| match item {
            Check::Manual { .. } => format!("{MANUAL_PREFIX}{}", check(item)),
            Check::Command { .. } => check(item),
        };
        page.block(&format!("**Acceptance:**\n{}", bullets(ticket.acceptance.iter().map(bullet))));
    }
}

fn bullets(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}\n")).collect()
}
