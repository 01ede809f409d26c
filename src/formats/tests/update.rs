//! An edited file changes the text of an existing plan, and never its git state.

use super::*;
use crate::error::{Code, Result};
use crate::formats::update::Updated;
use crate::formats::{Format, export, update};
use crate::model::{
    Approval, CommitId, Link, PhaseCommit, PhaseStatus, TicketStatus, TrackedBranch,
};

const SOURCE: &str = "\
# Limits

Limit requests per key.

## Bucket
### Count
1. [ ] Add the counter
### Refill
1. [ ] Add the clock
2. [ ] Top up each second

## Middleware
1. [ ] Return 429
2. [ ] Switch it on [approval]

## Dashboard
1. [ ] Draw usage
";

/// [`SOURCE`], with its first ticket started and that ticket's first phase committed.
pub(super) fn under_way() -> Plan {
    let (mut plan, id) = (plan(SOURCE), CommitId::from_bytes(&[0xab; 20]));
    let ticket = &mut plan.tickets[0];
    ticket.status = TicketStatus::InProgress;
    ticket.tracked =
        Some(TrackedBranch { branch: "stack/limits-bucket".parse().unwrap(), base: id, tip: id });
    let commit = PhaseCommit { id, link: Link::Own, author_time: 0, subject: "Count".into() };
    ticket.phases[0].commit = Some(commit);
    ticket.phases[0].tasks[0].status = TaskStatus::Done;
    plan
}

fn edit(plan: &Plan, text: &str, edits: &[(&str, &str)]) -> Result<Updated> {
    let edited = edits.iter().fold(text.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replacen(from, to, 1)
    });
    update(plan, &document(&edited))
}

fn edit_export(plan: &Plan, edits: &[(&str, &str)]) -> Result<Updated> {
    edit(plan, &export(plan, Format::Stack).unwrap(), edits)
}

#[test]
fn the_original_file_undoes_no_progress_and_no_setting() {
    let mut plan = under_way();
    plan.tickets[1].skills = vec!["http".into()];
    plan.tickets[1].slug = "mw".parse().unwrap();
    plan.tickets[2].write_scope = vec!["web/".into()];
    plan.tickets[2].approval = Approval::Required;
    let updated = edit(&plan, SOURCE, &[(" [approval]", "")]).unwrap();
    assert_eq!((updated.plan, updated.changes), (plan, vec![]));
}

#[test]
fn a_renamed_item_keeps_its_id() {
    let plan = under_way();
    let edits =
        [("## Bucket", "## Quota store"), ("### Count", "### Tally"), ("the clock", "a clock")];
    let Updated { plan: new, changes } = edit(&plan, SOURCE, &edits).unwrap();
    assert_eq!(
        changes,
        [
            r#"~ ticket 1 "Quota store": was "Bucket""#,
            r#"~ phase 1/1 "Tally": was "Count""#,
            r#"~ task 1/2/1 "Add a clock": was "Add the clock""#,
        ]
    );
    let (was, is) = (&plan.tickets[0], &new.tickets[0]);
    assert_eq!(
        (is.id, &is.tracked, &is.phases[0].commit),
        (was.id, &was.tracked, &was.phases[0].commit)
    );
}

#[test]
fn another_text_does_not_inherit_a_tick() {
    let mut plan = under_way();
    plan.tickets[0].phases[1].tasks[0].status = TaskStatus::Done;
    let updated = edit(&plan, SOURCE, &[("Add the clock", "Buy a sundial")]).unwrap();
    assert_eq!(
        shape(&updated.plan)[1],
        "Bucket / Refill: ~ Add the clock, Buy a sundial, Top up each second"
    );
}

