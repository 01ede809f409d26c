//! `stack plan graph`: which tickets wait for which.

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::Result;
use crate::formats::graph;
use crate::model::Slug;

#[derive(Debug, Serialize)]
pub(crate) struct Graph {
    /// Tickets that can be worked on side by side, in the order the groups come free.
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
    let counted = (0..plan.tickets.len()).filter(|&index| plan.tickets[index].counts());
    let edges = counted.flat_map(|index| {
        plan.dependencies(index).into_iter().map(move |blocker| (blocker, index))
    });
    Ok(Graph {
        groups: graph::groups(&plan)
            .into_iter()
            .map(|group| group.into_iter().map(slug).collect())
            .collect(),
        edges: edges
            .map(|(blocker, blocked)| Edge { blocker: slug(blocker), blocked: slug(blocked) })
            .collect(),
        text: graph::text(&plan),
        mermaid: graph::mermaid(&plan),
    })
}
