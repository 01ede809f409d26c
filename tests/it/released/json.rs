//! The fields of every command's `--json`, their types, and the exit codes.
//!
//! The scenarios fill optional fields and lists, since a type is recorded only where it appears.

use serde_json::Value;

use super::record::{self, Facts};
use super::scenario::Scenario;
use crate::forges::REVIEWER;

/// Fields whose text is a serialised name, so their values are recorded too.
const NAME_FIELDS: [&str; 16] = [
    "action",
    "architect_verdict",
    "checks",
    "code",
    "critic_verdict",
    "decision",
    "event",
    "forge",
    "format",
    "kind",
    "origin",
    "result",
    "severity",
    "state",
    "status",
    "tool",
];

const GROUPS: [&str; 7] = ["plan", "ticket", "phase", "task", "skills", "hooks", "forge"];

/// Adds `field:type` for each field, under the path of the object that has it.
pub fn add_types(facts: &mut Facts, path: &str, object: &Value) {
    for (name, value) in object.as_object().unwrap() {
        add_type(facts, path, name, value);
    }
}

fn add_type(facts: &mut Facts, path: &str, name: &str, value: &Value) {
    let is_name = NAME_FIELDS.contains(&name)
        || (name == "reason" && path.ends_with(".stop"))
        || (name == "name" && path == "doctor .checks[]");
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) if is_name => &value.to_string(),
        Value::String(_) => "string",
        Value::Array(list) => {
            list.iter().for_each(|item| add_type(facts, path, &format!("{name}[]"), item));
            "list"
        }
        Value::Object(_) => {
            add_types(facts, &format!("{path} .{name}"), value);
            "object"
        }
    };
    facts.add(path, format!("{name}:{kind}"));
}

impl Scenario {
    /// Runs a script, and adds the types and exit code of each reply under its command.
    #[track_caller]
    fn types(&mut self, script: &str) {
        for reply in self.replies(script) {
            let words: Vec<_> = reply.line.split(' ').collect();
            let command = words[..1 + usize::from(GROUPS.contains(&words[0]))].join(" ");
            add_types(&mut self.facts, &command, &reply.json);
            let code = reply.json["error"]["code"].as_str().unwrap_or("ok");
            self.facts.add(&format!("{command} exits"), format!("{code}={}", reply.exit));
        }
    }
}

fn check(name: &str, script: &str) {
    let mut scenario = Scenario::new();
    scenario.types(script);
    scenario.facts.assert_keeps(&format!("json/{name}.tsv"));
}

#[test]
fn every_command_is_in_a_scenario() {
    if record::released_binary().is_some() {
        return;
    }
    let records = ["plans", "branches", "rewrites", "hooks", "teams", "agents", "forge", "tools"];
    let recorded = records.map(|name| record::read(&format!("json/{name}.tsv"))).concat();
    for line in record::read("commands.txt").lines() {
        let command = line.split(" -").next().unwrap()["stack".len()..].trim();
        let has_no_json = ["", "mcp"].contains(&command) || GROUPS.contains(&command);
        let exits = format!("{command} exits\t");
        let succeeded = recorded.lines().any(|it| it.starts_with(&exits) && it.contains("\tok=0"));
        assert!(has_no_json || succeeded, "no scenario runs `stack {command}`");
    }
}

