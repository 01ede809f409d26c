//! A draft, in words.

use console::style;

use crate::cli::reply::NextStep;
use crate::cli::style::{clipped, safe, safe_block, table};
use crate::error::{Code, Error};
use crate::model::Verdict;
use crate::model::text::count;
use crate::plans::drafts::{DraftStop, DraftView, Role, State};
use crate::plans::import::Imported;

fn resume(draft: &DraftView) -> String {
    format!("stack plan draft --slug {}", draft.slug)
}

fn rounds(draft: &DraftView) -> String {
    count(draft.reviews.iterations.len(), "round")
}

fn history(draft: &DraftView) -> String {
    format!("Drafts and reviews are in {}", safe(&draft.folder))
}

pub(super) fn agreed(draft: &DraftView, imported: &Imported) -> Vec<String> {
    let stack = &imported.stack;
    let mut lines = vec![format!(
        "Agreed in {}, and imported as plan {} with {}",
        rounds(draft),
        stack.plan.slug,
        count(stack.tickets.len(), "ticket")
    )];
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
    lines.extend(table(&rows.collect::<Vec<_>>()));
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
            let told = against.flat_map(|(role, _, feedback)| {
                let heading = style(format!("The {role}:")).bold().to_string();
                [heading].into_iter().chain(indented(feedback.as_deref().unwrap_or_default()))
            });
            told.collect()
        }
    };
    lines.extend(draft.draft_file.is_some().then(|| history(draft)));
    lines
}

pub(super) fn failure(draft: &DraftView) -> Option<Error> {
    let (resume, file) = (resume(draft), draft.draft_file.as_deref().unwrap_or_default());
    let steer = format!(
        "say what to change with `{resume} --feedback TEXT`, give your own text with `--from FILE`, or end it with `--cancel`"
    );
    Some(match draft.stop.as_ref()? {
        DraftStop::Questions { questions } => Error::new(
            Code::DraftStopped,
            format!("the drafter has {}", count(questions.len(), "question")),
            format!("answer with `{resume} --feedback TEXT`"),
        ),
        DraftStop::Findings { .. } => {
            Error::new(Code::DraftStopped, format!("{file} does not pass the check"), steer)
        }
        DraftStop::Rejected => {
            Error::new(Code::DraftStopped, format!("{file} was rejected"), steer)
        }
        DraftStop::NoAgreement => Error::new(
            Code::DraftFailed,
            format!("the reviewers did not agree in {}", rounds(draft)),
            format!("allow more with `--max-iterations N`, {steer}"),
        ),
        DraftStop::AgentFailed { role, failure, .. } => Error::new(
            Code::DraftFailed,
            format!("the {role} {failure}"),
            format!("`{resume}` asks it again; add `--{role} CMD` to ask another"),
        ),
    })
}

pub(super) fn next(draft: &DraftView) -> NextStep {
    match (&draft.stop, draft.state) {
        _ if draft.running => NextStep::None,
        (_, State::Complete | State::Cancelled) => NextStep::None,
        (None | Some(DraftStop::AgentFailed { .. }), _) => NextStep::Command(resume(draft)),
        (Some(_), _) => NextStep::Command(format!("{} --feedback TEXT", resume(draft))),
    }
}
