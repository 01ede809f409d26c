//! `stack skills`, and the warning for a skill that is unknown.

use crate::harness::{Repo, each, has, lacks};

#[test]
fn install_writes_skill_files_and_replaces_none_unasked() {
    let repo = Repo::new();
    repo.stack("skills install --dry-run");
    assert_eq!(repo.changes(), "");
    let installed = repo.json("skills install");
    repo.sh(installed["next"].as_str().unwrap());
    assert_eq!(repo.changes(), "");
    for name in ["stack-plan", "stack-execute"] {
        let text = repo.read(&format!(".claude/skills/{name}/SKILL.md"));
        assert!(text.starts_with(&format!("---\nname: {name}\ndescription: ")));
        assert_eq!(repo.read(&format!(".agents/skills/{name}/SKILL.md")), text);
    }
    assert_eq!(each(&repo.json("skills install")["files"], "changed"), "false false false false");

    repo.sh("echo mine >../mine; ln -sf \"$HOME/mine\" .claude/skills/stack-plan/SKILL.md; rm -r .agents");
    has(&repo.refuses("skills install", "invalid_input"), "--force");
    repo.stack("skills install --force");
    assert_eq!((&*repo.changes(), &*repo.read("../mine")), ("", "mine\n"));
}

#[test]
fn install_replaces_the_skills_of_an_earlier_release() {
    let repo = Repo::new();
    repo.write("skills/stack-plan/SKILL.md", include_str!("../released/skills/plan.md"));
    repo.write("skills/stack-execute/SKILL.md", include_str!("../released/skills/execute.md"));
    repo.stack("skills install skills");
    assert_eq!(
        repo.read("skills/stack-plan/SKILL.md"),
        include_str!("../../src/engine/skills/plan.md")
    );
}

#[test]
fn skills_need_no_repository() {
    let folder = Repo::folder();
    folder.sh("stack skills install there; stack skills install --user");
    assert!(folder.exists("there/stack-plan/SKILL.md"));
    let skills = folder.json("skills list")["skills"].take();
    assert_eq!(each(&skills, "name"), "plan execute stack-execute stack-plan");
    has(skills[0]["description"].as_str().unwrap(), "reviewed and deployed alone");
    has(&folder.stack("skills show execute"), "Only when the user confirms");
}

#[test]
fn the_nearest_skill_is_found_and_no_other_file() {
    let repo = Repo::new();
    for (folder, name) in [
        ("../.claude/skills", "a"),
        ("../.agents/skills", "b"),
        (".stack/skills", "b"),
        ("../more", "c"),
    ] {
        repo.write(
            &format!("{folder}/{name}/SKILL.md"),
            &format!("---\r\n: [\r\n---\r\nFrom {folder}\u{1b}[2J\r\n"),
        );
    }
    repo.sh("git config stack.skillPath '~/more'; mkdir .stack/skills/d; ln -s \"$HOME/.gitconfig\" .stack/skills/d/SKILL.md");
    assert_eq!(each(&repo.json("skills list")["skills"], "name"), "plan execute a b c");
    assert_eq!(repo.stack("skills show b"), "From .stack/skills\n");
    repo.write("SKILL.md", "outside");
    for name in ["d", "../..", "../skills/b", repo.root.to_str().unwrap()] {
        repo.refuses(&format!("skills show '{name}'"), "not_found");
    }
}

#[test]
fn an_unknown_skill_is_warned_of_when_it_is_named_and_when_its_ticket_starts() {
    let repo = Repo::planned(&[1]);
    repo.write(".agents/skills/sql/SKILL.md", "Bind values.");
    has(&repo.stack("ticket edit 1 --skill sql --skill redis"), "unknown skill: redis;");
    lacks(&repo.stack("ticket edit 1 --name Other"), "unknown");
    has(&repo.stack("start"), "unknown skill: redis;");
    has(&repo.sh("stack plan export | stack plan import - 2>&1"), "unknown skill: redis;");
}
