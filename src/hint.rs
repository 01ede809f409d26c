//! What to do next, as text with typed actions in it. The CLI shows an action as a command line,
//! and MCP as a tool call.
//!
//! ```text
//! hint!("{} takes ticket {n} out of the stack", Command::TicketAbandon.arg(n))
//! hint!("run {}", Command::PlanEdit.option(Flag::Base, "BRANCH"))
//! hint!("{}; {} skips the check", error.typed_hint(), Flag::NoVerify)
//! ```
//!
//! Each `{}` takes an action, another hint or a string. A `{name}` is always plain text.

use std::cell::RefCell;
use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

/// Builds a [`Hint`] as `format!` builds a string.
macro_rules! hint {
    ($text:literal $(, $part:expr)* $(,)?) => {{
        let builder = $crate::hint::Builder::default();
        let _ = std::fmt::write(&mut &builder, format_args!($text $(, builder.slot($part))*));
        builder.finish()
    }};
}
pub(crate) use hint;

/// A command that a hint can name. `PlanNew` is `stack plan new`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
#[rustfmt::skip]
pub(crate) enum Command {
    Abort, Absorb, Address, Adopt, Amend, Answer, Commit, CommitPhase, Continue, Create, Diff, Doctor, Feedback,
    FeedbackReply, Fold,
    ForgePublish, Get, History, HooksFire, HooksInstall, HooksList, HooksRetry, HooksTrust, Land, Log,
    Logs,
    Mcp, Next, PhaseAdd, PhaseDelete, PhaseDrop, PhaseEdit, PhaseMove, PhaseRestore, PhaseSquash,
    PlanAccept, PlanCheck, PlanComplete, PlanDraft, PlanEdit, PlanExport, PlanImport, PlanIntake,
    PlanList, PlanNew, PlanPublish, PlanPull, PlanPush, PlanRender, PlanReopen, PlanShow, PlanUse,
    PlanWriteback,
    Redo, Restack, Reviewed, Reword, Run, SkillsInstall, SkillsList, SkillsShow, Split, Start,
    Status, Submit, Switch, Sync, TaskAdd, TaskApprove, TaskDone, TaskDrop, TaskEdit, TaskReopen,
    TicketAbandon, TicketAdd, TicketApprove, TicketDelete, TicketDrop, TicketEdit, TicketMove,
    TicketReopen, TicketRestore, TicketUnfreeze, Undo, Verify,
}

/// A flag that a hint can name. `NoVerify` is `--no-verify`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
#[rustfmt::skip]
pub(crate) enum Flag {
    Accept, Admin, Adopt, After, Agent, All, AllowMarkers, Architect, Assign, At, Auto, Base, Branch, Brief, BriefState,
    Budget, ByPlan, Cancel, CloseReview, Critic, Discard, Draft, Drafter, DryRun, Epic, Explain, Feedback, Fix,
    Force, ForgetResolutions, Format, From, Help, InPlace, Json, MaxIterations, Merge, Merged, Message, Method, NoVerify, On,
    Ours, Plan, Push, Scope, SinceSubmit, SkipDone, Submit, Slug, Spec, Status, Strict, Theirs, Update, Worker, Worktree, Yes,
}

/// One argument of an action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Positional(String),
    Flag(Flag, Option<String>),
}

/// A command to run or, with no command, arguments to add to the one that was just run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Action {
    pub command: Option<Command>,
    pub arguments: Vec<Argument>,
}

/// Adds arguments to a command, a flag or an action.
pub(crate) trait Arguments: Into<Action> {
    fn with(self, argument: Argument) -> Action {
        let mut action = self.into();
        action.arguments.push(argument);
        action
    }

    fn arg(self, value: impl Display) -> Action {
        self.with(Argument::Positional(value.to_string()))
    }

    fn flag(self, flag: Flag) -> Action {
        self.with(Argument::Flag(flag, None))
    }

    fn flag_if(self, is_set: bool, flag: Flag) -> Action {
        if is_set { self.flag(flag) } else { self.into() }
    }