#[test]
fn plans() {
    check(
        "plans",
        r#"reply not_a_repository status
        init
        reply usage status --nope; reply no_plan status; ok next
        ok plan new 'The intent' --slug p --branch feature/x --base main --title Title --source prd.md \
            --type feature --decision Decided --notes Notes
        ok next
        ok ticket add t1 --skill unknown --scope 'src/**' --accept true --manual-check Look \
            --detail Detail --kind hybrid --milestone --approval
        ok ticket add t2 --after 1 --on trunk --kind human
        ok phase add 1 first --detail Detail; ok phase add 1 second; ok phase add 2 only
        ok task add 1/1 one --parallel --optional --approval --detail Detail; ok task add 1/1 two
        ok next; reply approval_required start 1; reply blocked start 2; reply not_found start 9
        reply cycle ticket edit 1 --after 2; reply invalid_position ticket move 1 9
        ok ticket approve 1; ok task approve 1/1/1
        ok plan edit --title Other; ok ticket edit 1 --name First; ok phase edit 1/1 --name First
        ok task edit 1/1/2 --text Two --dry-run
        ok task start 1/1/2; ok task done 1/1/2; ok task reopen 1/1/2; ok task drop 1/1/2; ok task restore 1/1/2
        ok phase move 1/2 1; ok phase drop 1/1 --yes; ok phase restore 1/1
        stack -q ticket add t3 --after ''; ok ticket move 3 2; ok ticket drop 2 --yes; ok ticket restore 2
        git config stack.worker true; ok plan accept
        ok plan show; ok plan list --all; ok plan use p; ok plan graph; ok plan check
        ok plan render; ok plan render --stdout; ok plan export; ok plan export --format stack
        stack plan export | sed 's/Notes/Other notes/' >../p.md; ok plan import ../p.md --update
        ok plan abandon --yes; reply plan_closed start; ok plan reopen
        printf '# Outline\n\n## A\n- [x] done\n\n## B\n- [ ] one [approval] `accept: true`\n  - [ ] two\n\n```\nopen\n' >../outline.md
        ok plan check ../outline.md; ok plan check ../outline.md --ready
        ok plan import ../outline.md --skip-done
        printf -- '---\nslug: bad\nintent: Bad\n---\n## Task 1: A\n```yaml\ndepends_on: [7]\n```\n' >../bad.md
        reply invalid_plan_file plan check ../bad.md; reply unreadable_file plan import ../none.md
        stack -q plan new Empty; ok plan complete --plan empty"#,
    );
}

#[test]
fn branches() {
    check(
        "branches",
        r#"init; plan 2 1 1
        stack -q plan edit --decision Decided
        stack -q ticket edit 1 --skill execute --scope 'a*' --accept 'test -e a2' --manual-check Look
        stack -q task add 2/1 held --approval
        ok start --dry-run; ok start; ok next
        reply nothing_to_commit commit-phase
        echo b >b; reply out_of_scope commit-phase; echo a >a1; ok commit-phase -- a1; rm b
        reply verify_failed verify; reply uncommitted_phases submit; ok submit --draft
        echo a >a2; git add a2; git commit -qm 'by hand'; ok status; ok commit-phase
        ok verify; ok diff; ok submit; ok reviewed; ok complete; ok ticket reopen 1
        ok ticket edit 1 --review-url https://forge.test/pulls/1
        ok start; ok next; stack -q task approve 2/1/2; commit b
        ok start --worktree ../tree; git worktree remove ../tree
        ok down; ok down; ok up; ok top; ok bottom; ok switch 2
        git reset -q --hard @^; ok plan show; reply needs_doctor doctor
        git branch -qD stack/p-t3; ok status; ok next; ok doctor --fix
        git switch -qc mine main; echo m >m; git add m; git commit -qm mine
        ok adopt mine --intent Adopted; ok undo; ok history; ok redo"#,
    );
}

#[test]
fn rewrites() {
    check(
        "rewrites",
        r#"init; plan 1 1 1 1
        stack -q start; commit a; stack -q start; commit b
        stack -q start; line 1 ours; commit c; stack -q start; commit d; stack -q submit
        echo more >>a; ok amend 1/1 -- a; ok undo; ok redo
        echo other >b; echo new >new; ok absorb -- b new; rm new
        ok ticket edit 4 --on 2; ok ticket abandon 4 --yes; ok ticket reopen 4
        git switch -q main; line 1 theirs; git commit -qam trunk; git push -q; stack -q switch 1
        ok next; reply conflict restack --dry-run
        echo edit >>a; reply conflict restack; ok status; ok next
        reply operation_in_progress sync; ok abort; git checkout -q a
        reply conflict restack; git add shared; reply conflict continue; ok status
        git checkout -q stack/p-t3 -- shared; ok continue
        stack -q submit --all
        (teammate; git merge -q --squash origin/stack/p-t1; git commit -qm squashed; git push -q
         git switch -q stack/p-t3; echo e >e; git add e; git commit -qm theirs; git push -q)
        ok sync --push
        git switch -q main; echo t >t; git add t; git commit -qm trunk
        git worktree add -q ../tree stack/p-t4; git -C ../tree bisect start
        ok restack"#,
    );
}

