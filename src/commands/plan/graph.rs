//! `stack plan graph`: which tickets wait for which.

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::Result;
use crate::formats::graph;
use crate::model::Slug;

#[derive(Debug, Serialize)]
pub(crate) struct Graph {
    /// Tickets that can be worked on in parallel, in the order in which the groups become ready.
    pub groups: Vec<Vec<Slug>>,
    pub edges: Vec<Edge>,
    pub text: String,
    pub mermaid: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Edge {
    pub blocker: Slug,
    pub blocked: Slug,
}

pub(crate) fn graph(ws: &Workspace) -> Result<Graph> {
    let plan = ws.stack()?.plan;
    let slug = |index: usize| plan.tickets[index].slug.clone();
    let mut edges = Vec::new();
    for index in (0..plan.tickets.len()).filter(|&index| plan.tickets[index].is_in_plan()) {
        let blockers = plan.dependencies(index).into_iter().map(slug);
        edges.extend(blockers.map(|blocker| Edge { blocker, blocked: slug(index) }));
    }
    let groups = graph::groups(&plan).into_iter();
    let groups = groups.map(|group| group.into_iter().map(slug).collect()).collect();
    Ok(Graph { groups, edges, text: graph::text(&plan), mermaid: graph::mermaid(&plan) })
}
