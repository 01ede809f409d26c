//! Pull requests, epics, teammates and agents follow a change of shape.

use serde_json::json;

use super::layout;
use crate::forges::Host;
use crate::harness::*;
use crate::mcp::client::Client;
use crate::reviews::{on_every_forge, prepare, shape};

on_every_forge!(reviews_follow, a_review_with_no_plan_has_the_commits_words, an_epic_follows);

fn reviews_follow(host: &Host, r: &Repo) {
    prepare(r, 3);
    r.sh("stack submit; stack ticket move 3 1; stack submit --all");
    assert_eq!(shape(host), "t1>t3:open t2>t1:open t3>main:open");
    r.sh("stack ticket edit t1 --branch one; git branch -m stack/p-t3 three; stack reword t3 -m New; stack submit --all");
    assert_eq!(shape(host), "t1>t3:open t2>t1:open t3>main:open");
    assert_eq!(r.sh("git ls-remote origin stack/p-t3 | cut -f1"), r.rev("three"));
    r.sh("stack sync; stack ticket delete t1 --close-review; stack submit --all");
    assert_eq!(shape(host), "t1>t3:closed t2>t3:open t3>main:open");
    has(&r.stack("fold t2"), "still open");
}

fn a_review_with_no_plan_has_the_commits_words(host: &Host, r: &Repo) {
    r.sh("git switch -qc fix-a; echo a >a; git add a; git commit -qm 'Fix the a' -m 'Because `x`.\n/close\n<!-- stack:end -->\nFixes #12'; stack adopt");
    has(&r.stack("submit"), "stack hooks install forge");
    r.sh("stack hooks install forge; echo b >b; stack create -m 'Fix b'; stack submit");
    let reviews = host.reviews();
    assert_eq!((&*reviews[0].title, &*reviews[1].title), ("Fix the a", "Fix b"));
    has(&reviews[0].body, "Because `x`.\n\u{2060}/close\n<\u{2060}!-- stack:end -->\nFixes #12");
    lacks(&reviews[1].body, "Stack-Phase");
}

fn an_epic_follows(host: &Host, r: &Repo) {
    r.import(&[2, 1]);
    r.build(&[2, 1]);
    r.sh(
        "stack plan publish; stack split --at 1/2 --name upper; stack fold t2; stack plan publish",
    );
    let issues = host.issues();
    let state = |title: &str| issues.iter().find(|it| it.title == title).map(|it| it.is_open);
    assert_eq!(["t1", "upper", "t2"].map(state), [Some(true), Some(true), Some(false)]);
}

#[test]
fn a_teammates_clone_follows() {
    for line in [
        "ticket move 3 1",
        "phase move 1/2 2/1",
        "fold 2",
        "phase squash 1/2",
        "split --at 1/2",
        "ticket delete 2",
        "phase delete 1/1",
    ] {
        let a = Repo::stacked(&[2, 1, 1]);
        let b = a.other();
        a.sh("stack submit; stack plan push");
        b.sh("git fetch -q; stack plan pull p; stack task edit 1/2/1 --text Theirs; stack task edit 2/1/1 --text Also");
        a.sh(&format!("stack {line}; stack submit --all; stack plan push"));
        b.sh("stack plan pull; stack plan push");
        a.stack("plan pull");
        assert_eq!((layout(&b), b.branches()), (layout(&a), a.branches()), "{line}");
        let [ours, theirs] = [&a, &b].map(|clone| clone.stack("plan export"));
        assert_eq!(ours, theirs, "{line}");
        assert_eq!(
            (ours.matches("Theirs").count(), ours.matches("Also").count()),
            (1, 1),
            "{line}"
        );
    }
}

#[test]
fn an_agent_reshapes_under_the_gates() {
    let r = Repo::stacked(&[2, 1]);
    let mut agent = Client::of(&r);
    r.sh("echo a >a; echo b >b");
    agent.call("create_ticket", json!({ "message": "ab" }));
    agent.call("split", json!({ "at": "3/1", "paths": ["a"], "name": "a" }));
    agent.call("move_phase", json!({ "phase": "3/1", "ticket": "t1", "position": 1 }));
    agent.call("squash_phase", json!({ "phase": "1/3" }));
    agent.call("fold_ticket", json!({ "ticket": "ab" }));
    assert_eq!(layout(&r), "t1:a,1.1 t2:2.1,ab");
    r.sh("stack ticket edit 1 --scope 'f1*' --scope a; stack ticket edit 2 --milestone; stack plan accept");
    agent.refuses(
        "move_phase",
        json!({ "phase": "2/1", "ticket": "t1", "position": 1 }),
        "not_accepted",
    );
    agent.refuses("delete_ticket", json!({ "ticket": "t2" }), "not_accepted");
    r.stack("ticket edit 1 --approval");
    agent.refuses("delete_ticket", json!({ "ticket": "t1" }), "approval_required");
}