#[test]
fn hooks() {
    check(
        "hooks",
        r#"init; plan 1 1
        reply usage hooks install; ok hooks install log
        script .stack/hooks/ticket.started true; script .git/stack/hooks/ticket.started.d/fail 'echo no; test -e ~/fixed'
        ok hooks list
        reply hook_failed start; ok hooks list; ok status; ok next; reply hook_failed hooks retry
        touch ~/fixed; ok hooks retry; ok hooks fire ticket.started 1; ok hooks trust
        ok hooks query phase-name; ok hooks query adopting-phase
        script .git/stack/hooks/pre-commit-phase false; reply hook_veto commit-phase"#,
    );
}

#[test]
fn teams() {
    check(
        "teams",
        r#"init; plan 1 1 1; stack -q ticket edit 1 --accept true; stack -q ticket edit 2 --after ''
        ok plan push; stack -q start; commit a; stack -q submit --draft; stack -q plan push
        stack -q start 2
        (teammate; ok plan pull; reply not_accepted verify 1; reply claimed start 2
         stack -q ticket edit 3 --name Theirs; stack -q ticket add t4; stack -q plan push)
        stack -q ticket edit 3 --name Ours; ok next
        reply plan_clash plan push; reply plan_clash plan pull; ok plan pull --theirs
        (teammate; stack -q ticket add t5; stack -q plan push)
        ok plan push --release"#,
    );
}

/// A plan as a drafter answers it.
pub const DRAFT: &str = r#"printf -- '---\nslug: shop\nsource_prd: none\nintent: Sell\ntype: feature\n---\n# Shop\n## Acceptance criteria\n- It sells\n## Task 1: Cart\n```yaml\ndepends_on: []\nwrite_scope: [a]\n```\n- [ ] Add\n\n**Acceptance:**\n- `echo 1` prints `1`\n' >~/draft
git config stack.drafter 'cat ~/draft'; git config stack.agent 'echo VERDICT: approve'
"#;

#[test]
fn agents() {
    check(
        "agents",
        &format!(
            r#"init; plan 1 1 1 1 1
            stack -q ticket edit 1 --accept true; stack -q ticket edit 2 --milestone
            stack -q ticket edit 4 --after '' --kind human; stack -q ticket edit 5 --after ''
            stack -q plan accept; reply no_agent run
            git config stack.worker 'test $TICKET_SLUG != t5 && echo done >$TICKET_SLUG'
            ok run --dry-run; reply worker_failed run --submit --jobs 1; ok next
            rm -r ../*.worktrees; git worktree prune; ok next
            stack -q ticket abandon 5 --yes; reply waiting run
            stack -q ticket drop 3 --yes; stack -q ticket drop 4 --yes; stack -q reviewed 2; ok run
            {DRAFT}
            echo Spec >spec.md; echo '{{"open_questions": ["Why?"]}}' >state.json
            reply draft_stopped plan draft Ask --drafter 'printf "QUESTIONS:\n- Which?\n"'
            ok plan draft --status; ok plan draft --cancel
            reply draft_failed plan draft Fail --drafter false
            reply draft_stopped plan draft Reject --critic 'echo VIOLATION: x; echo VERDICT: reject' \
                --brief spec.md --brief-state state.json
            ok plan draft Sell"#
        ),
    );
}

#[test]
fn forge() {
    let (mut scenario, host) = Scenario::with_forge();
    scenario.types(
        "plan 1 1; stack -q start; commit a; stack -q start; commit b; stack -q submit
         ok forge publish; stack -q plan push
         printf '## Acceptance criteria\n- It works\n' >../spec.md
         ok plan publish --spec ../spec.md",
    );
    host.approve(1);
    host.set_check(2, "pending");
    // A squash, because a merge leaves nothing to push, and so no type in that list.
    scenario.types(
        "git config stack.landMethod squash
         ok forge status; ok next; ok land --dry-run; ok sync; ok land 1",
    );
    host.set_check(2, "success");
    let issue = host.open_issue(REVIEWER, "A shop", "Please");
    host.set_label(REVIEWER, issue, "auto:plan", true);
    scenario.types(&format!("ok land\n{DRAFT}\nok plan intake"));
    host.set_label(REVIEWER, issue, "auto:plan-approved", true);
    scenario.types("ok plan intake");
    scenario.facts.assert_keeps("json/forge.tsv");
}

#[test]
fn tools() {
    check(
        "tools",
        "init; ok skills install; script .stack/skills/mine/SKILL.md Advice
         ok skills list; ok skills show mine
         ok completions bash; ok manual --markdown; ok manual ../man; ok demo ../demo",
    );
}
