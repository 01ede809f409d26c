//! A plan's dependency graph, in groups of tickets that can be worked on in parallel.

use super::markdown::inline::is_unsafe;
use crate::model::graph::dependencies_first;
use crate::model::text::one_line;
use crate::model::{Approval, Plan, Ticket, TicketStatus};

/// The tickets' indices in groups. A ticket is in the first group after all that it depends on.
///
/// Dropped and abandoned tickets are in none.
pub fn groups(plan: &Plan) -> Vec<Vec<usize>> {
    group(plan, &edges(plan))
}

fn edges(plan: &Plan) -> Vec<Vec<usize>> {
    plan.edges(|at| plan.dependencies(at))
}

fn group(plan: &Plan, edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut levels = vec![0; edges.len()];
    for at in dependencies_first(edges, |_| {}) {
        levels[at] = edges[at].iter().map(|&to| levels[to] + 1).max().unwrap_or(0);
    }
    let mut groups = vec![Vec::new(); levels.iter().max().map_or(0, |last| last + 1)];
    for at in (0..edges.len()).filter(|&at| plan.tickets[at].is_in_plan()) {
        groups[levels[at]].push(at);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

fn remarks(ticket: &Ticket) -> Vec<String> {
    let remarks = [
        (ticket.status != TicketStatus::Pending).then(|| ticket.status.words()),
        (ticket.approval == Approval::Required).then(|| "needs approval".into()),
        ticket.milestone.then(|| "milestone".into()),
    ];
    remarks.into_iter().flatten().collect()
}

fn label(plan: &Plan, at: usize, remarks: &[String]) -> String {
    let name = one_line(&plan.tickets[at].name.replace(is_unsafe, " "));
    let remarks =
        if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
    format!("{} {name}{remarks}", at + 1)
}

fn heading(number: usize, group: &[usize]) -> String {
    format!("Group {number}{}", if group.len() > 1 { ", in parallel" } else { "" })
}

/// The groups as lines of text, with what each ticket waits for.
pub fn text(plan: &Plan) -> String {
    let edges = edges(plan);
    let mut out = String::new();
    for (group, number) in group(plan, &edges).iter().zip(1..) {
        out += &format!("{}\n", heading(number, group));
        for &at in group {
            let after: Vec<String> = edges[at].iter().map(|to| (to + 1).to_string()).collect();
            let mut notes =
                Vec::from_iter((!after.is_empty()).then(|| format!("after {}", after.join(", "))));
            notes.extend(remarks(&plan.tickets[at]));
            out += &format!("  {}\n", label(plan, at, &notes));
        }
    }
    out
}

/// A Mermaid flowchart, with a box around each group of several tickets.
pub fn mermaid(plan: &Plan) -> String {
    let edges = edges(plan);
    let mut out = String::from("flowchart TD\n");
    for (group, number) in group(plan, &edges).iter().zip(1..) {
        let node = |&at: &usize| {
            format!("t{}[\"{}\"]\n", at + 1, escape(&label(plan, at, &remarks(&plan.tickets[at]))))
        };
        if let [only] = &group[..] {
            out += &format!("    {}", node(only));
        } else {
            out += &format!("    subgraph g{number}[\"{}\"]\n", heading(number, group));
            out.extend(group.iter().map(|at| format!("        {}", node(at))));
            out += "    end\n";
        }
    }
    for (at, edges) in edges.iter().enumerate() {
        out.extend(edges.iter().map(|to| format!("    t{} --> t{}\n", to + 1, at + 1)));
    }
    out
}

/// Mermaid reads HTML, markdown and directives even in quotes, so most punctuation is an entity.
fn escape(text: &str) -> String {
    let escape = |c: char| match c.is_ascii_punctuation() && !"().,-/'?!".contains(c) {
        true => format!("#{};", u32::from(c)),
        false => c.to_string(),
    };
    text.chars().map(escape).collect()
}
