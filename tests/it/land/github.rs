//! GitHub's native stacks, and its weaker tokens.

use crate::forges::{Host, Which};
use crate::harness::*;
use crate::reviews::{prepare, shape};

fn github(tickets: usize) -> (Host, Repo) {
    let (host, r) = Host::start(Which::Github);
    prepare(&r, tickets);
    (host, r)
}

fn stacks(host: &Host) -> Vec<Vec<u64>> {
    host.with_model(|model| {
        model.stacks.iter().flatten().filter(|it| !it.is_empty()).cloned().collect()
    })
}

#[test]
fn the_reviews_are_registered_as_a_stack_and_land_as_one() {
    let (host, r) = github(3);
    r.sh("git config stack.nativeStacks true; stack submit 2");
    assert_eq!(stacks(&host), [[1, 2]]);
    r.stack("submit");
    assert_eq!(stacks(&host), [[1, 2, 3]]);
    host.writes();
    r.stack("land 2 --method squash");
    assert_eq!(host.writes(), ["PUT /api/v3/repos/acme/shop/pulls/2/merge-async"]);
    assert_eq!(shape(&host), "t1>main:merged t2>main:merged t3>main:open");
    r.stack("land --method squash");
    assert_eq!(
        r.sh("cat f1.1 f2.1 f3.1; git branch --format='%(refname:short)'"),
        "1.1\n2.1\n3.1\nmain"
    );
}

#[test]
fn a_stack_that_someone_else_made_is_made_again_after_a_reshaping() {
    let (host, r) = github(3);
    r.stack("submit");
    assert!(stacks(&host).is_empty());
    host.with_model(|model| model.stacks = Some(vec![vec![1, 2, 3]]));
    r.sh("stack ticket move 3 2; stack submit --all");
    assert_eq!(shape(&host), "t1>main:open t2>t3:open t3>t1:open");
    assert_eq!(stacks(&host), [[1, 3, 2]]);
}

#[test]
fn a_server_without_native_stacks_is_told_of_once() {
    let (host, r) = github(2);
    host.with_model(|model| model.stacks = None);
    r.sh("git config stack.nativeStacks true");
    assert_eq!(r.stack("submit").matches("no native stacks").count(), 1);
    lacks(&r.stack("land"), "native");
    assert_eq!(shape(&host), "t1>main:merged t2>main:merged");
}

#[test]
fn a_token_that_cannot_read_checks_goes_by_the_merge_state() {
    let (host, r) = github(1);
    r.sh("stack submit; git config stack.landTimeout 1");
    host.with_model(|model| model.has_weak_token = true);
    host.set_check(1, "failure");
    has(&r.exits(1, "land"), "hidden from this token");
    host.set_check(1, "success");
    r.stack("land");
}

#[test]
fn a_failed_check_on_a_later_page_counts() {
    let (host, r) = github(1);
    r.stack("submit");
    host.pad(12);
    host.set_check(1, "failure");
    r.refuses("land --dry-run", "checks_failed");
}

#[test]
fn a_fork_in_the_same_organisation_is_named() {
    let (host, r) = github(1);
    host.fork(&r);
    r.sh("mv ../author/shop.git ../acme/shop-fork.git; ln -s ../acme/shop-fork.git ../author/shop.git
          git remote set-url fork ../acme/shop-fork.git; stack submit");
    assert_eq!(shape(&host), "t1>main:open");
}
