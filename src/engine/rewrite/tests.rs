use std::process::Command;

use super::*;
use crate::engine::script::{Job, Pick};
use crate::engine::survey::link_phase;
use crate::model::{Link, Plan, Time, TrackedBranch};

#[test]
fn a_job_creates_a_branch_for_its_picks_and_another_deletes_it() -> Result<()> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let set_up = "git init -qb main && git config user.name A && git config user.email a@b.test &&
        for f in a b c; do echo $f >$f && git add $f && git commit -qm $f --no-gpg-sign; done";
    let git = Command::new("sh").args(["-c", set_up]).current_dir(&folder).status();
    assert!(git.is_ok_and(|status| status.success()));
    let ws = Workspace::open(&folder)?;
    let commit = |name| ws.repo.commit(ws.repo.resolve(name)?.expect("it was just made"));
    let (base, picked, branch) = (commit("main~2")?.id, commit("main")?, "topic".parse()?);

    let mut edit = Edit::create(&ws, Plan::new("p".parse()?, "p".into(), Time::now()))?;
    let ticket = edit.plan().add_ticket("Topic", None, Time::now())?;
    let phase = edit.plan().add_phase(ticket, "C")?;
    link_phase(edit.plan().phase_mut(phase), &picked, Link::Own);
    edit.plan().tickets[ticket].tracked = Some(TrackedBranch { branch, base, tip: base });
    edit.stack.refresh(&ws.repo, &[])?;
    let revisions = [(ticket, Revision { old_tip: None, picks: vec![Pick::of(&picked)] })].into();
    rewrite(&ws, edit, RewriteOptions { revisions, ..RewriteOptions::default() })?;

    let tip = commit("topic")?;
    assert_eq!((tip.parent(), tip.subject()), (Some(base), "c".into()));
    assert_eq!(ws.current_plan()?.phase(phase).linked(Link::Own), Some(tip.id));

    let jobs = vec![Job::delete(ws.current_plan()?.tickets[ticket].id, "topic".parse()?, tip.id)];
    rewrite(&ws, Edit::begin(&ws)?, RewriteOptions { jobs, ..RewriteOptions::default() })?;
    assert_eq!(ws.repo.resolve("topic")?, None);
    Ok(())
}
