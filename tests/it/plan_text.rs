//! Plan text stays text, wherever it goes: shells, SQL, refs, git's arguments, markdown, Mermaid,
//! terminals and paths.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Value, json};

use crate::harness::*;

/// Each of these would do something if it were obeyed. The shell's would make `~/obeyed`.
const TEXTS: [&str; 5] = [
    "$(touch ~/obeyed) `touch ~/obeyed` '; touch ~/obeyed; ' \"; touch ~/obeyed; \"",
    "--output=../obeyed",
    "x'); DROP TABLE tickets; -- %_ ?1 ../../up @{-1} refs/heads/main.lock",
    "# a\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}31m\r\u{8}\u{7f}\u{202e}b\nnext: rm -rf .",
    "\"] --> z[\"<img src=x> <!-- stack:end --> [a](//e.test) %%{init: {}}%%\n```\n## Extra\nStack-Phase: 00000000000000ab",
];

fn steers(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t') || c == '\u{202e}'
}

/// A plan with a ticket for each of [`TEXTS`], which has that text in every field.
fn planted() -> Repo {
    let ticket = |text: &str| {
        json!({
            "name": text, "detail": text, "skills": [text], "depends_on": [],
            "acceptance": [{"manual": text}, {"command": format!(": {}", shell_words::quote(text))}],
            "phases": [{"name": text, "detail": text, "tasks": [{"text": text, "detail": text}]}],
        })
    };
    let all = TEXTS.join(" ");
    imported(json!({
        "title": all, "intent": all, "source": all, "notes": all, "closed_decisions": TEXTS,
        "tickets": TEXTS.map(ticket),
    }))
}

fn imported(mut plan: Value) -> Repo {
    let r = Repo::new();
    plan["stack_plan"] = json!(1);
    r.write("../plan.json", &plan.to_string());
    r.stack("plan import ../plan.json");
    r
}

/// Runs a command as a person would who pastes it into a shell.
#[track_caller]
fn paste(r: &Repo, command: &str) -> String {
    let ran = r.try_sh(command);
    let said = ran.out + &ran.err;
    assert!(ran.code == 0 && !r.exists("../obeyed"), "{command}\n{said}");
    said
}

/// The first command in backticks that begins with `start`.
#[track_caller]
fn suggested<'a>(hint: &'a str, start: &str) -> &'a str {
    hint.split('`').find(|part| part.starts_with(start)).unwrap_or_else(|| panic!("{hint}"))
}

#[test]
fn following_every_next_step_obeys_none_of_it() {
    let r = planted();
    r.hook("phase.committed", "printf '%s\\0' \"$TICKET_NAME\" >>../names");
    let mut said = String::new();
    for step in 0.. {
        let command = r.json("next")["ready"][0]["command"].as_str().unwrap().to_owned();
        if command == "stack sync" {
            break;
        }
        assert!(step < 30, "{command}");
        if command == "stack commit-phase" {
            r.write(&format!("f{step}"), "");
            said += &(r.stack("status") + &r.stack("next"));
        }
        said += &paste(&r, &command);
    }
    r.on_trunk("touch moved");
    for line in [
        "restack",
        "verify --all",
        "plan show",
        "plan list",
        "plan graph",
        "history",
        "doctor",
        "undo",
        "redo",
        "switch 4",
    ] {
        said += &r.stack(line);
    }
    said += &(r.exits(1, "ticket drop 4") + &r.exits(1, "commit-phase 4/1"));
    assert!(
        !said.contains(steers),
        "{:?}",
        said.lines().filter(|line| line.contains(steers)).collect::<Vec<_>>()
    );
    let forged = said.lines().position(|line| line.starts_with("next: rm"));
    assert_eq!(forged.map(|at| said.lines().nth(at - 1)), None);

    r.assert_stacked();
    r.sh("git fsck --no-dangling");
    assert_eq!(r.read("../names"), TEXTS.join("\0") + "\0");
    let show = r.show();
    for (ticket, text) in show["tickets"].as_array().unwrap().iter().zip(TEXTS) {
        let phase = &ticket["phases"][0];
        assert_eq!([&ticket["name"], &phase["name"], &phase["tasks"][0]["text"]], [text; 3]);
        let (branch, commit) =
            (ticket["branch"].as_str().unwrap(), phase["commit"].as_str().unwrap());
        let name = branch.strip_prefix("stack/").unwrap();
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{branch}");
        r.origin().rev(branch);
        // Neither a forged trailer nor an escape sequence reaches `git log`.
        let message = r.sh(&format!("git log -1 --format=%B {commit}"));
        assert_eq!(message.matches("\nStack-Phase:").count(), 1, "{message}");
        assert!(!message.contains(steers), "{message:?}");
    }
}

#[test]
fn a_worker_gets_it_only_as_data() {
    let r = planted();
    r.stack("plan accept");
    let said = r.stack("run --jobs 1 --worker 'cat >>~/prompts; touch \"$TICKET_SLUG\"'");
    assert!(!said.contains(steers) && !r.exists("../obeyed"), "{said:?}");
    TEXTS[..3].iter().for_each(|text| has(&r.read("../prompts"), text));
    r.assert_stacked();
}

#[test]
fn json_holds_the_text_exactly_and_is_safe_to_print() {
    let r = planted();
    for line in
        ["--json plan show", "--json next", "--json plan graph", "plan export --format json"]
    {
        let printed = r.stack(line);
        assert!(!printed.contains(steers), "{line}: {printed:?}");
    }
    assert_eq!(r.show()["plan"]["closed_decisions"], json!(TEXTS));
}

