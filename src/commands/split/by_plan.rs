//! `stack split --by-plan`: shares one big change out among the plan's tickets, by their write scopes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::commands::commit_phase::{default_message, mark_committed};
use crate::engine::Workspace;
use crate::engine::branch_name::new_branch;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::staging::{Take, stage_changes, trailers};
use crate::engine::survey::Stack;
use crate::engine::trunk::{Trunk, resolve_base};
use crate::error::{Code, Error, Result};
use crate::formats::scope::{Scope, literal_glob};
use crate::git::{NewCommit, RefMove, TreeId, message};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::{count, list};
use crate::model::{CommitId, On, PhaseAt, Plan, TicketStatus, TrackedBranch};

pub(crate) struct ByPlanOptions<'a> {
    /// A branch or a commit. `None` takes the work tree.
    pub from: Option<String>,
    /// `GLOB=TICKET`, which comes before the scopes. The first that matches counts.
    pub assign: Vec<String>,
    pub ask: Option<Ask<'a>>,
}

/// Asks which of its tickets a file goes to, and returns an index into them.
type Ask<'a> = &'a dyn Fn(&Unassigned) -> Result<usize>;

/// A file that no write scope has, or several have.
pub(crate) struct Unassigned {
    pub path: PathBuf,
    /// Those that have it, or all if none has.
    pub tickets: Vec<TicketSummary>,
    pub is_unclaimed: bool,
}

#[derive(Debug, serde::Serialize)]
pub(crate) struct SplitTicket {
    #[serde(flatten)]
    pub ticket: TicketSummary,
    /// `None` in a dry run.
    pub commit: Option<CommitId>,
    pub files: Vec<String>,
}

pub(crate) fn by_plan(ws: &Workspace, options: &ByPlanOptions) -> Result<Vec<SplitTicket>> {
    let (repo, mut seen) = (&ws.repo, ws.stack()?);
    ws.require_no_conflict_here()?;
    seen.plan.require_open()?;
    let (tip, source) = read_source(ws, options.from.as_deref())?;
    let (mut parent, mut base) = find_base(ws, &mut seen, tip)?;
    let paths = repo.changed_paths(repo.tree_of(base)?, source)?;
    if paths.is_empty() {
        let hint = hint!(
            "make the changes first, or name their branch with {}",
            Flag::From.value("BRANCH")
        );
        return Err(Error::new(Code::NothingToCommit, "there are no changes to split", hint));
    }
    let files = assign(&seen.plan, paths, options)?;

    let mut edit = Edit::begin(ws)?;
    if edit.stack.stored != seen.stored {
        return Err(Error::new(
            Code::RefMoved,
            "the plan changed meanwhile",
            "run the command again",
        ));
    }
    (edit.stack.plan, edit.stack.trunk) = (seen.plan, seen.trunk);
    let (mut request, mut made) = (edit.request("split by the plan"), Vec::new());
    for (index, paths) in files {
        let tree = repo.with_files_of(repo.tree_of(base)?, source, &paths)?;
        let tip = commit_ticket(&mut edit, index, parent, base, tree)?;
        let ticket = &mut edit.stack.plan.tickets[index];
        let scope = Scope::new(&ticket.write_scope)?;
        let outside = paths.iter().filter(|path| !scope.allows(path));
        ticket.write_scope.extend(outside.map(|path| literal_glob(&path.to_string_lossy())));
        request.change.refs.extend(ticket.branch().map(|it| RefMove {
            branch: it.clone(),
            old: None,
            new: Some(tip),
        }));
        let files = paths.iter().map(|path| path.display().to_string()).collect();
        let ticket = TicketSummary::of(&edit.stack.plan, index);
        made.push(SplitTicket { ticket, commit: (!ws.dry_run).then_some(tip), files });
        (parent, base) = (Some(index), tip);
    }
    if let differing @ [_, ..] = &repo.changed_paths(repo.tree_of(base)?, source)?[..] {
        let message = format!(
            "the top would differ from the source in {}",
            crate::git::list_paths(differing)
        );
        let hint = hint!(
            "give a file and the folder that replaces it to one ticket, with {}",
            Flag::Assign
        );
        return Err(Error::new(Code::InvalidInput, message, hint));
    }
    edit.stack.plan.check_order()?;
    edit.commit(request).map(|_| made)
}