#[test]
fn what_is_removed_is_dropped_and_can_come_back() {
    let plan = under_way();
    let edits = [
        ("### Refill\n1. [ ] Add the clock\n2. [ ] Top up each second\n", ""),
        ("## Dashboard\n1. [ ] Draw usage", "## Docs\n1. [ ] Write a guide"),
        ("[ ] Return", "[x] Return"),
    ];
    let Updated { plan: new, changes } = edit(&plan, SOURCE, &edits).unwrap();
    assert_eq!(
        changes,
        [
            r#"- phase 1/2 "Refill""#,
            r#"~ task 2/1/1 "Return 429": done"#,
            r#"- ticket 3 "Dashboard""#,
            r#"+ ticket 4 "Docs""#
        ]
    );
    assert_eq!(
        (new.tickets[0].phases[1].status, new.tickets[2].status),
        (PhaseStatus::Dropped, TicketStatus::Dropped)
    );

    let restored = edit_export(&new, &[("~~Dashboard~~ (dropped)", "Dashboard")]).unwrap();
    assert_eq!(restored.changes, [r#"+ ticket 3 "Dashboard": restored"#]);
    assert_eq!(restored.plan.tickets[2].id, plan.tickets[2].id);
}

#[test]
fn an_export_edits_gates_and_order() {
    let plan = under_way();
    let gates = "`dashboard`\n- **depends on**: bucket, 4\n- **Scope:** web/, *.{js,css}\n";
    let edits = [
        ("`dashboard`\n", gates),
        (
            "- [ ] Draw usage\n",
            "- [ ] Draw usage\n- Export it\n\n## 4. API\n- **On:** trunk\n- **After:** nothing\n",
        ),
        (
            "- [ ] Add the clock\n- [ ] Top up each second",
            "- [ ] Top up each second\n- [ ] Add the clock",
        ),
    ];
    let Updated { plan: new, changes } = edit_export(&plan, &edits).unwrap();
    assert!(changes[0].ends_with(": moved"), "{changes:?}");
    assert_eq!(
        changes[1..],
        [
            r#"~ ticket 3 "Dashboard": dependencies, write scope"#,
            r#"+ task 3/1/2 "Export it""#,
            r#"+ ticket 4 "API""#
        ]
    );
    assert_eq!(new.tickets[2].depends_on, Some(vec![plan.tickets[0].id, new.tickets[3].id]));
    assert_eq!(new.tickets[2].write_scope, ["web/", "*.{js,css}"]);
}

#[test]
fn work_in_git_and_approvals_are_guarded() {
    let plan = under_way();
    let cases: [(&[(&str, &str)], Code); 7] = [
        (&[("1. Bucket", "1. ~~Bucket~~")], Code::AlreadyStarted),
        (&[("### Count [abababa]\n\n- [x] Add the counter\n", "")], Code::AlreadyCommitted),
        (&[("[ ] Switch", "[x] Switch")], Code::ApprovalRequired),
        (&[(" [approval]", "")], Code::ApprovalRequired),
        (
            &[
                ("- [ ] Switch it on [approval]\n", ""),
                ("Draw usage", "Draw usage\n- [x] Switch it on"),
            ],
            Code::ApprovalRequired,
        ),
        (&[("`middleware`\n", "`middleware`\n- **After:** dashboard\n")], Code::InvalidPlanFile),
        (&[("`middleware`\n", "`middleware`\n- **On:** dashboard\n")], Code::InvalidPlanFile),
    ];
    for (edits, code) in cases {
        assert_eq!(
            edit_export(&plan, edits).map(|it| it.changes).map_err(|error| error.code),
            Err(code),
            "{edits:?}"
        );
    }
}

#[test]
fn a_file_cannot_remove_a_tickets_approval() {
    let mut plan = under_way();
    plan.tickets[2].approval = Approval::Required;
    for edit in [("- **Approval:** required\n", ""), ("[ ] Draw", "[x] Draw")] {
        assert!(edit_export(&plan, &[edit]).unwrap_err().hint.contains("stack ticket approve 3"));
    }
    let claimed = edit_export(&plan, &[("required", "given by me"), ("[approval]", "[approved]")]);
    assert_eq!(claimed.unwrap().plan, plan);
}

#[test]
fn an_abandoned_ticket_may_be_left_out_and_takes_no_new_work() {
    let mut plan = under_way();
    plan.tickets[0].status = TicketStatus::Abandoned;
    assert_eq!(edit_export(&plan, &[]).unwrap().plan, plan);
    assert_eq!(edit(&plan, SOURCE, &[]).unwrap().plan, plan);
    let rest = &SOURCE[SOURCE.find("## Middleware").unwrap()..];
    assert_eq!(edit(&plan, &format!("# Limits\n{rest}"), &[]).unwrap().plan, plan);
    assert!(
        edit(&plan, SOURCE, &[("\n## Middleware", "### More\n- [ ] a\n## Middleware")]).is_err()
    );
}

fn approved() -> Plan {
    let mut plan = under_way();
    let granted = Approval::Granted { by: "Ada".into(), at: crate::model::Time::now() };
    plan.tickets[1].phases[0].tasks[1].approval = granted;
    plan
}

#[test]
fn a_reworded_task_needs_approval_again() {
    let plan = approved();
    let reworded = ("Switch it on [approval]", "Switch it on everywhere");
    let new = edit(&plan, SOURCE, &[reworded]).unwrap().plan;
    let [was, is] = [&plan, &new].map(|plan| &plan.tickets[1].phases[0].tasks[1]);
    assert_eq!((is.id, &is.approval), (was.id, &Approval::Required));
    let ticked = ("[ ] Switch", "[x] Switch");
    assert_eq!(edit(&plan, SOURCE, &[reworded, ticked]).unwrap_err().code, Code::ApprovalRequired);
    assert!(edit(&plan, SOURCE, &[ticked]).is_ok());
}

/// As `plan edit --editor` applies one edit.
fn edit_current(plan: &Plan, from: &str, to: &str) -> (Document, Result<Updated>) {
    let text = export(plan, Format::Stack).unwrap();
    assert!(text.contains(from), "{from}");
    let document = Document { is_current: true, ..document(&text.replacen(from, to, 1)) };
    let updated = update(plan, &document);
    (document, updated)
}

#[test]
fn a_changed_heading_is_the_new_title() {
    let (document, updated) = edit_current(&under_way(), "# limits", "# Fair use");
    let plan = updated.unwrap().plan;
    assert_eq!((&*plan.slug, plan.title.as_deref()), ("limits", Some("Fair use")));
    assert_findings(&document.findings, &[(7, "`Title` is replaced")]);
}

#[test]
fn a_typed_field_that_has_no_effect_is_reported() {
    let plan = under_way();
    for label in ["Status", "Branch", "Stacks on", "Slug"] {
        let (document, _) =
            edit_current(&plan, "- **Slug", &format!("- **{label}:** done\n- **Slug"));
        assert_findings(&document.findings, &[(11, label)]);
    }
    let (document, _) = edit_current(&plan, "- **Title", "- **Status:** completed\n- **Title");
    assert_findings(&document.findings, &[(7, "`Status`")]);
    assert_findings(&super::document(&crate::formats::render(&plan, "stack/")).findings, &[]);
}

#[test]
fn an_edit_to_what_is_only_shown_is_reported() {
    let mut plan = approved();
    plan.tickets[1].approval = Approval::Required;
    plan.tickets[2].status = TicketStatus::Abandoned;
    for (from, to, expected) in [
        ("# limits", "# quotas", "line 3: a file cannot change the plan's slug"),
        ("[abababa]", "[1234567]", "line 13: a phase's commit"),
        (" [abababa]", "", "line 13: a phase's commit"),
        ("required", "given", "line 25: a file cannot add, change or remove an approval"),
        ("[approved]", "[approval]", "line 30: a file cannot add, change or remove an approval"),
        ("- **Status:** abandoned\n", "", "line 32: a file cannot abandon"),
    ] {
        let error = edit_current(&plan, from, to).1.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let changes = edit_current(&plan, "Count [abababa]", "Tally").1.unwrap().changes;
    assert!(changes.len() == 2 && changes[1].starts_with("! line 13: "), "{changes:?}");
}
