//! A review's rounds: who is asked, what is told, and what comes next.

use super::{fakes, on_every_forge, prepare};
use crate::forges::{Host, Which};
use crate::harness::*;

on_every_forge!(an_approval_outlasts_asking_for_its_reviewer, a_submit_tells_of_each_thing_once);

fn an_approval_outlasts_asking_for_its_reviewer(host: &Host, r: &Repo) {
    prepare(r, 2);
    r.stack("submit --reviewer reviewer");
    host.approve(1);
    r.sh("echo more >f2.1; stack amend; stack submit --reviewer reviewer");
    r.stack("forge publish --reviewer @reviewer");
    assert_eq!(each(&r.json("sync")["approved"], "slug"), "t1");
}

#[test]
fn on_github_too_someone_who_approves_is_not_asked_again() {
    let (host, r) = fakes(2).next().unwrap();
    r.stack("submit");
    host.approve(1);
    host.writes();
    r.stack("submit --reviewer reviewer");
    let writes = host.writes();
    assert_eq!(writes.len(), 1, "{writes:?}");
    has(&writes[0], "/pulls/2/requested_reviewers");
}

#[test]
#[ignore = "needs gitea"]
fn on_gitea_a_later_request_withdraws_an_approval() {
    let (host, r) = Host::start(Which::Gitea);
    prepare(&r, 1);
    r.stack("submit");
    host.approve(1);
    has(&r.stack("forge status"), "approved");
    host.ask_again(1);
    lacks(&r.stack("forge status"), "approved");
}

fn a_submit_tells_of_each_thing_once(host: &Host, r: &Repo) {
    prepare(r, 3);
    has(&r.stack("forge status"), "access works");
    let said = r.stack("submit --reviewer nobody --label stacked");
    let times = |said: &str, part: &str| said.matches(part).count();
    assert_eq!(
        ["Opened", "Updated", "remote:"].map(|part| times(&said, part)),
        [3, 0, 0],
        "{said}"
    );
    assert_eq!(times(&said, "could not add reviewer nobody"), 1, "{said}");
    assert!(host.reviews().iter().all(|review| review.labels == ["stacked"]));
    r.sh("echo more >f3.1; stack amend");
    let said = r.stack("submit --reviewer nobody");
    assert_eq!(times(&said, "could not add reviewer nobody"), 1, "{said}");
    lacks(&said, "remote:");
}

#[test]
fn a_request_for_changes_is_news_once_and_next_until_it_is_answered() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.request_changes(1);
        host.set_check(2, "failure");
        let said = r.stack("sync");
        has(&said, "changes are requested on #1");
        has(&said, "checks have failed on #2");
        lacks(&r.stack("sync"), "warning");
        r.sh("echo mended >f2.1; stack amend");
        assert_eq!(each(&r.json("next")["ready"], "action"), "submit switch start");
        r.sh("echo answered >f1.1; stack amend 1; stack submit; stack sync");
        has(&r.stack("status"), "changes requested");
        lacks(&r.stack("next"), "Make the changes");
    }
}