#[test]
fn a_command_is_shown_as_it_would_run() {
    let check = json!({"command": "true # harmless\ntouch ~/obeyed"});
    let r = imported(json!({"intent": "p", "tickets": [{"name": "t", "acceptance": [check]}]}));
    for line in ["plan show", "plan accept --yes"] {
        has(&r.stack(line), r#""true # harmless\ntouch ~/obeyed""#);
    }
}

#[test]
fn markdown_and_mermaid_gain_no_structure() {
    let r = planted();
    r.hook("ticket.pushed", "cat >../event");
    r.stack("start");
    r.commit("f", "");
    r.stack("submit");
    let event: Value = serde_json::from_str(&r.read("../event")).unwrap();
    let description = event["review"]["body"].as_str().unwrap_or_else(|| panic!("{event:#}"));
    for (markdown, headings) in [(description, 4), (&r.stack("plan render --stdout"), 11)] {
        // Detail is markdown by design, and is kept inside a quote.
        let (mut quotes, mut found) = (0, 0);
        for event in Parser::new(markdown) {
            match event {
                Event::Html(_) | Event::InlineHtml(_) => panic!("{event:?} in {markdown}"),
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(pulldown_cmark::TagEnd::BlockQuote(_)) => quotes -= 1,
                _ if quotes > 0 => {}
                Event::Start(Tag::Heading { .. }) => found += 1,
                Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_)) => {
                    panic!("{event:?} in {markdown}")
                }
                _ => {}
            }
        }
        assert_eq!(found, headings, "{markdown}");
    }
    let graph = r.run("plan graph --format mermaid").out;
    let node = regex::Regex::new(r#"(?m)^ +t\d\["([\w ().,/'?!-]|#\d+;)+"\]$"#).unwrap();
    assert_eq!((node.find_iter(&graph).count(), graph.lines().count()), (5, 8), "{graph}");
}

#[test]
fn a_suggested_command_quotes_a_branch_or_scope_from_the_plan() {
    // git takes all of this in a branch's name.
    let (branch, scope) = ("+a;cd;>obeyed;$(cd;>obeyed)", "-$(cd;>obeyed) x");
    let phases = json!([{"name": "one"}]);
    let ticket = json!({"name": "t", "write_scope": [scope], "phases": phases});
    let r = imported(json!({"intent": "p", "branch": branch, "tickets": [ticket]}));
    r.stack("start");
    r.write("f", "");
    paste(
        &r,
        &suggested(&r.refuses("commit-phase", "out_of_scope"), "stack ticket edit")
            .replace("GLOB", "f"),
    );
    assert_eq!(r.show()["tickets"][0]["write_scope"], json!([scope, "f"]));
    r.stack("commit-phase");
    r.stack("submit");
    assert_eq!(r.origin().branches(), format!("{branch} main"));

    let r = Repo::planned(&[1]);
    let folder = shell_words::quote("../$(cd;>obeyed) 'x");
    let next = r.json(&format!("start --worktree {folder}"))["next"].take();
    has(
        &paste(&r, &format!("{}; git branch --show-current", next.as_str().unwrap())),
        "stack/p-t1",
    );
}

#[test]
fn a_branch_or_base_is_never_an_option_or_another_ref() {
    let tickets = json!([{"name": "t", "phases": [{"name": "-F"}]}]);
    for branch in ["--output=../obeyed", "../../HEAD", "HEAD", "main", "a:main", "refs/heads/main"]
    {
        let r = imported(json!({"intent": "p", "branch": branch, "tickets": tickets}));
        let trunk = r.rev("refs/heads/main");
        r.stack("start");
        r.commit("f", "");
        r.stack("submit");
        assert_eq!([r.rev("refs/heads/main"), r.origin().rev("refs/heads/main")], [&*trunk; 2]);
        assert_eq!(r.origin().sh("git for-each-ref refs/heads | wc -l"), "2", "{branch}");
        assert!(!r.exists("../obeyed"));
    }
    let r = imported(json!({"intent": "p", "base": "--output=../obeyed", "tickets": tickets}));
    for base in ["--output=../obeyed", "--all", "-"] {
        r.refuses(&format!("plan edit --base={base}"), "not_found");
    }
    r.stack("start");
    assert_eq!((&*r.tickets("base_branch"), r.exists("../obeyed")), ("main", false));
}

#[test]
fn no_slug_or_scope_reaches_outside_its_folder() {
    let scopes = ["../x", "a/../../x", "/etc/passwd", "~/x", "C:\\x", " ../x", "src/**"];
    let ticket = json!({"name": "t", "slug": "../../../t", "write_scope": scopes});
    let r = imported(json!({"intent": "p", "slug": "../../../up", "tickets": [ticket]}));
    assert_eq!(r.show()["tickets"][0]["write_scope"], json!(["src/**"]));
    for scope in &scopes[..6] {
        r.refuses(&format!("ticket edit 1 --scope '{scope}'"), "invalid_input");
    }
    for slug in ["/tmp/x", "..", ".git"] {
        r.stack("plan render");
        r.stack(&format!("plan edit --slug {slug}"));
    }
    r.exits(
        1,
        "plan draft x --slug ../../../drafted --drafter false --architect false --critic false",
    );
    r.refuses("plan render --plan ../..", "not_found");
    let written = r.sh("cd ..; find . -name plan.md -o -name reviews.json | sort | xargs");
    let expected = ["drafted/reviews.json", "plan/plan.md", "tmp-x/plan.md", "up/plan.md"];
    assert_eq!(written, expected.map(|path| format!("./work/.git/stack/plans/{path}")).join(" "));
}
