//! Publishing reviews, and what `status` and `sync` make of them, on each forge.

mod rounds;
mod set_up;

use crate::forges::{Fault, Host, Which};
use crate::harness::*;

/// A test for each forge, from one scenario.
macro_rules! on_every_forge {
    ($($(#[$slow:meta])? $scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            use crate::forges::{Host, Which};

            fn on(which: Which) {
                let (host, r) = Host::start(which);
                super::$scenario(&host, &r);
            }

            #[test]
            #[ignore = "slow"]
            fn github() {
                on(Which::Github);
            }

            #[test]
            $(#[$slow])?
            fn gitlab() {
                on(Which::Gitlab);
            }

            #[test]
            #[ignore = "needs gitea"]
            fn gitea() {
                on(Which::Gitea);
            }
        }
    )+};
}
pub(crate) use on_every_forge;

/// This many committed tickets and one more that is planned, with the forge's hooks installed.
pub fn prepare(r: &Repo, tickets: usize) {
    r.import(&vec![1; tickets + 1]);
    r.stack("hooks install forge");
    r.build(&vec![1; tickets]);
}

/// Each review as `ticket>base:state`.
pub fn shape(host: &Host) -> String {
    let reviews = host.reviews().into_iter().filter(|seen| seen.head.starts_with("stack/"));
    reviews
        .map(|seen| format!("{}>{}:{}", seen.head, seen.base, seen.state))
        .collect::<Vec<_>>()
        .join(" ")
        .replace("stack/p-", "")
}

/// Each fake, with a stack that is ready to submit.
pub fn fakes(tickets: usize) -> impl Iterator<Item = (Host, Repo)> {
    Host::fakes().inspect(move |(_, r)| prepare(r, tickets))
}

on_every_forge!(
    submit_opens_drafts_and_then_readies_them,
    sync_takes_the_forges_word_and_retargets,
    an_old_closed_review_is_not_the_open_one,
    reordered_tickets_are_not_marked_merged,
);

fn submit_opens_drafts_and_then_readies_them(host: &Host, r: &Repo) {
    r.sh("mkdir -p .github .gitlab/merge_request_templates; echo 'Checklist here' | tee .github/pull_request_template.md >.gitlab/merge_request_templates/Default.md
          git add .; git commit -qm template; git push -q; git config stack.label stacked");
    prepare(r, 2);
    r.stack("plan edit --intent '/close @reviewer <!-- stack:end --> done'");
    r.stack("ticket edit 1 --accept true");
    r.stack("submit --draft --reviewer reviewer");
    assert_eq!(shape(host), "t1>main:draft t2>t1:draft");
    r.stack("submit");
    assert_eq!(shape(host), "t1>main:open t2>t1:open");
    let first = &host.reviews()[0];
    assert_eq!(
        (&*first.title, &first.labels, &first.reviewers),
        ("t1", &vec!["stacked".to_owned()], &vec!["reviewer".to_owned()])
    );
    let second_url = r.show()["tickets"][1]["review"]["url"].take();
    for part in [
        "**t1** (this one)",
        second_url.as_str().unwrap(),
        "t3 (planned)",
        "- [x] task 1.1",
        "- [x] true",
        "-->\n\nChecklist here",
    ] {
        has(&first.body, part);
    }
    assert_eq!(first.body.matches("<!-- stack:end -->").count(), 1);
    lacks(&first.body, "@reviewer");
    lacks(&first.body, "\n/close");
    assert_eq!(each(&r.json("forge publish")["tickets"], "result"), "unchanged unchanged");
    assert_eq!(r.try_sh(&format!("grep -rq '{}' .git/stack", host.token())).code, 1);
}

fn sync_takes_the_forges_word_and_retargets(host: &Host, r: &Repo) {
    prepare(r, 3);
    r.stack("submit");
    host.approve(1);
    host.set_check(1, "success");
    host.request_changes(2);
    host.set_check(2, "failure");
    assert_eq!(each(&r.json("sync")["approved"], "slug"), "t1");
    let status = r.stack("status");
    has(&status, "reviewed           1/1 phases   #1 open, approved, checks passed");
    has(&status, "! 2 t2");
    has(&status, "changes requested by reviewer");
    assert!(status.find("checks failed: ci").unwrap() < status.find("#2 open").unwrap());

    // Nothing that git has here shows this squash to be the ticket.
    host.clone_beside(r).sh(
        "git switch -q stack/p-t1; echo other >f1.1; git commit -qa --amend -m other; git push -qf",
    );
    host.merge(1, "squash");
    r.sh("git update-ref -d refs/remotes/origin/stack/p-t1; git config --add remote.origin.uploadpack 'git -c uploadpack.hideRefs=refs/heads/stack/p-t1 upload-pack'");
    let synced = r.json("sync");
    assert_eq!(
        (each(&synced["merged"], "slug"), r.log("main..")),
        ("t1".into(), "phase 2.1, phase 3.1".into())
    );
    assert_eq!(shape(host), "t1>main:merged t2>main:open t3>t2:open");
}

fn an_old_closed_review_is_not_the_open_one(host: &Host, r: &Repo) {
    prepare(r, 1);
    r.stack("submit");
    host.close(1);
    r.stack("sync");
    has(&r.stack("status"), "#1 closed");
    r.sh("echo more >f1.1; stack amend; stack submit");
    assert_eq!(shape(host), "t1>main:closed t1>main:open");
    has(&r.stack("status"), "#2 open");
}

fn reordered_tickets_are_not_marked_merged(host: &Host, r: &Repo) {
    prepare(r, 2);
    r.sh("stack submit; stack ticket edit 2 --on trunk; stack ticket edit 1 --on 2; stack submit --all --no-verify");
    assert_eq!(shape(host), "t1>t2:open t2>main:open");
}

#[test]
fn nothing_is_written_twice_and_status_asks_nothing() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.writes();
        host.requests();
        r.sh("stack status; stack plan show; stack submit; stack hooks fire ticket.pushed");
        assert_eq!(host.requests(), 0);
        // As after a crash before anything was recorded.
        r.sh("stack ticket edit 1 --review-url ''; stack ticket edit 2 --review-url ''; stack forge publish; stack sync");
        assert_eq!(host.writes(), Vec::<String>::new());
        r.sh("echo more >f2.1; stack amend; stack submit");
        assert_eq!(host.writes().len(), 1);
    }
}

