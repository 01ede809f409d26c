//! Remotes that ask who we are.

use super::servers::{PASSWORD, Server, USER};
use super::whole_loop::{Loop, clone, forge};
use crate::harness::tools::program;
use crate::harness::*;

/// Both commands fail at once with what git said, and change nothing on either side.
fn assert_locked_out(r: &Repo, words: &str) {
    let pushed = r.origin().rev("stack/p-t3");
    r.stack(&format!("amend 3/1 -m '{words}'"));
    has(&r.refuses("submit", "push_failed"), words);
    has(&r.refuses("sync", "fetch_failed"), words);
    assert_eq!(r.origin().rev("stack/p-t3"), pushed);
}

#[test]
#[ignore = "slow"]
fn over_http_with_a_credential_helper() {
    let forge = forge("", "");
    let r = clone(&forge, "");
    let server = Server::http(&r);
    let helper = |password: &str| {
        let body = format!("echo $1 >>~/asked; echo username={USER}; echo password={password}");
        r.script("../helper", &body);
    };
    helper(PASSWORD);
    r.sh(&format!(
        "git remote set-url origin {}; git config credential.helper ~/helper",
        server.url
    ));
    Loop::default().run(&r, &forge);
    has(&r.read("../asked"), "get\nstore\n");

    helper("wrong");
    assert_locked_out(&r, "Authentication failed");
    r.sh("git config --unset credential.helper");
    assert_locked_out(&r, "terminal prompts disabled");
}

#[test]
#[ignore = "needs ssh and sshd"]
fn over_ssh() {
    let sshd = program("sshd");
    let forge = forge("", "");
    let r = clone(&forge, "");
    let server = Server::ssh(&r, &sshd);
    r.sh(&format!("git remote set-url origin '{}'", server.url));
    r.sh("git ls-remote || { cat ~/ssh/log; false; }");
    Loop::default().run(&r, &forge);
    has(&r.read("../ssh/log"), "Accepted publickey");

    r.write("../ssh/allowed", "");
    assert_locked_out(&r, "Permission denied");
}
