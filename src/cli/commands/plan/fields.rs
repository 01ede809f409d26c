//! The options that set a plan's own fields, and `stack plan edit`.

use super::update;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::model::PlanType;
use crate::plans::fields::PlanFields;

// The names and the base of a plan's branches.
#[derive(clap::Args)]
pub(super) struct Naming {
    /// The plan's name on the command line and in its branches
    #[arg(long)]
    pub slug: Option<String>,
    /// Name branches after this, instead of the prefix and the plan's slug; "" clears it
    #[arg(long)]
    branch: Option<String>,
    /// The base of the first ticket, instead of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Naming {
    pub fn into_options(self) -> PlanFields {
        let Self { slug, branch, base } = self;
        PlanFields { slug, branch, base, ..PlanFields::default() }
    }
}

#[derive(clap::Args)]
pub(super) struct Fields {
    #[command(flatten)]
    naming: Naming,
    /// A title for exports
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// The document that the plan comes from, such as a PRD
    #[arg(long)]
    source: Option<String>,
    /// bug, feature, refactor or infra
    #[arg(long = "type", value_name = "TYPE", value_parser = plan_type)]
    plan_type: Option<MaybeType>,
    /// A closed decision that every ticket must follow (repeatable; replaces the list)
    #[arg(long = "decision", value_name = "TEXT", allow_hyphen_values = true)]
    decisions: Option<Vec<String>>,
    /// Markdown that belongs to no ticket
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    notes: Option<String>,
}

/// A type, or `""` for none.
#[derive(Clone, Copy)]
struct MaybeType(Option<PlanType>);

fn plan_type(text: &str) -> Result<MaybeType, String> {
    let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
    parsed.map(MaybeType).map_err(|_| {
        format!("use one of: {}", <PlanType as strum::VariantNames>::VARIANTS.join(", "))
    })
}

impl Fields {
    pub fn into_options(self, intent: Option<String>) -> PlanFields {
        PlanFields {
            intent,
            title: self.title,
            source: self.source,
            plan_type: self.plan_type.map(|given| given.0),
            closed_decisions: self.decisions,
            notes: self.notes,
            ..self.naming.into_options()
        }
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Edit {
    /// What the whole change is for
    #[arg(long, allow_hyphen_values = true)]
    intent: Option<String>,
    #[command(flatten)]
    fields: Fields,
    /// Edit the whole plan as markdown
    #[arg(long, conflicts_with_all = ["intent", "slug", "branch", "base", "title", "source", "plan_type", "decisions", "notes"])]
    editor: bool,
}

impl Edit {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        if self.editor {
            let outcome =
                commands::plan::edit_in_editor(cx.workspace()?, &|it| update::confirm(cx, it))?;
            return Ok(update::reply(cx, outcome));
        }
        commands::plan::edit(cx.workspace()?, &self.fields.into_options(self.intent))
            .map(Reply::edited)
    }
}
