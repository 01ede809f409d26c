//! Dependencies, write scopes, single-owner files and the graph.

use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::formats::scope::{Pattern, Scope};
use crate::formats::{Format, ReadOptions, Severity, check, graph, read_with};

/// A `tasks` file. Task N's heading is at line 5N + 2, its dependencies at 5N + 4, its scope next.
fn file(tasks: &[(&str, &str)]) -> String {
    let task = |((after, scope), n): (&(&str, &str), usize)| {
        format!(
            "## Task {n}: T{n} `accept: true`\n```yaml\ndepends_on: [{after}]\nwrite_scope: [{scope}]\n```\n"
        )
    };
    let front = "---\nslug: s\nsource_prd: p\nintent: i\ntype: bug\n---\n";
    front.to_owned() + &String::from_iter(tasks.iter().zip(1..).map(task))
}

#[test]
fn only_what_cannot_be_carried_out_blocks_an_import() {
    let cases = [
        (file(&[("2", "a"), ("1", "b")]), (9, "cycle: t1 → t2 → t1")),
        (file(&[("1", "a")]), (9, "cycle: t1 → t1")),
        (file(&[("", "a"), ("7", "b")]), (14, "`7`, which does not exist")),
        (file(&[("", "a"), ("", "b")]).replace("Task 2", "Task 01"), (12, "repeated from line 7")),
    ];
    for (text, expected) in cases {
        let findings = document(&text).findings;
        assert_findings(&findings, &[expected]);
        assert!(findings[0].blocks_import);
    }
}

#[test]
fn other_errors_are_reported_by_line() {
    let text = file(&[("", "/etc"), ("Task 5", "b")]).replace("Task 1", "Task 5")
        + "**Acceptance:**\n- Works correctly\n";
    let text =
        text.replace("slug: s", "slug: My Slug").replace("bug", "chore").replace("intent", "aim");
    let Document { plan, findings, .. } = document(&text);
    assert_findings(
        &findings,
        &[
            (1, "no `intent`"),
            (2, "`my-slug`"),
            (5, "bug, feature"),
            (10, "absolute"),
            (12, "ascending"),
            (18, "a manual check"),
        ],
    );
    assert!(findings.iter().all(|it| it.severity == Severity::Error && !it.blocks_import));
    assert_eq!(plan.notes, "```yaml\naim: i\n```");
}

#[test]
fn invalid_yaml_loses_no_setting() {
    let Document { plan, findings, .. } = document(&file(&[("", "a"), ("1", "*.md, docs/")]));
    assert_findings(&findings, &[(15, "not valid YAML")]);
    assert_eq!(plan.tickets[1].write_scope, ["*.md", "docs/"]);
    assert_eq!(plan.dependencies(1), [0]);
}

#[test]
fn a_misspelt_key_is_reported_with_the_one_that_was_meant() {
    let findings = |key, typed| document(&file(&[("", "a")]).replace(key, typed)).findings;
    for typed in ["write_scopes", "writeScope", "Write-Scope", "wirte_scope", "scope"] {
        assert_findings(&findings("write_scope", typed), &[(10, "mean `write_scope`")]);
    }
    for typed in ["depends", "dependencies"] {
        assert_findings(&findings("depends_on", typed), &[(9, "mean `depends_on`")]);
    }
    assert_findings(&findings("depends_on", "owner: me\nread_scope: b\ndepends_on"), &[]);
}

#[test]
fn unordered_tasks_that_overlap_are_put_in_sequence() {
    let text = file(&[("", "src/**"), ("", "docs"), ("", "src/a.rs"), ("3", "src/b.rs"), ("", "")]);
    let Document { plan, findings, .. } = document(&text);
    assert_findings(&findings, &[(20, "\"T1\" (`src/**`)"), (30, "\"T4\""), (30, "\"T2\"")]);
    assert_eq!(graph::groups(&plan), [vec![0, 1], vec![2], vec![3], vec![4]]);
    assert_findings(&check(&plan, &[]), &[]);
    // A folder whose name looks like a file's does not replace the globs inside it.
    let dotted = file(&[("", "a.b/x"), ("1", "a.b"), ("", "'**/x'")]);
    assert_findings(&document(&dotted).findings, &[(20, "\"T1\"")]);
    // The later task comes first here, and sequencing must not cause a cycle.
    assert_findings(&document(&file(&[("2", "a"), ("3", "b"), ("", "a")])).findings, &[]);
}

#[test]
fn a_pile_of_overlapping_tasks_becomes_one_chain() {
    let scope = |n: usize| match n % 3 {
        0 => "src/**".to_owned(),
        _ => format!("src/**/*{n}*"),
    };
    let scopes = Vec::from_iter((0..300).map(scope));
    let plan = plan(&file(&Vec::from_iter(scopes.iter().map(|scope| ("", &**scope)))));
    assert!((1..300).all(|at| plan.dependencies(at) == [at - 1]));
}

#[test]
fn a_stored_plan_is_checked_by_the_lines_of_its_export() {
    let mut plan = plan(TASKS);
    plan.tickets[2].write_scope = vec!["web/**".into()];
    let findings = check(&plan, &[]);
    let export = crate::formats::export(&plan, Format::Stack).unwrap();
    let line = export.lines().position(|line| line.contains("`web/**`")).unwrap() + 1;
    assert_findings(&findings, &[(line, "no dependency orders them;")]);
}