/// The source's commit, and its tree with any uncommitted changes.
fn read_source(ws: &Workspace, from: Option<&str>) -> Result<(CommitId, TreeId)> {
    let name = from.unwrap_or("HEAD");
    let tip = ws.repo.resolve(name)?.ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format!("`{name}` is not a branch or a commit"),
            "`git branch -a` lists them",
        )
    })?;
    match from {
        Some(_) => Ok((tip, ws.repo.tree_of(tip)?)),
        None => Ok((tip, stage_changes(ws, &ws.repo.worktree()?, tip, &Take::All)?.tree)),
    }
}

/// The highest started ticket that the source contains, or else where it left trunk.
fn find_base(
    ws: &Workspace,
    stack: &mut Stack,
    tip: CommitId,
) -> Result<(Option<usize>, CommitId)> {
    let repo = &ws.repo;
    for index in stack.plan.stack_order().into_iter().rev() {
        let own = stack.require_branch(index)?.tip;
        if repo.is_ancestor(own, tip)? {
            return Ok((Some(index), own));
        }
    }
    if stack.plan.base_branch.is_none() {
        let (branch, commit) = resolve_base(repo, stack.plan.base_ref.as_deref())?;
        stack.trunk = Trunk::read(repo, Some(&branch))?;
        (stack.plan.base_branch, stack.plan.base_sha) = (Some(branch), Some(commit));
    }
    let trunk = stack.trunk.newest(repo)?;
    let fork = trunk.map(|trunk| repo.merge_base(trunk, tip)).transpose()?.flatten();
    fork.map(|fork| (None, fork)).ok_or_else(|| {
        let hint = hint!(
            "name the branch that it is based on: {}",
            Command::PlanEdit.option(Flag::Base, "BRANCH")
        );
        Error::new(Code::InvalidInput, "the source shares no history with the plan's base", hint)
    })
}

/// The files of each ticket that gets any, by its index.
fn assign(
    plan: &Plan,
    paths: Vec<PathBuf>,
    options: &ByPlanOptions,
) -> Result<BTreeMap<usize, Vec<PathBuf>>> {
    let pending =
        (0..plan.tickets.len()).filter(|&at| plan.tickets[at].status == TicketStatus::Pending);
    let pending: Vec<usize> = pending.collect();
    if pending.is_empty() {
        let message = format!("plan {} has no ticket that is not started", plan.slug);
        let add = Command::TicketAdd.arg("NAME").option(Flag::Scope, "GLOB");
        return Err(Error::new(Code::NoTicket, message, hint!("add some with {}", add)));
    }
    let (mut rules, mut scopes) = (Vec::new(), Vec::new());
    for rule in &options.assign {
        let (glob, index) = match rule.rsplit_once('=') {
            Some((glob, ticket)) => (glob, plan.find_ticket(ticket)?),
            None => {
                return Err(Error::new(
                    Code::InvalidInput,
                    format!("`{rule}` names no ticket"),
                    "write GLOB=TICKET",
                ));
            }
        };
        if !pending.contains(&index) {
            let hint =
                format!("name one that is not started: {}", list(pending.iter().map(|at| at + 1)));
            return Err(Error::new(
                Code::AlreadyStarted,
                format!("{} cannot take files", plan.label(index)),
                hint,
            ));
        }
        rules.push((index, Scope::new(&[glob.into()])?));
    }
    // A ticket with no scope may change any file, so it claims none.
    for &index in pending.iter().filter(|&&at| !plan.tickets[at].write_scope.is_empty()) {
        scopes.push((index, Scope::new(&plan.tickets[index].write_scope)?));
    }
    let (mut files, mut unassigned) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for path in paths {
        let having = |all: &[(usize, Scope)]| -> Vec<usize> {
            all.iter().filter(|(_, scope)| scope.allows(&path)).map(|(index, _)| *index).collect()
        };
        let claims = having(&rules).first().map_or_else(|| having(&scopes), |&first| vec![first]);
        if let [only] = claims[..] {
            files.entry(only).or_default().push(path);
            continue;
        }
        let choices = if claims.is_empty() { &pending } else { &claims };
        let tickets = choices.iter().map(|&index| TicketSummary::of(plan, index)).collect();
        let file = Unassigned { path, tickets, is_unclaimed: claims.is_empty() };
        match options.ask {
            Some(ask) => files.entry(choices[ask(&file)?]).or_default().push(file.path),
            None => unassigned.push(file),
        }
    }
    if unassigned.is_empty() { Ok(files) } else { Err(refusal(&unassigned, options)) }
}

