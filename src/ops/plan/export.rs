//! A plan, written out: `plan render`, `plan export` and `plan graph`.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use crate::error::{IoContext, Result};
use crate::formats::{self, Format, graph};
use crate::model::{Plan, Slug};
use crate::ops::Workspace;

#[derive(Debug, Serialize)]
pub(crate) struct Rendered {
    /// Where it was written, unless it was not.
    pub path: Option<String>,
    pub markdown: String,
}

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

impl Workspace {
    /// The folder for the readable files of the plan or draft with this slug.
    pub(in crate::ops) fn folder_of(&self, slug: &str) -> PathBuf {
        self.store.dir().join("plans").join(slug)
    }

    /// A plan's folder, made if need be.
    pub(super) fn plan_folder(&self, plan: &Plan) -> Result<PathBuf> {
        let folder = self.folder_of(&plan.slug);
        fs::create_dir_all(&folder).at(&folder).map(|()| folder)
    }

    pub(crate) fn render(&self, write: bool) -> Result<Rendered> {
        let plan = self.stack()?.plan;
        let markdown = formats::render(&plan, self.repo.config()?.branch_prefix());
        let path = write
            .then(|| self.plan_folder(&plan))
            .transpose()?
            .map(|folder| folder.join("plan.md"));
        if let Some(path) = &path {
            fs::write(path, &markdown).at(path)?;
            self.gather_history(&plan)?;
        }
        Ok(Rendered { path: path.map(|path| path.display().to_string()), markdown })
    }

    pub(crate) fn export(&self, format: Format) -> Result<String> {
        formats::export(&self.stack()?.plan, format)
    }

    pub(crate) fn graph(&self) -> Result<Graph> {
        let plan = self.stack()?.plan;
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
}
