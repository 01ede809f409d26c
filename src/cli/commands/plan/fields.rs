//! The options that set a plan's own fields, and `stack plan edit`.

use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::model::PlanType;
use crate::plans::fields::PlanFields;

/// Where a plan's branches go.
#[derive(clap::Args)]
pub(super) struct Naming {
    /// The plan's name on the command line and in its branches
    #[arg(long)]
    slug: Option<String>,
    /// Name branches after this, in place of the prefix and the plan's slug; "" clears it
    #[arg(long)]
    branch: Option<String>,
    /// What the first ticket stacks on, in place of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Naming {
    pub fn to_ops(&self) -> PlanFields {
        PlanFields {
            slug: self.slug.clone(),
            branch: self.branch.clone(),
            base: self.base.clone(),
            ..PlanFields::default()
        }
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
    /// A closed decision that binds every ticket (repeatable; replaces the list)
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
    pub fn to_ops(&self, intent: Option<&String>) -> PlanFields {
        PlanFields {
            intent: intent.cloned(),
            title: self.title.clone(),
            source: self.source.clone(),
            plan_type: self.plan_type.map(|given| given.0),
            closed_decisions: self.decisions.clone(),
            notes: self.notes.clone(),
            ..self.naming.to_ops()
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
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        match self.editor {
            true => Ok(super::import::reply(commands::plan::edit_in_editor(cx.workspace()?)?, cx)),
            false => Ok(Reply::edited(commands::plan::edit(
                cx.workspace()?,
                &self.fields.to_ops(self.intent.as_ref()),
            )?)),
        }
    }
}
