//! The text that `stack plan draft` shows.

use console::style;

use crate::cli::reply::NextStep;
use crate::cli::style::{clipped, safe, safe_block, table};
use crate::error::{Code, Error};
use crate::hint::{Action, Arguments, Command, Flag, hint};
use crate::model::Verdict;
use crate::model::text::count;
use crate::plans::drafts::{DraftStop, DraftView, Role, State};
use crate::plans::import::Imported;

fn resume(draft: &DraftView) -> Action {
    Command::PlanDraft.option(Flag::Slug, &draft.slug)
}

fn rounds(draft: &DraftView) -> String {
    count(draft.reviews.iterations.len(), "round")
}

fn history(draft: &DraftView) -> String {
    format!("Drafts and reviews are in {}", safe(&draft.folder))
}

pub(super) fn agreed(draft: &DraftView, imported: &Imported) -> Vec<String> {
    let stack = &imported.stack;
    let (rounds, slug) = (rounds(draft), &stack.plan.slug);
    let tickets = count(stack.tickets.len(), "ticket");
    let mut lines = vec![format!("Agreed in {rounds}, and imported as plan {slug} with {tickets}")];
    let names = stack.tickets.iter().map(|ticket| safe(&ticket.name));
    lines.extend(names.zip(1..).map(|(name, position)| format!("  {position} {name}")));
    lines.push(history(draft));
    lines
}

pub(super) fn cancelled(draft: &DraftView) -> Vec<String> {
    let mut lines = vec![format!("Cancelled draft {}", draft.slug), history(draft)];
    if draft.running {
        lines.push("The process that is working on it will stop when its agent answers".into());
    }
    lines
}

pub(super) fn status(draft: &DraftView) -> Vec<String> {
    let remark = match failure(draft) {
        Some(failure) => format!(" ({})", safe(&failure.message)),
        None if matches!(draft.state, State::Complete | State::Cancelled) => String::new(),
        None if draft.running => " (running)".into(),
        None => " (interrupted)".into(),
    };
    let brief =
        draft.reviews.source_brief_spec.as_ref().or(draft.reviews.source_brief_state.as_ref());
    let mut lines = vec![
        format!("{} · {}", style(&draft.slug).bold(), clipped(&draft.reviews.task, 80)),
        format!("state: {}{remark}", draft.state),
        format!("brief: {}", brief.map_or("none".into(), |path| safe(path))),
    ];
    let word = |verdict: Option<Verdict>| verdict.map_or("-".into(), |word| word.to_string());
    let rows = draft.reviews.iterations.iter().map(|round| {
        vec![
            format!("round {}/{}", round.iteration, draft.max_iterations),
            format!("architect: {}", word(round.architect_verdict)),
            format!("critic: {}", word(round.critic_verdict)),
            round.draft_file.clone(),
        ]
    });
    lines.extend(table(rows));
    lines.extend(reasons(draft));
    lines
}

/// What a person needs to read about a draft that has stopped.
pub(super) fn reasons(draft: &DraftView) -> Vec<String> {
    let listed = |items: &[String]| items.iter().map(|item| format!("- {}", safe(item))).collect();
    let indented =
        |text: &str| safe_block(text).lines().map(|line| format!("  {line}")).collect::<Vec<_>>();
    let mut lines: Vec<String> = match &draft.stop {
        None => Vec::new(),
        Some(
            DraftStop::Questions { questions: items } | DraftStop::Findings { findings: items },
        ) => listed(items),
        Some(DraftStop::AgentFailed { output, .. }) => indented(output),
        Some(DraftStop::Rejected | DraftStop::NoAgreement) => {
            let reviews = draft.reviews.iterations.last().into_iter().flat_map(|last| {
                [
                    (Role::Architect, last.architect_verdict, &last.architect_feedback),
                    (Role::Critic, last.critic_verdict, &last.critic_feedback),
                ]
            });
            let against = reviews.filter(|(_, verdict, _)| *verdict != Some(Verdict::Approve));
            against
                .flat_map(|(role, _, feedback)| {
                    let heading = style(format!("The {role}:")).bold().to_string();
                    [heading].into_iter().chain(indented(feedback.as_deref().unwrap_or_default()))
                })
                .collect()
        }
    };
    lines.extend(draft.draft_file.is_some().then(|| history(draft)));
    lines
}

pub(super) fn failure(draft: &DraftView) -> Option<Error> {
    let file = draft.draft_file.as_deref().unwrap_or_default();
    let feedback = resume(draft).option(Flag::Feedback, "TEXT");
    let choices = hint!(
        "say what to change with {}, give your own text with {}, or end it with {}",
        feedback.clone(),
        Flag::From.value("FILE"),
        Flag::Cancel
    );
    let stopped = |message, hint| Error::new(Code::DraftStopped, message, hint);
    Some(match draft.stop.as_ref()? {
        DraftStop::Questions { questions } => stopped(
            format!("the drafter has {}", count(questions.len(), "question")),
            hint!("answer with {}", feedback),
        ),
        DraftStop::Findings { .. } => stopped(format!("{file} does not pass the check"), choices),
        DraftStop::Rejected => stopped(format!("{file} was rejected"), choices),
        DraftStop::NoAgreement => Error::new(
            Code::DraftFailed,
            format!("the reviewers did not agree in {}", rounds(draft)),
            hint!("allow more with {}, {}", Flag::MaxIterations.value("N"), choices),
        ),
        DraftStop::AgentFailed { role, failure, .. } => Error::new(
            Code::DraftFailed,
            format!("the {role} {failure}"),
            hint!(
                "{} asks it again; add {} to ask another",
                resume(draft),
                role.flag().value("CMD")
            ),
        ),
    })
}

pub(super) fn next(draft: &DraftView) -> NextStep {
    match (&draft.stop, draft.state) {
        _ if draft.running => NextStep::None,
        (_, State::Complete | State::Cancelled) => NextStep::None,
        (None | Some(DraftStop::AgentFailed { .. }), _) => NextStep::Command(resume(draft)),
        (Some(_), _) => NextStep::Command(resume(draft).option(Flag::Feedback, "TEXT")),
    }
}
