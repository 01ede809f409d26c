//! Finding the forge and its token, and saying once what is missing.

use super::{prepare, shape};
use crate::forges::{Host, Which};
use crate::harness::*;
use crate::terminal::{answer, on_terminal};

#[test]
fn an_unknown_forge_is_reported_at_the_install_and_once_at_a_submit() {
    let r = Repo::stacked(&[1, 1, 1]);
    has(&r.stack("hooks install forge"), "no pull request can be opened yet");
    assert_eq!(r.exits(4, "submit").matches("not a forge").count(), 1);
    assert_eq!(r.json("hooks list")["failed"].as_array().unwrap().len(), 6);
}

#[test]
fn an_ssh_alias_is_resolved() {
    let r = Repo::stacked(&[1]);
    r.script("../bin/gh", "exit 1");
    r.script("../bin/ssh", "test \"$*\" = '-G -- work'; echo 'hostname github.example.test'");
    r.sh("git remote set-url origin work:acme/shop.git");
    has(&r.refuses("forge status", "no_token"), "for github.example.test");
}

#[test]
fn an_expired_token_of_glabs_is_renewed() {
    let (host, r) = Host::start(Which::Gitlab);
    prepare(&r, 1);
    r.write("../env", "");
    r.write("../token", "expired");
    r.script(
        "../bin/glab",
        &format!("case $1 in auth) echo {} >~/token;; *) cat ~/token; esac", host.token()),
    );
    r.stack("submit");
    assert_eq!(shape(&host), "t1>main:open");
}

#[test]
fn the_first_submit_on_a_terminal_offers_to_open_the_reviews() {
    for (key, reviews) in [("y", "t1>main:open"), ("n", "")] {
        let (host, r) = Host::start(Which::Github);
        r.import(&[1]);
        r.build(&[1]);
        let mut session = on_terminal(&r, "stack submit && stack submit");
        answer(&mut session, "Open pull requests on 127.0.0.1", key);
        session.exp_string("exit=0").unwrap();
        assert_eq!(shape(&host), reviews);
    }
}
