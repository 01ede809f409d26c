//! Shows hints and next steps as tool calls. An action that no tool has stays a shell command.

use std::cell::Cell;

use serde_json::{Value, json};

use super::{TOOLS, Tool};
use crate::commands::next::Next;
use crate::error::{Code, Error};
use crate::hint::{Action, Argument, Command, Flag, Hint};
use crate::model::TicketKind;

/// The tool that does what a command does, and the `status` argument that it needs for that.
fn tool_for(command: Command) -> Option<(&'static Tool, Option<&'static str>)> {
    let (command, status) = match command {
        Command::TicketDrop => (Command::TicketEdit, Some("dropped")),
        Command::TicketRestore => (Command::TicketEdit, Some("pending")),
        Command::TicketAbandon => (Command::TicketEdit, Some("abandoned")),
        Command::TicketReopen => (Command::TicketEdit, Some("in_progress")),
        Command::PhaseDrop => (Command::PhaseEdit, Some("dropped")),
        Command::PhaseRestore => (Command::PhaseEdit, Some("active")),
        Command::TaskDone => (Command::TaskEdit, Some("done")),
        Command::TaskDrop => (Command::TaskEdit, Some("dropped")),
        Command::TaskReopen => (Command::TaskEdit, Some("pending")),
        other => (other, None),
    };
    Some((TOOLS.iter().find(|tool| tool.command == command)?, status))
}

/// The name that a flag has as a tool's argument.
fn argument_name(flag: Flag) -> String {
    if flag == Flag::After { "depends_on".into() } else { flag.to_string().replace('-', "_") }
}

/// `stack ticket drop 2` as `update_ticket {ticket: 2, status: dropped}`.
fn tool_call(command: Command, arguments: &[Argument]) -> Option<String> {
    let by_plan = Argument::Flag(Flag::ByPlan, None);
    let ((tool, status), arguments) = match arguments.split_first() {
        Some((first, rest)) if *first == by_plan => {
            ((TOOLS.iter().rfind(|it| it.command == command)?, None), rest)
        }
        _ => (tool_for(command)?, arguments),
    };
    let known = tool.arguments();
    let (mut in_order, mut given) = (known.iter(), Vec::new());
    for argument in arguments {
        given.push(match argument {
            Argument::Positional(value) => format!("{}: {value}", in_order.next()?.0),
            Argument::Flag(flag, value) => {
                let (name, kind) = known.iter().find(|(name, _)| *name == argument_name(*flag))?;
                match &**kind {
                    "boolean" => format!("{name}: true"),
                    "array" => format!("{name}: [{}]", value.as_ref()?),
                    _ => format!("{name}: {}", value.as_ref()?),
                }
            }
        });
    }
    given.extend(status.map(|status| format!("status: {status}")));
    let name = tool.name;
    Some(if given.is_empty() { name.into() } else { format!("{name} {{{}}}", given.join(", ")) })
}

fn render_action(action: &Action) -> String {
    let for_tools = match (action.command, &action.arguments[..]) {
        (Some(command), arguments) => tool_call(command, arguments),
        (None, [Argument::Flag(Flag::Help, _)]) => Some("tools/list".into()),
        (None, [Argument::Flag(flag, _), ..]) => {
            let mut names = TOOLS.iter().flat_map(Tool::arguments).map(|(name, _)| name);
            names.find(|name| *name == argument_name(*flag))
        }
        (None, _) => None,
    };
    for_tools.unwrap_or_else(|| action.to_string())
}

pub(super) fn render(hint: &Hint) -> String {
    hint.render(render_action)
}

/// Rewrites an error so that it does not tell an agent to run a person's command, or to force.
pub(super) fn for_agent(error: Error) -> Error {
    let forces = Cell::new(false);
    let rendered = error.typed_hint().render(|action| {
        let is_forcing = |it: &_| matches!(it, Argument::Flag(Flag::Force | Flag::NoVerify, _));
        forces.set(forces.get() || action.arguments.iter().any(is_forcing));
        render_action(action)
    });
    let hint = match error.code {
        Code::AmbiguousPlan => "pass its slug as `plan`".into(),
        Code::OutOfScope => "name the files to take in `paths`, or widen `write_scope` with \
                             `update_ticket`; in an accepted plan, ask the user to widen it"
            .into(),
        // The commands in these are for the user, so they stay shell commands.
        Code::ApprovalRequired | Code::NotAccepted => {
            format!("ask the user, and do not do this yourself: {}", error.hint)
        }
        _ if forces.get() => format!("{rendered}. Only the user may skip or force this"),
        _ => rendered,
    };
    error.with_hint(hint)
}

/// The ready steps: the agent's, each with its tool, and then those of `human` tickets.
pub(super) fn steps(next: &Next) -> (Vec<Value>, Vec<Value>) {
    let (mut ready, mut for_user) = (Vec::new(), Vec::new());
    for step in &next.ready {
        let (mut fields, command) = (json!(step), step.command.command);
        fields["action"].take();
        fields["summary"] = render(&step.summary).into();
        let is_work = step.phase.is_some() || command == Some(Command::Start);
        if is_work && step.kind == Some(TicketKind::Human) {
            for_user.push(fields);
            continue;
        }
        if let Some((tool, _)) = command.and_then(tool_for) {
            fields["command"].take();
            fields["tool"] = tool.name.into();
        }
        ready.push(fields);
    }
    (ready, for_user)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hint::Arguments;
    use crate::hint::Command::*;

    #[test]
    fn an_action_is_a_tool_call_if_a_tool_has_all_of_it() {
        for (action, expected) in [
            (CommitPhase.into(), "commit_phase"),
            (PhaseAdd.arg(2).arg("NAME"), "add_phase {ticket: 2, name: NAME}"),
            (TaskReopen.arg("1/1/2"), "update_task {task: 1/1/2, status: pending}"),
            (
                TicketEdit.arg(3).option(Flag::After, ""),
                "update_ticket {ticket: 3, depends_on: []}",
            ),
            (PlanEdit.option(Flag::Base, "BRANCH"), "update_plan {base: BRANCH}"),
            (Verify.flag(Flag::InPlace), "verify_ticket {in_place: true}"),
            (Flag::AllowMarkers.into(), "allow_markers"),
            (TaskApprove.arg("1/1/1"), "stack task approve 1/1/1"),
            (Start.arg(2).flag(Flag::Force), "stack start 2 --force"),
            (Flag::NoVerify.into(), "--no-verify"),
        ] {
            assert_eq!(render_action(&action), expected);
        }
    }

    #[test]
    fn an_agent_is_told_what_only_the_user_may_do() {
        let shown = |code, hint: Hint| for_agent(Error::new(code, "", hint)).hint;
        assert!(shown(Code::Blocked, Start.flag(Flag::Force).into()).contains("Only the user"));
        assert!(shown(Code::HookVeto, Flag::NoVerify.into()).contains("Only the user"));
        assert!(shown(Code::NotAccepted, Undo.into()).ends_with("yourself: `stack undo`"));
        assert_eq!(
            shown(Code::NotFound, "no ticket `stack sync`".into()),
            "no ticket `stack sync`"
        );
    }
}