fn refusal(files: &[Unassigned], options: &ByPlanOptions) -> Error {
    let mut message =
        format!("the write scopes do not say where {} should go:", count(files.len(), "file"));
    for file in files {
        let tickets = list(file.tickets.iter().map(|ticket| &ticket.slug));
        let why = if file.is_unclaimed {
            "no ticket's scope".into()
        } else {
            format!("the scopes of {tickets}")
        };
        message += &format!("\n  {} is in {why}", list([file.path.display()]));
    }
    let mut again = Command::Split.flag(Flag::ByPlan);
    again = options.from.iter().fold(again, |again, from| again.option(Flag::From, from));
    again = options.assign.iter().fold(again, |again, rule| again.option(Flag::Assign, rule));
    let example =
        files.first().map(|it| literal_glob(&it.path.to_string_lossy())).unwrap_or_default();
    let again = again.option(Flag::Assign, format!("{example}=TICKET"));
    Error::new(
        Code::NeedsInput,
        message,
        hint!("say where each file or glob goes, as in {}", again),
    )
}

/// Starts a ticket with one commit, which all its phases share.
fn commit_ticket(
    edit: &mut Edit,
    index: usize,
    parent: Option<usize>,
    base: CommitId,
    tree: TreeId,
) -> Result<CommitId> {
    let (ws, repo, plan) = (edit.ws, &edit.ws.repo, &mut edit.stack.plan);
    plan.require_all_approved(index)?;
    if plan.tickets[index].active_phases().next().is_none() {
        plan.add_phase(index, &plan.tickets[index].name.clone())?;
    }
    if plan.parent(index) != parent {
        plan.tickets[index].on = parent.map_or(On::Trunk, |at| On::Ticket(plan.tickets[at].id));
    }
    let ticket = &plan.tickets[index];
    let phases: Vec<_> = ticket.active_phases().collect();
    let title = (phases.len() > 1).then(|| ticket.name.clone());
    let parts: Vec<_> =
        title.into_iter().chain(phases.iter().map(|(_, it)| default_message(it))).collect();
    let text = message::strip_space(parts.join("\n\n").as_bytes());
    let text = message::with_trailers(text, &trailers(repo, phases.iter().map(|(_, it)| it.id))?);
    let tip = match ws.dry_run {
        true => repo.scratch_commit(tree, &[base], &ticket.name)?,
        false => repo.write_commit(&NewCommit {
            tree,
            parent: base,
            other_parents: &[],
            replaces: None,
            message: Some(&text),
        })?,
    };
    let phases: Vec<_> =
        phases.into_iter().map(|(phase, _)| PhaseAt { ticket: index, phase }).collect();
    let branch = new_branch(ws, plan, index)?;
    edit.start(index, TrackedBranch { branch, base, tip })?;
    let commit = repo.commit(tip)?;
    phases.into_iter().for_each(|at| mark_committed(edit, at, &commit));
    Ok(tip)
}
