//! Settings that change what is stored: filters, merge drivers and signatures.

use super::whole_loop::{Loop, clone, forge};
use crate::harness::tools::{program, require_git};
use crate::harness::*;

fn with_lfs() -> (Repo, Repo) {
    program("git-lfs");
    let forge = forge("", "git lfs install; git lfs track '*.bin'; echo first >first.bin");
    let r = clone(&forge, "");
    r.sh("git lfs install");
    (r, forge)
}

/// A file as a new clone of `branch` gets it.
fn downloaded(r: &Repo, branch: &str, file: &str) -> String {
    r.sh(&format!("cd; git clone -q --template= -b {branch} \"file://$HOME/origin.git\" fresh; cat fresh/{file}"))
}

#[test]
#[ignore = "needs git-lfs"]
fn with_lfs_pointers_are_committed_and_objects_uploaded() {
    let (r, forge) = with_lfs();
    Loop {
        each_phase: "echo $phase >>big.bin",
        on_trunk: "echo trunk >trunk.bin",
        always: "grep -qx 1.1 big.bin; git show HEAD:big.bin | grep '^oid sha256:'",
    }
    .run(&r, &forge);
    assert_eq!(r.read("trunk.bin"), "trunk\n");
    assert_eq!(downloaded(&r, "stack/p-t3", "big.bin"), "1.1\n1.2\n2.1\n3.1");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_objects_are_uploaded_even_when_the_hook_is_skipped() {
    let (r, _forge) = with_lfs();
    r.import(&[1]);
    r.stack("start");
    r.commit("big.bin", "big\n");
    r.stack("submit --no-verify");
    assert_eq!(downloaded(&r, "stack/p-t1", "big.bin"), "big");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn with_ssh_signing_every_commit_verifies() {
    program("ssh-keygen");
    let forge = forge("", "");
    let r = clone(&forge, "-c gpg.format=ssh -c commit.gpgSign=true");
    r.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; echo \"test@example.test $(cat ~/key.pub)\" >~/signers
          git config user.signingKey ~/key; git config gpg.ssh.allowedSignersFile ~/signers");
    Loop { always: "git verify-commit $(git rev-list main..HEAD)", ..Loop::default() }
        .run(&r, &forge);
    assert_eq!(r.sh("git log --format=%G? main.."), "G\nG");
}

/// The driver keeps every line of both sides, in order.
const DRIVER: &str = "git config --global merge.sorted.driver 'sort -u -o %A %A %B'";

#[test]
#[ignore = "slow"]
fn with_a_merge_driver() {
    let forge =
        forge("", &format!("{DRIVER}; echo 'list merge=sorted' >.gitattributes; echo 0 >list"));
    let r = clone(&forge, "");
    Loop { each_phase: "echo $phase >>list", on_trunk: "echo 1.5 >>list", ..Loop::default() }
        .run(&r, &forge);
    assert_eq!(r.read("list"), "0\n1.1\n1.2\n1.5\n2.1\n3.1\n");
}

#[test]
#[ignore = "needs git 2.43"]
fn a_merge_driver_counts_when_its_attribute_is_not_checked_out() {
    require_git(43);
    for (setup, on_trunk) in [
        ("true", "echo 'list merge=sorted' >out/.gitattributes"),
        ("git sparse-checkout set in", "echo 'list merge=sorted' >out/.gitattributes"),
        ("echo 'list merge=sorted' >.gitattributes", "true"),
    ] {
        let forge = forge("", &format!("{DRIVER}; mkdir out; echo 0 >out/list"));
        let r = clone(&forge, "");
        r.import(&[1]);
        r.stack("start");
        r.commit("out/list", "0\n1\n");
        r.sh(setup);
        forge.sh(&format!(
            "{on_trunk}; echo 2 >>out/list; git add -A; git commit -qm 2; git push -q"
        ));
        r.stack("sync");
        assert_eq!(r.sh("git show HEAD:out/list"), "0\n1\n2", "{setup}");
    }
}

#[test]
#[ignore = "needs git 2.43"]
fn a_merge_driver_does_not_count_once_trunk_has_removed_its_attribute() {
    require_git(43);
    let r = Repo::planned(&[1]);
    r.sh("git config merge.ours.driver true; echo 'list merge=ours' >.gitattributes; seq 9 >list
          git add list .gitattributes; git commit -qm list; stack start
          sed -i s/1/mine/ list; stack commit-phase");
    r.on_trunk("git rm -q .gitattributes; sed -i s/9/theirs/ list");
    r.stack("restack");
    assert_eq!(r.sh("grep '[a-z]' list"), "mine\ntheirs");
}

#[test]
#[ignore = "slow"]
fn with_autocrlf() {
    let forge = forge("", "");
    let r = clone(&forge, "-c core.autocrlf=true");
    Loop {
        each_phase: "printf '%s\\r\\n' $phase >>text",
        always: "git ls-files --eol shared text | grep -c '^i/lf  *w/crlf' | grep -x 2",
        ..Loop::default()
    }
    .run(&r, &forge);
    r.write("text", &r.read("text").replace("3.1", "three"));
    r.stack("absorb");
    assert_eq!(r.sh("git show HEAD:text"), "1.1\n1.2\n2.1\nthree");
}

#[test]
fn a_large_index_ends_in_the_checksum_that_git_would_write() {
    for (init, hash, length) in [("", "sha1sum", 20), ("--object-format=sha256", "sha256sum", 32)] {
        let r = Repo::folder();
        r.sh(&format!(
            "git init -q -b main {init}; mkdir many
            for n in $(seq 1200); do : >many/$n-{}; done; git add .; git commit -qm many",
            "x".repeat(200)
        ));
        let trailer =
            || r.sh(&format!("tail -c {length} .git/index | od -An -v -tx1 | tr -d ' \\n'"));
        for script in
            ["echo 1 >one; stack create -am One", "echo 2 >two; stack create -am Two", "stack down"]
        {
            has(
                &r.sh(&format!("export GIT_TRACE2=~/trace2; : >~/trace2; {script}; cat ~/trace2")),
                "index.skipHash=true",
            );
            let expected = r.sh(&format!("head -c -{length} .git/index | {hash} | cut -d' ' -f1"));
            assert_eq!((trailer(), r.changes()), (expected, String::new()), "{script}");
        }
        r.sh("git config index.skipHash true; : >~/trace2");
        lacks(&r.sh("GIT_TRACE2=~/trace2 stack up; cat ~/trace2"), "index.skipHash=true");
    }
}
