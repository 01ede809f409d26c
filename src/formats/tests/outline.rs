//! The outline grammar: ids, what is ready, and advice.

use super::*;
use crate::formats::{Outline, StepId};

fn ids(text: &str) -> Vec<String> {
    Outline::parse(text).unwrap().ids().map(StepId::to_string).collect()
}

#[test]
fn steps_become_ready_group_by_group() {
    let outline = Outline::parse(OUTLINE).unwrap();
    assert_eq!((outline.title(), &**outline.slug()), (Some("Move the blog"), "move-the-blog"));
    let (mut done, mut rounds) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let ready = outline.ready(&done);
        let ids = Vec::from_iter(ready.steps.iter().map(|step| step.id.to_string()));
        rounds.push(format!("{} {}", ready.parallel, ids.join(" ")));
        done.extend(ready.steps.iter().map(|step| step.id.clone()));
    }
    assert_eq!(
        rounds,
        ["true 0.0.0 0.0.1", "false 0.1.0.0", "false 0.1.0.1", "false 0.1.1.0", "false "]
    );
}

#[test]
fn a_step_has_its_marks_taken_off() {
    let outline =
        Outline::parse("# T\n1. [x] Done\n2. [ ] Ship [APPROVAL] `accept: make`\n").unwrap();
    let step = outline.step(&"0.1".parse().unwrap()).unwrap();
    assert_eq!(
        serde_json::to_string(step).unwrap(),
        r#"{"id":"0.1","text":"Ship","line":3,"approval":true,"accept":["make"],"done":false}"#
    );
    assert_eq!(outline.ready(&[]).steps, [step]);
    assert_eq!(outline.step(&"0.2".parse().unwrap()), None);
    assert!("0..1".parse::<StepId>().is_err());
}

#[test]
fn no_list_is_left_without_ids() {
    assert_eq!(ids("- a\n# A\n- b\n  - c\n"), ["0.0", "1.0", "1.1"]);
    assert_eq!(ids("# A\n- a\n## B\n- b\n"), ["0.0.0", "0.1.0"]);
    assert_eq!(ids("# A\n#### B\n- b\n## Empty\n## C\n- c\n# D\n- d\n"), ["0.0.0", "0.2.0", "1.0"]);
}

#[test]
fn warnings_name_their_lines() {
    let text = "# T\n## A\nFirst this.\n\n- a\n  1. nested\n\n1. b\n## B\nOnly narrative.\n";
    let outline = Outline::parse(text).unwrap();
    let expected = [(3, "paragraph before a list"), (8, "run in parallel"), (9, "no steps")];
    assert_findings(outline.validate(), &expected);
    assert_findings(&document(text).findings, &expected);
    assert!(outline.validate()[0].to_string().starts_with("line 3: "));
    assert_eq!(outline.ready(&[]).steps.len(), 3);
}
