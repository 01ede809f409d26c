//! `stack plan draft`.

mod screen;

use std::path::PathBuf;

use crate::agents::draft::{
    BriefChoice, DraftOptions, DraftOutcome, DraftSelector, cancel_draft, draft, find_draft,
};
use crate::cli::style::safe;
use crate::cli::{Context, NextStep, Reply, prompt, terminal};
use crate::error::Result;
use crate::hint::{Arguments, Command, Flag};
use crate::plans::drafts::{Agents, DraftStop, draft_view};
use crate::plans::file::PlanFile;

/// The options that start or change a draft. They conflict with `--status` and `--cancel`.
const DRAFTING: [&str; 7] =
    ["base", "brief", "brief_state", "no_brief", "max_iterations", "feedback", "from"];

#[derive(clap::Args)]
pub(in crate::cli) struct AgentArgs {
    /// claude, codex, gemini or a shell command, for all three roles
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The command that writes the plan [default: stack.drafter, else stack.agent]
    #[arg(long, value_name = "CMD")]
    drafter: Option<String>,
    /// The command that reviews its design [default: stack.architect, else stack.agent]
    #[arg(long, value_name = "CMD")]
    architect: Option<String>,
    /// The command that looks for its gaps [default: stack.critic, else stack.agent]
    #[arg(long, value_name = "CMD")]
    critic: Option<String>,
}

impl AgentArgs {
    pub fn into_options(self) -> Agents {
        let [drafter, architect, critic] =
            [self.drafter, self.architect, self.critic].map(|it| it.or(self.agent.clone()));
        Agents { drafter, architect, critic }
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// What is to be planned; leave it out to resume a draft
    task: Option<String>,
    /// The name of the draft, and of its plan
    #[arg(long)]
    slug: Option<String>,
    #[command(flatten)]
    agents: AgentArgs,
    /// What the plan starts from, instead of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A spec that the plan must follow [default: discovered]
    #[arg(long, value_name = "SPEC")]
    brief: Option<PathBuf>,
    /// The brief's JSON state, with its constraints and open questions
    #[arg(long, value_name = "STATE")]
    brief_state: Option<PathBuf>,
    /// Look for no brief
    #[arg(long, conflicts_with_all = ["brief", "brief_state"])]
    no_brief: bool,
    /// How many rounds of review there may be [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// Answer the drafter's questions, or say what to change, and continue
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    feedback: Option<String>,
    /// Continue from your own text of the plan; - is standard input
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Show the draft's state and verdicts
    #[arg(long, conflicts_with = "cancel", conflicts_with_all = DRAFTING)]
    status: bool,
    /// End the draft; its history is kept
    #[arg(long, conflicts_with_all = DRAFTING)]
    cancel: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let slug = self.slug.as_deref().or(cx.globals.plan.as_deref());
        let (ws, wanted) = (cx.workspace()?, DraftSelector { task: self.task.as_deref(), slug });
        if self.status {
            let draft = draft_view(ws, &find_draft(ws, wanted, false)?);
            let (lines, next) = (screen::status(&draft), screen::next(&draft));
            return Ok(Reply::answer(lines, DraftOutcome { draft, imported: None }).then(next));
        }
        cx.refuse_dry_run()?;
        if self.cancel {
            let draft = cancel_draft(ws, wanted)?;
            let lines = screen::cancelled(&draft);
            let drafting = DraftOutcome { draft, imported: None };
            return Ok(Reply::change(lines, drafting).then(NextStep::None));
        }
        let text = self.from.as_deref().map(PlanFile::read).transpose()?.map(PlanFile::into_text);
        let options = DraftOptions {
            wanted,
            agents: &self.agents.into_options(),
            base: self.base.as_deref(),
            brief: match (self.brief.as_deref(), self.brief_state.as_deref()) {
                _ if self.no_brief => BriefChoice::Without,
                (None, None) => BriefChoice::Discover,
                (spec, state) => BriefChoice::Given { spec, state },
            },
            max_iterations: self.max_iterations,
            feedback: self.feedback.as_deref(),
            text: text.as_deref(),
        };
        let mut drafting = draft(ws, &options)?;
        while let Some(answers) = answers(cx, &drafting)? {
            let wanted = DraftSelector { task: None, slug: Some(&drafting.draft.slug) };
            let options = DraftOptions { wanted, feedback: Some(&answers), text: None, ..options };
            drafting = draft(ws, &options)?;
        }
        reply(cx, drafting)
    }
}

/// What a person at the terminal answers to the drafter's questions, if anything.
fn answers(cx: &Context, drafting: &DraftOutcome) -> Result<Option<String>> {
    let (Some(DraftStop::Questions { questions }), true) =
        (&drafting.draft.stop, cx.is_interactive())
    else {
        return Ok(None);
    };
    let mut answers = String::new();
    for question in questions {
        answers
            .extend(prompt::line(&safe(question))?.map(|text| format!("{question}\n{text}\n\n")));
    }
    Ok(Some(answers).filter(|answers| !answers.is_empty()))
}

fn reply(cx: &Context, drafting: DraftOutcome) -> Result<Reply> {
    let draft = &drafting.draft;
    let Some(imported) = &drafting.imported else {
        let (lines, failure) = (screen::reasons(draft), screen::failure(draft));
        return Ok(Reply::answer(lines, drafting).failing(failure));
    };
    let (lines, slug) = (screen::agreed(draft, imported), &imported.stack.plan.slug);
    // `--yes` must not accept the plan: it was given before anyone could see the commands.
    if cx.is_interactive() && !cx.globals.yes {
        terminal::print(&(lines.join("\n") + "\n"));
        return super::accept::accept_and_run(cx, slug);
    }
    let next = NextStep::Command(Command::PlanAccept.option(Flag::Plan, slug));
    Ok(Reply::change(lines, drafting).then(next))
}