/// The end of the path that opens a review, on either fake.
fn fail_opening(host: &Host, times: usize, fault: impl Fn() -> Fault) {
    for path in ["/pulls", "/merge_requests"] {
        host.fail("POST", path, times, fault());
    }
}

#[test]
fn passing_faults_are_ridden_out_with_no_duplicate() {
    for fault in
        [|| Fault::Status(503), || Fault::LoseReply, || Fault::RateLimit { retry_after: 1 }]
    {
        for (host, r) in fakes(1) {
            fail_opening(&host, 1, fault);
            r.stack("submit");
            assert_eq!(shape(&host), "t1>main:open");
        }
    }
}

#[test]
#[ignore = "slow"]
fn lasting_faults_are_told_and_leave_the_push_done() {
    type Case = (fn() -> Fault, &'static str);
    let cases: [Case; 5] = [
        (|| Fault::Status(500), "forge_unavailable"),
        (|| Fault::Hang, "forge_unavailable"),
        (|| Fault::RateLimit { retry_after: 3600 }, "forge_unavailable"),
        (|| Fault::Status(403), "forge_denied"),
        (|| Fault::EchoToken, "forge_"),
    ];
    for (fault, code) in cases {
        for (host, r) in fakes(1) {
            r.sh("git config stack.forgeTimeout 1; rm .git/stack/hooks/ticket.pushed.d/*");
            fail_opening(&host, 1000, fault);
            let said = r.exits(4, "submit");
            lacks(&said, &host.token());
            has(&said, "stack hooks retry");
            assert_eq!(r.tickets("status"), "ready_for_review pending");
            has(r.json_exits(1, "forge publish")["error"]["code"].as_str().unwrap(), code);
        }
    }
}

#[test]
fn a_token_does_not_follow_a_redirect_to_another_host() {
    let (elsewhere, its_repo) = Host::start(Which::Github);
    let address = its_repo.sh("git config stack.forgeUrl");
    for (host, r) in fakes(1) {
        r.stack("submit");
        for (method, path) in [("POST", "/graphql"), ("GET", "/merge_requests/1")] {
            host.fail(
                method,
                path,
                1,
                Fault::Redirect(format!("{address}/api/v3/repos/acme/shop/pulls/1")),
            );
        }
        r.exits(1, "forge status");
        assert_eq!(elsewhere.requests(), 0);
    }
}

#[test]
fn without_a_token_or_a_forge_it_says_what_to_set_and_sync_goes_on() {
    for (_host, r) in fakes(1) {
        r.stack("submit");
        for tool in ["gh", "glab"] {
            r.script(&format!("../bin/{tool}"), "exit 1");
        }
        let env = r.read("../env");
        r.write("../env", "");
        has(&r.refuses("forge publish", "no_token"), "_TOKEN");
        has(&r.stack("sync"), "going on without the forge");
        for tool in ["gh", "glab"] {
            r.script(
                &format!("../bin/{tool}"),
                &format!("echo '{}'", env.trim().split_once('=').unwrap().1),
            );
        }
        has(&r.stack("forge status"), "#1 open");
        r.sh("git config --unset stack.forge; git config --unset stack.forgeUrl");
        has(&r.refuses("forge status", "no_forge"), "stack.forge");
    }
}

#[test]
#[ignore = "slow"]
fn long_lists_are_paged_and_a_long_plan_is_cut_to_fit() {
    for (host, r) in fakes(1) {
        host.pad(12);
        let tasks: String =
            (0..1100).map(|n| format!("- [x] {n} {}\n", "words ".repeat(170))).collect();
        r.write("../plan.md", &format!("# p\n\nThe intent.\n## t1\n### phase 1.1\n{tasks}## t2\n### phase 2.1\n- [ ] task 2.1\n"));
        r.sh("stack plan import --update ../plan.md -q; stack submit");
        let review = host.reviews().pop().unwrap();
        has(&review.body, "Cut to fit");
        has(&review.body, "t2 (planned)");
        host.approve(review.number);
        host.pad(12);
        assert_eq!(each(&r.json("sync")["approved"], "slug"), "t1");
    }
}

#[test]
fn a_hook_of_the_users_can_record_its_review() {
    let r = Repo::stacked(&[1]);
    r.hook(
        "ticket.pushed",
        "\"$STACK_BIN\" ticket edit \"$TICKET_SLUG\" --review-url http://127.0.0.1/pull/41",
    );
    r.sh("stack submit; stack hooks fire ticket.pushed; stack sync");
    has(&r.stack("status"), "1/1 phases   #41\n");
    has(&r.stack("undo"), "Undid: submit");
    r.refuses("ticket edit 1 --review-url 'javascript:x'", "invalid_input");
}

#[test]
fn a_global_forge_setting_sends_no_token_to_whatever_host_a_clone_has() {
    let (host, r) = Host::start(Which::Github);
    prepare(&r, 1);
    r.stack("submit");
    r.script("../bin/gh", "exit 1");
    r.sh("git remote set-url origin \"$(git config stack.forgeUrl)/acme/shop.git\"; git config --remove-section stack; git config --global stack.forge github");
    host.requests();
    r.refuses("forge status", "no_token");
    assert_eq!(host.requests(), 0);
    r.sh("git config stack.forge github; stack forge status");
}

#[test]
fn a_submit_with_nothing_to_push_still_updates_the_reviews() {
    for (host, r) in fakes(1) {
        r.stack("submit --label one");
        let invites =
            |writes: Vec<String>| writes.iter().filter(|write| write.ends_with("/labels")).count();
        assert!(invites(host.writes()) <= 1, "each of the submit's events sent the label");
        r.sh("stack ticket edit 1 --name Renamed; stack submit --reviewer reviewer");
        let seen = &host.reviews()[0];
        assert_eq!((&*seen.title, &seen.reviewers[..]), ("Renamed", &["reviewer".to_owned()][..]));
        host.requests();
        r.stack("submit");
        assert_eq!(host.requests(), 0);
    }
}

#[test]
fn forge_status_finds_a_bad_token_before_there_is_a_review() {
    for (_host, r) in fakes(1) {
        r.stack("forge status");
        r.write("../env", "GH_TOKEN=wrong\nGITLAB_TOKEN=wrong\n");
        r.refuses("forge status", "forge_denied");
    }
}

#[test]
fn status_draws_a_ticket_above_the_one_it_stands_on() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack ticket edit 2 --on trunk; stack ticket edit 1 --on 2");
    let picture = r.stack("status");
    assert!(picture.find(" t1 ").unwrap() < picture.find(" t2 ").unwrap(), "{picture}");
}
