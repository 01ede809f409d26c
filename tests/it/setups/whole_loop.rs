//! One week's work, the same in every set-up.

use crate::harness::*;
use crate::sync::squash;

/// Makes `origin.git` with three commits, and returns the clone that plays the forge.
///
/// `options` are for `git init`, and `script` adds to the first commit.
pub fn forge(options: &str, script: &str) -> Repo {
    let forge = Repo::folder();
    forge.write("shared", SHARED);
    forge.sh(&format!(
        "git init -q --template= {options} .; git init -q --template= --bare {options} ../origin.git
         git remote add origin \"file://$HOME/origin.git\"
         {script}
         for n in 1 2 3; do mkdir -p old; echo $n >old/file; git add -A; git commit -qm $n; done
         git push -qu origin main"
    ));
    forge
}

/// The user's own clone, beside the forge's.
pub fn clone(forge: &Repo, options: &str) -> Repo {
    forge.sh(&format!("git clone -q --template= {options} \"file://$HOME/origin.git\" ../mine"));
    forge.at("../mine")
}

/// What a set-up adds to the loop, as shell scripts.
#[derive(Default)]
pub struct Loop<'a> {
    /// Edits that go into each phase, which is named by `$phase`.
    pub each_phase: &'a str,
    /// Edits that go into the commit that moves trunk.
    pub on_trunk: &'a str,
    /// Must succeed after every step.
    pub always: &'a str,
}

impl Loop<'_> {
    /// Ends on the third ticket, with the first merged and the others pushed.
    pub fn run(&self, r: &Repo, forge: &Repo) {
        self.build(r);
        self.submit(r, forge, &["t1", "t2", "t3"]);
        self.amend_and_undo(r);
        self.restack(r);
        r.sh("git gc -q");
        self.follow_trunk(r, forge);
        self.submit(r, forge, &["t1", "t2", "t3"]);
        self.follow_squash(r, forge);
        self.submit(r, forge, &["t2", "t3"]);

        assert_eq!(r.log("origin/main.."), "phase 2.1, phase 3.1");
        let files = forge.sh(
            "for f in code amended by-hand f2 f3 shared; do git show origin/stack/p-t3:$f; done",
        );
        assert_eq!(files, "1.2\namended\nby hand\nboth\n3.1\none\n2\n3\n4\n5\n6\n7\n8\n9\nten");
        r.sh("stack doctor; git fsck --no-dangling");
    }

    /// Runs a script that must leave the stack sound and the work tree clean.
    #[track_caller]
    fn step(&self, r: &Repo, script: &str) {
        r.sh(script);
        assert_eq!(r.changes(), "", "after {script}");
        r.sh(self.always);
    }

    fn build(&self, r: &Repo) {
        r.import(&[2, 1, 1]);
        for (phase, edit) in [
            ("1.1", "stack start; echo $phase >code"),
            ("1.2", "echo $phase >code; sed s/10/ten/ shared >new; mv new shared"),
            ("2.1", "stack start; echo $phase >f2"),
            ("3.1", "stack start; echo $phase >f3"),
        ] {
            self.step(
                r,
                &format!("phase={phase}; {edit}\n{}\nstack commit-phase", self.each_phase),
            );
        }
        assert_eq!(r.log("main.."), "phase 1.1, phase 1.2, phase 2.1, phase 3.1");
        r.assert_stacked();
    }

    fn submit(&self, r: &Repo, forge: &Repo, tickets: &[&str]) {
        self.step(r, "stack submit");
        forge.sh("git fetch -q");
        for ticket in tickets {
            let branch = format!("stack/p-{ticket}");
            assert_eq!(forge.rev(&format!("origin/{branch}")), r.rev(&branch));
        }
    }

    fn amend_and_undo(&self, r: &Repo) {
        let before = r.rev("HEAD");
        self.step(r, "echo amended >amended; stack amend 1/1");
        assert_eq!(r.sh("git show stack/p-t1~:amended"), "amended");
        let after = r.rev("HEAD");
        r.sh("stack undo");
        assert_eq!((r.rev("HEAD"), r.read("amended").trim()), (before, "amended"));
        self.step(r, "stack redo");
        assert_eq!(r.rev("HEAD"), after);
    }

    fn restack(&self, r: &Repo) {
        self.step(
            r,
            "stack switch 1; echo by hand >by-hand; git add by-hand; git commit -q --amend --no-edit
             stack switch 3; stack restack",
        );
        assert_eq!(r.read("by-hand").trim(), "by hand");
        r.assert_stacked();
    }

    /// Trunk edits a file of the first ticket, which merges, and one of the second, which does not.
    fn follow_trunk(&self, r: &Repo, forge: &Repo) {
        forge.sh(&format!(
            "sed 1s/1/one/ shared >new; mv new shared; echo trunk >f2\n{}
             git add -A; git commit -qm moved; git push -q",
            self.on_trunk
        ));
        let before = r.rev("HEAD");
        let resolve = || {
            let stopped = r.try_sh("stack sync");
            assert_eq!(stopped.code, 3, "{}{}", stopped.out, stopped.err);
            has(&r.read("f2"), "<<<<<<< ");
            r.sh("echo both >f2; git add f2");
        };
        resolve();
        self.step(r, "stack abort");
        assert_eq!((r.branch(), r.rev("HEAD")), ("stack/p-t3".into(), before));
        resolve();
        self.step(r, "stack continue");
        assert_eq!(r.rev("stack/p-t1~2"), forge.rev("main"));
        r.assert_stacked();
    }

    fn follow_squash(&self, r: &Repo, forge: &Repo) {
        forge.sh(&format!(
            "{}; echo later >later; git add later; git commit -qm later; git push -q",
            squash("t1")
        ));
        self.step(r, "stack sync");
        assert_eq!(r.tickets("merged"), "true false false");
        lacks(&r.branches(), "stack/p-t1");
        self.step(r, "stack undo");
        has(&r.branches(), "stack/p-t1");
        self.step(r, "stack redo");
        assert_eq!(r.rev("stack/p-t2~"), forge.rev("main"));
        r.assert_stacked();
    }
}
