//! Decides which commits each ticket has after a change of shape.

use std::collections::{HashMap, HashSet};

use super::{Shape, committed_phases};
use crate::engine::script::Pick;
use crate::error::{Code, Error, Result};
use crate::formats::scope::{Scope, literal_glob};
use crate::git::Repo;
use crate::hint::{Arguments, Command, hint};
use crate::model::{Link, PhaseId, Plan, add_missing};

/// A pick, by its old branch and its place there.
pub(super) type PickAt = (usize, usize);

impl Shape {
    pub(super) fn pick(&self, (branch, at): PickAt) -> &Pick {
        &self.branches[branch].picks[at]
    }

    fn kept(&self, branch: usize) -> impl Iterator<Item = PickAt> {
        let all = (0..self.branches[branch].picks.len()).map(move |at| (branch, at));
        all.filter(|&at| !self.deleted.contains(&self.pick(at).commit))
    }

    /// The picks of each ticket, by its index. One that has no phase goes with the one before it.
    pub(super) fn layout(&self, plan: &Plan) -> Result<Vec<Vec<PickAt>>> {
        let owned: HashSet<PhaseId> = plan.tickets.iter().flat_map(committed_phases).collect();
        let mut first_picks = vec![Vec::new(); self.branches.len()];
        let (mut groups, mut group_of) = (Vec::<Vec<PickAt>>::new(), HashMap::new());
        for (branch, first) in first_picks.iter_mut().enumerate() {
            let (start, ticket) =
                (groups.len(), plan.require_ticket(self.branches[branch].ticket)?);
            for at in self.kept(branch) {
                let phases: Vec<_> =
                    self.pick(at).phases.iter().filter(|it| owned.contains(it)).collect();
                group_of.extend(phases.iter().map(|&&phase| (phase, groups.len())));
                let amended =
                    self.amendments.get(&self.pick(at).commit).and_then(|it| group_of.get(it));
                match amended.copied().or((start..groups.len()).last()) {
                    _ if !phases.is_empty() => groups.push(vec![at]),
                    Some(group) => groups[group].push(at),
                    None => first.push(at),
                }
            }
            if let Some(group) =
                groups.get_mut(start).filter(|_| plan.tickets[ticket].live().is_none())
            {
                group.splice(..0, std::mem::take(first));
            }
        }
        let mut layout = vec![Vec::new(); plan.tickets.len()];
        for index in plan.live_tickets() {
            let (ticket, old) = (&plan.tickets[index], self.branch_of(plan.tickets[index].id));
            let phases = committed_phases(ticket);
            let mut own: Vec<usize> = Vec::new();
            add_missing(
                &mut own,
                &Vec::from_iter(phases.iter().filter_map(|it| group_of.get(it).copied())),
            );
            let first = old.into_iter().flat_map(|old| &first_picks[old]);
            layout[index] = first.chain(own.iter().flat_map(|&it| &groups[it])).copied().collect();
            // Phases may have been committed out of their order, which is no reason to move them.
            if old.is_some_and(|old| self.branches[old].phases == phases) {
                layout[index].sort_unstable();
            }
        }
        self.require_each_once(plan, &layout).map(|()| layout)
    }

    fn require_each_once(&self, plan: &Plan, layout: &[Vec<PickAt>]) -> Result<()> {
        let mut uses: HashMap<PickAt, usize> = HashMap::new();
        layout.iter().flatten().for_each(|&at| *uses.entry(at).or_default() += 1);
        let mut all = (0..self.branches.len()).flat_map(|branch| self.kept(branch));
        let Some(at) = all.find(|at| uses.get(at) != Some(&1)) else { return Ok(()) };
        let id = self.pick(at).commit;
        let phases = plan.tickets.iter().flat_map(|ticket| &ticket.phases);
        let (message, hint) = match phases.filter(|it| it.linked(Link::Own) == Some(id)).count() {
            0 | 1 => (
                format!("the commit {} would be in no ticket of the stack", id.short()),
                hint!("keep its ticket, or run {} first", Command::PhaseDelete.arg(id.short())),
            ),
            _ => (
                format!(
                    "several phases have the commit {}, so they must stay in one ticket",
                    id.short()
                ),
                hint!("move them together; {} shows them", Command::PlanShow),
            ),
        };
        Err(Error::new(Code::AlreadyCommitted, message, hint))
    }

    /// Widens a ticket's write scope to the files of the commits that it gains.
    pub(super) fn carry_scopes(
        &self,
        repo: &Repo,
        plan: &mut Plan,
        layout: &[Vec<PickAt>],
    ) -> Result<()> {
        for (index, picks) in layout.iter().enumerate() {
            for &at in picks {
                let from = plan.require_ticket(self.branches[at.0].ticket)?;
                if from == index || plan.tickets[index].write_scope.is_empty() {
                    continue;
                }
                for path in repo.paths_of(&repo.commit(self.pick(at).commit)?)? {
                    let allows =
                        |globs: &[String]| Scope::new(globs).is_ok_and(|it| it.allows(&path));
                    if !allows(&plan.tickets[index].write_scope) {
                        let known = plan.tickets[from].write_scope.chunks(1).find(|it| allows(it));
                        let glob = known.map_or_else(
                            || literal_glob(&path.to_string_lossy()),
                            |it| it[0].clone(),
                        );
                        plan.tickets[index].write_scope.push(glob);
                    }
                }
            }
        }
        Ok(())
    }
}
