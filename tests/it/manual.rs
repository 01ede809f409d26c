//! Help, man pages, completions, and the pages of the manual that a test can hold true.

use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::harness::{BIN, Repo, has, lacks};

#[test]
fn the_command_reference_is_current() {
    assert!(
        Repo::folder().stack("manual --markdown") == include_str!("../../docs/commands.md"),
        "run: cargo run -q -- manual --markdown >docs/commands.md"
    );
}

#[test]
fn every_setting_is_documented() {
    let src = format!("{}/src", env!("CARGO_MANIFEST_DIR"));
    let keys = Repo::folder()
        .sh(&format!("grep -rhoE '\"stack\\.[a-zA-Z.]+' {}", shell_words::quote(&src)));
    has(&keys, "stack.trunk");
    for key in keys.lines().map(|key| &key[1..]) {
        let whole = if key.ends_with('.') { format!("`{key}NAME`") } else { format!("`{key}`") };
        assert!(
            include_str!("../../docs/settings.md").contains(&whole),
            "docs/settings.md lacks {whole}"
        );
    }
}

#[test]
fn every_error_code_is_documented() {
    let (_, rest) = include_str!("../../src/error.rs").split_once("pub enum Code {").unwrap();
    let (variants, _) = rest.split_once('}').unwrap();
    let capital = Regex::new(r"\B[A-Z]").unwrap();
    let names = variants.lines().filter_map(|line| line.trim().strip_suffix(','));
    let mut codes: Vec<_> =
        names.map(|name| capital.replace_all(name, "_$0").to_lowercase()).collect();

    let rows = Regex::new(r"(?m)^\| \d \|.*\| (`.*`) \|$").unwrap();
    let cells = rows.captures_iter(include_str!("../../docs/reference.md"));
    let mut listed: Vec<_> = cells
        .flat_map(|row| row.get(1).unwrap().as_str().split(", "))
        .map(|code| code.trim_matches('`'))
        .collect();
    codes.sort();
    listed.sort();
    assert!(listed.contains(&"not_a_repository"));
    assert_eq!(codes, listed);
}

/// The anchors that a forge gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text += &part,
            Event::End(TagEnd::Heading(_)) => {
                text.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.push(text.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_relative_link_leads_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (mut checked, mut broken) = (0, Vec::new());
    for page in
        docs.filter(|path| path.extension() == Some("md".as_ref())).chain([root.join("README.md")])
    {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) =
                event
            else {
                continue;
            };
            if link.contains(':') {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 0 && broken.is_empty(), "{broken:#?}");
}

/// `sh` blocks are run. So are the `$` lines of `console` blocks, which must print what follows them.
#[test]
fn the_tutorial_is_true() {
    let blocks = Regex::new(r"(?s)```(sh|console)\n(.*?)```").unwrap();
    let (mut script, mut expected) = ("exec 2>&1\n".to_owned(), String::new());
    for block in blocks.captures_iter(include_str!("../../docs/tutorial.md")) {
        if &block[1] == "sh" {
            script += &format!("{{\n{}}} >/dev/null\n", &block[2]);
            continue;
        }
        expected += &block[2];
        for line in block[2].lines().filter(|line| line.starts_with("$ ")) {
            script += &format!("printf '%s\\n' {}\n{}\n", shell_words::quote(line), &line[2..]);
        }
    }
    has(&expected, "$ stack sync");
    let ids = Regex::new(r"\b[0-9a-f]{7}\b").unwrap();
    let printed = Repo::folder().sh(&script);
    assert!(
        ids.replace_all(&printed, "") == ids.replace_all(expected.trim_end(), ""),
        "it now goes:\n{printed}"
    );
}

#[test]
fn help_groups_the_commands_and_fits_80_columns() {
    let folder = Repo::folder();
    folder.sh(&format!("ln -s {} pstack", shell_words::quote(BIN)));
    for args in ["-h", "--help", "help", "2>&1 || true"] {
        let help = folder.sh(&format!("./pstack {args}"));
        for part in ["Everyday:\n  create  ", "pull request", "rebase", "`pstack demo`"] {
            has(&help, part);
        }
        assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    }
    folder.stack("manual man1");
    has(&folder.read("man1/stack.1"), ".SH EVERYDAY\n.TP\nstack\\-create(1)");
}

#[test]
fn help_and_man_pages_end_with_examples() {
    let folder = Repo::folder();
    for line in ["ticket move --help", "ticket move -h", "help ticket move"] {
        has(&folder.stack(line), "Examples:\n  stack ticket move dashboard 2");
    }
    has(&folder.sh("COLUMNS=80 stack ticket add --help"), "--accept 'cargo test limit'");
    has(&folder.stack("amend --help"), "use `stack reword`");

    folder.stack("manual man1 --dry-run");
    assert!(!folder.exists("man1"));
    folder.stack("manual man1");
    has(&folder.read("man1/stack.1"), "stack\\-ticket(1)");
    has(&folder.read("man1/stack-ticket-move.1"), ".SH EXAMPLES\nstack ticket move dashboard 2");
    folder.write("file", "");
    folder.refuses("manual file", "io");
}

/// What real bash offers at the end of `line`, with spaces between.
fn offered(repo: &Repo, line: &str) -> String {
    let script = r#"
        read -ra COMP_WORDS <<<"$1|"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        word=${COMP_WORDS[COMP_CWORD]%|}
        source <("${COMP_WORDS[0]}" completions bash)
        [[ $(complete -p "${COMP_WORDS[0]}") =~ -F\ ([^ ]+) ]]
        "${BASH_REMATCH[1]}" "${COMP_WORDS[0]}" "$word"
        echo "${COMPREPLY[*]}""#;
    let mut bash = repo.command("bash");
    bash.args(["-c", script, "-", line]);
    let ran = Repo::execute(bash);
    assert_eq!(ran.err, "");
    ran.out.trim_end().to_owned()
}

#[test]
fn completion_offers_commands_and_the_names_in_a_plan() {
    let repo = Repo::planned(&[2, 1]);
    repo.sh("stack plan new Other; stack ticket add Far --plan other; stack plan use p
             mkdir -p '.stack/skills/p;rm x'; touch '.stack/skills/p;rm x/SKILL.md'");
    for (line, expected) in [
        ("stack swi", "switch"),
        ("stack submit --dra", "--draft"),
        ("stack start ", "t1 t2"),
        ("stack ticket add x --after t", "t1 t2"),
        ("stack amend t1", "t1/1 t1/2"),
        ("stack task done t2", "t2/1/1"),
        ("stack plan use o", "other"),
        ("stack status --plan o", "other"),
        ("stack --plan other start ", "far"),
        ("stack skills show p", "plan"),
    ] {
        assert_eq!(offered(&repo, line), expected, "{line}");
    }
    let outside = repo.at("..");
    assert_eq!(offered(&outside, "stack start t"), "");
    assert_eq!(offered(&outside, "stack -C work start t"), "t1 t2");
}

#[test]
fn another_name_for_the_program_is_followed() {
    let repo = Repo::planned(&[1]);
    repo.sh(&format!("mkdir ../bin; ln -s {} ../bin/pstack", shell_words::quote(BIN)));
    assert_eq!(offered(&repo, "pstack start "), "t1");
    lacks(&repo.sh("pstack completions --help"), "(stack ");
    repo.sh("pstack manual ../man1");
    has(&repo.read("../man1/pstack-start.1"), "\npstack start");
}