    fn option(self, flag: Flag, value: impl Display) -> Action {
        self.with(Argument::Flag(flag, Some(value.to_string())))
    }
}

impl Arguments for Action {}
impl Arguments for Command {}

impl Flag {
    /// This flag and its value, with no command: `--plan SLUG`.
    pub fn value(self, value: impl Display) -> Action {
        Action { command: None, arguments: Vec::new() }.option(self, value)
    }
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self { command: Some(command), arguments: Vec::new() }
    }
}

impl From<Flag> for Action {
    fn from(flag: Flag) -> Self {
        Self { command: None, arguments: vec![Argument::Flag(flag, None)] }
    }
}

impl Action {
    /// The line to type in a shell, where `stack` is installed as `program`.
    pub fn command_line(&self, program: &str) -> String {
        let command = self.command.map(|command| match (command, <&str>::from(command)) {
            (Command::CommitPhase, name) => format!("{program} {name}"),
            (_, name) => format!("{program} {}", name.replace('-', " ")),
        });
        let arguments = self.arguments.iter().map(|argument| match argument {
            Argument::Positional(value) => shell_words::quote(value).into_owned(),
            Argument::Flag(flag, None) => format!("--{flag}"),
            Argument::Flag(flag, Some(value)) => {
                // As a word of its own, such a value would be read as a flag.
                let separator = if value.starts_with('-') { '=' } else { ' ' };
                format!("--{flag}{separator}{}", shell_words::quote(value))
            }
        });
        command.into_iter().chain(arguments).collect::<Vec<_>>().join(" ")
    }
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.command_line("stack"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Action(Action),
}

/// A sentence that may name actions. It displays and serialises with `stack` command lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hint(Vec<Part>);

impl Hint {
    /// The sentence, with each action put into words by `words` and set in backticks.
    pub fn render(&self, words: impl Fn(&Action) -> String) -> String {
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Action(action) => format!("`{}`", words(action)),
        });
        parts.collect()
    }

    /// Adds `--plan` to each command that would otherwise work on the current plan.
    pub fn for_plan(mut self, slug: &str) -> Self {
        use Command::*;
        for part in &mut self.0 {
            let Part::Action(Action { command: Some(command), arguments }) = part else { continue };
            let has_no_plan = matches!(
                command,
                Abort
                    | Continue
                    | Doctor
                    | History
                    | HooksInstall
                    | HooksList
                    | HooksRetry
                    | HooksTrust
                    | Mcp
                    | PlanDraft
                    | PlanIntake
                    | PlanList
                    | PlanNew
                    | PlanUse
                    | Redo
                    | SkillsInstall
                    | SkillsList
                    | SkillsShow
                    | Undo
            );
            if !has_no_plan
                && !arguments.iter().any(|it| matches!(it, Argument::Flag(Flag::Plan, _)))
            {
                arguments.push(Argument::Flag(Flag::Plan, Some(slug.into())));
            }
        }
        self
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Action::to_string))
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<T: Into<Action>> From<T> for Hint {
    fn from(action: T) -> Self {
        Self(vec![Part::Action(action.into())])
    }
}

impl From<String> for Hint {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Hint {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

/// Collects the parts of a `hint!` in the order in which they are formatted.
#[derive(Default)]
pub(crate) struct Builder(RefCell<Vec<Part>>);

/// A `{}` of `hint!`. Formatting it appends its typed parts to the builder and writes no text.
pub(crate) struct Slot<'a>(&'a Builder, Hint);

impl Builder {
    pub fn slot(&self, part: impl Into<Hint>) -> Slot<'_> {
        Slot(self, part.into())
    }

    pub fn finish(&self) -> Hint {
        Hint(self.0.take())
    }
}

impl fmt::Write for &Builder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().push(Part::Text(text.into()));
        Ok(())
    }
}

impl Display for Slot<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.borrow_mut().extend(self.1.0.iter().cloned());
        Ok(())
    }
}
