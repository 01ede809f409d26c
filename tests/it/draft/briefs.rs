//! Briefs: which one is taken, what it binds, and how it is marked.

use super::*;

/// Writes a waiting brief, with `fields` over the usual ones, and returns its state's path.
fn brief(r: &Repo, slug: &str, fields: Value) -> String {
    let mut state = json!({
        "slug": slug, "created_at": "2026-05-01T12:00:00Z", "current_phase": "deep-interview",
        "recommended_handoff": "ralplan", "consumed_by": [],
    });
    state.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let path = format!(".oh-my-pi/state/deep-interview-{slug}.json");
    r.write(&path, &format!("{state}\n"));
    r.write(&format!(".oh-my-pi/specs/deep-interview-{slug}.md"), &format!("Spec of {slug}\n"));
    path
}

#[test]
fn the_newest_waiting_brief_is_taken_once() {
    let r = panel(&[]);
    let later = "2027-01-01T00:00:00Z";
    brief(&r, "phase", json!({"created_at": later, "current_phase": "ralph"}));
    brief(&r, "handoff", json!({"created_at": later, "recommended_handoff": "team"}));
    brief(&r, "used", json!({"created_at": later, "consumed_by": ["ralplan", "stack"]}));
    // Its text sorts last, but its instant is the earlier.
    brief(&r, "older", json!({"created_at": "2026-05-01T13:00:00+02:00", "consumed_by": null}));
    brief(&r, "newest", json!({"recommended_handoff": "stack", "consumed_by": ["ralplan"]}));
    r.write(".oh-my-pi/state/deep-interview-broken.json", "{");
    has(&r.stack("plan draft a --no-brief"), "without a brief");
    for slug in ["newest", "older"] {
        has(&r.stack(&format!("plan draft {slug}")), "deep-interview-broken.json");
        let found = reviews(&r, slug);
        assert_eq!(found["source_brief_spec"], format!(".oh-my-pi/specs/deep-interview-{slug}.md"));
        assert_eq!(
            found["source_brief_state"],
            format!(".oh-my-pi/state/deep-interview-{slug}.json")
        );
    }
    has(&r.stack("plan draft b"), "without a brief");

    r.sh(
        "mkdir -p notes/deep; cp .oh-my-pi/state/*-handoff.json notes/deep/b.json
          sed -i.old s/team/stack/ notes/deep/b.json; git config stack.briefGlob 'notes/**/*.json'",
    );
    let found = r.at("notes").json("plan draft c")["draft"].take();
    assert_eq!(found["source_brief_state"], "notes/deep/b.json");
    assert_eq!(found["source_brief_spec"], ".oh-my-pi/specs/deep-interview-handoff.md");
    r.sh("git config stack.briefGlob '['");
    r.refuses("plan draft d", "invalid_config");
}

#[test]
fn a_brief_binds_all_three_and_its_questions_reach_the_plan() {
    let r = panel(&[("critic.1", "echo 'VIOLATION: adds billing'; echo VERDICT: reject")]);
    let fields = json!({
        "out_of_scope": ["billing"], "constraints": "no new service", "decision_boundaries": ["ask about schemas"],
        "acceptance_criteria": ["429 at the limit"], "consumed_by": ["ralplan"], "ambiguity": {"score": 0.12},
        "open_questions": ["Clock skew", {"id": "q2", "text": "Which store?", "resolution": "Later"}],
        // A brief that is named need not be waiting.
        "current_phase": "done",
    });
    let state = brief(&r, "b", fields);
    r.write("SPEC.md", "The whole spec\n```\nfenced\n```\n");
    let before = r.read(&state);
    r.exits(3, &format!("plan draft x --brief SPEC.md --brief-state {state}"));
    assert_eq!(r.read(&state), before.replace(r#"["ralplan"]"#, r#"["ralplan", "stack"]"#));
    assert_eq!(reviews(&r, "x")["inherited_ambiguity_preserved"], false);
    has(&r.refuses("plan draft x --no-brief", "invalid_input"), "brief cannot be changed");

    r.stack("plan draft --feedback 'No billing'");
    for call in ["drafter.1", "architect.1", "critic.1", "drafter.2", "critic.2"] {
        for part in [
            "````\nThe whole spec",
            "- billing",
            "- no new service",
            "- ask about schemas",
            "- 429 at the limit",
            "- Which store?",
        ] {
            has(&prompt(&r, call), part);
        }
    }
    let (found, plan) = (reviews(&r, "x"), r.show()["plan"].take());
    assert_eq!(found["boundary_violations"], json!(["adds billing"]));
    assert_eq!(found["inherited_ambiguity_preserved"], true);
    assert_eq!(plan["source"], "SPEC.md");
    has(
        plan["notes"].as_str().unwrap(),
        "## Open questions from the brief\n\n- Which store? (Resolution: Later)",
    );
}

#[test]
fn a_brief_that_cannot_be_read_or_used_is_not_consumed() {
    let r = panel(&[]);
    let state = brief(&r, "b", json!({}));
    r.write("list.json", "[]");
    r.refuses(&format!("plan draft x --brief missing.md --brief-state {state}"), "unreadable_file");
    r.refuses("plan draft x --brief-state list.json", "unreadable_file");
    r.refuses("plan draft x --base missing", "not_found");
    lacks(&r.read(&state), "stack");
    assert_eq!(calls(&r), "");
}

#[test]
fn a_discovered_brief_cannot_name_a_spec_outside_its_folder() {
    let r = panel(&[]);
    brief(&r, "b", json!({"slug": "up/../../../../private"}));
    r.sh("echo not-for-agents >../private.md; cd .oh-my-pi/specs; mkdir deep-interview-up
          ln -sf ../../../private.md deep-interview-b.md");
    has(&r.stack("plan draft x"), "has no spec in .oh-my-pi/specs");
    lacks(&prompt(&r, "drafter.1"), "not-for-agents");
}