#[test]
fn a_check_that_is_manual_on_purpose_has_no_finding() {
    let mut plan = plan(TASKS);
    plan.tickets[0].acceptance.push(crate::model::Check::Manual { text: "Looks right".into() });
    assert_findings(&check(&plan, &[]), &[]);
    let export = |format| crate::formats::export(&plan, format).unwrap();
    assert_findings(&document(&export(Format::Tasks)).findings, &[]);
    let unmarked = export(Format::Stack).replace("Manual check:** Looks", "Acceptance:** Looks");
    assert!(document(&unmarked).findings[0].message.contains("a manual check"));
}

#[test]
fn a_single_owner_file_has_one_owner_even_in_sequence() {
    let findings = |first, second, extra: &[&str]| {
        let options = ReadOptions {
            single_owner: extra.iter().map(|&it| it.into()).collect(),
            ..Default::default()
        };
        read_with(&file(&[("", first), ("1", second)]), &options).unwrap().findings
    };
    assert_findings(
        &findings("Cargo.toml", "'*.toml'", &[]),
        &[(15, "`Cargo.toml` is a single-owner")],
    );
    assert_findings(&findings("web/", "web/yarn.lock", &[]), &[(15, "`web/yarn.lock`")]);
    assert_findings(&findings("db/migrations/**", "db/migrations/1.sql", &[]), &[(15, "1.sql")]);
    assert_findings(&findings("src/**", "src/", &["src/schema.rs"]), &[(15, "`src/schema.rs`")]);
    assert_findings(&findings("src/**", "src/", &[]), &[]);
    assert_findings(&findings("'**/*.rs'", "'**/*.rs'", &[]), &[]);
    assert_findings(&findings("db/migrations/1.sql", "db/migrations/2.sql", &[]), &[]);
}

#[test]
fn a_scope_covers_what_its_globs_name() {
    let allows =
        |glob: &str, path: &str| Scope::new(&[glob.into()]).unwrap().allows(Path::new(path));
    for glob in ["src", "src/", "./src/**", "s*/", "**/b.rs", "src/*/*.{rs,c}", "."] {
        assert!(allows(glob, "src/a/b.rs"), "{glob}");
    }
    for glob in ["src/*", "*.rs", "sr", "a", "src/a/b.r"] {
        assert!(!allows(glob, "src/a/b.rs"), "{glob}");
    }
    assert!(
        allows("app/[id]/page.tsx", "app/[id]/page.tsx")
            && allows("app/[post-id]", "app/[post-id]/a/b")
    );
    assert!(Scope::new(&[]).unwrap().allows(Path::new("anything")));
    for glob in ["/src", "../x", "a/../b", "C:\\src", "", "a[", "{a"] {
        assert!(Scope::new(&[glob.into()]).is_err(), "{glob}");
    }
}

#[test]
fn overlap_is_ruled_out_where_it_can_be() {
    let apart = [
        ("src/a/**", "src/ab/**"),
        ("**/*.rs", "**/*.md"),
        ("README.md", "**/*.rs"),
        ("src/*", "src/a/b"),
        ("a_*.py", "b_*.py"),
    ];
    for (a, b) in apart {
        assert!(!Pattern::new(a).unwrap().may_overlap(&Pattern::new(b).unwrap()), "{a} {b}");
    }
}

const GLOB: &str = r"(a|b|ab|\*|a\*|\*b|\?|\*\*|\{a,b/a\}|\[ab\])(/(a|b|ab|\*|\*b|\*\*)){0,2}/?";

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn overlap_is_never_missed(a in GLOB, b in GLOB) {
        let names = ["", "/a", "/b", "/ab"];
        let paths = (0..192).map(|n| [names[n / 64 + 1], names[n / 16 % 4], names[n / 4 % 4], names[n % 4]].concat());
        let scopes = [&a, &b].map(|glob| Scope::new(std::slice::from_ref(glob)).unwrap());
        let shared = paths.into_iter().find(|path| scopes.iter().all(|it| it.allows(Path::new(&path[1..]))));
        let plan = plan(&file(&[("", &format!("'{a}'")), ("", &format!("'{b}'"))]));
        prop_assert!(shared.is_none() || plan.dependencies(1) == [0], "{:?}", shared);
    }

    #[test]
    fn sequencing_orders_every_overlap(tasks in proptest::collection::vec(("[1-6]?", "(a|b|a/|a/x|a/y|b/x)"), 6)) {
        let Document { plan, findings, .. } = document(&file(&Vec::from_iter(tasks.iter().map(|(a, b)| (&**a, &**b)))));
        if !findings.iter().any(|it| it.blocks_import) {
            prop_assert!(plan.check_order().is_ok());
            let waits = |from: usize, to| {
                let reach = (0..6).fold(vec![from], |all, _| {
                    all.iter().flat_map(|&at| plan.dependencies(at)).chain([from]).collect()
                });
                reach.contains(&to)
            };
            for (a, b) in (0..36).map(|n| (n / 6, n % 6)).filter(|&(a, b)| tasks[a].1.starts_with(&tasks[b].1)) {
                prop_assert!(waits(a, b) || waits(b, a));
            }
        }
    }
}

#[test]
fn graphs_show_groups_and_keep_names_as_text() {
    let mut plan = plan(TASKS);
    plan.tickets[1].name = "\"] --> <b>\n%%{x}".into();
    assert_eq!(
        graph::text(&plan),
        "Group 1\n  1 Layout parser\nGroup 2, in parallel\n  2 \"] --> <b> %%{x} (after 1)\n  3 Holds (after 1; milestone)\n"
    );
    let expected = r##"flowchart TD
    t1["1 Layout parser"]
    subgraph g2["Group 2, in parallel"]
        t2["2 #34;#93; --#62; #60;b#62; #37;#37;#123;x#125;"]
        t3["3 Holds (milestone)"]
    end
    t1 --> t2
    t1 --> t3
"##;
    assert_eq!(graph::mermaid(&plan), expected);
}
