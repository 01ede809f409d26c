//! An example or two of each command, for `--help`, the man pages and the command reference.

/// Each line belongs to the command that its first words name.
const EXAMPLES: &str = r#"
plan new "Limit requests per API key" --slug rate-limit
plan import plan.md
plan import plan.md --update
plan import backlog/tasks --skip-done
plan check plan.md --explain
plan writeback
plan check plan.md
plan list --all
plan show --json
plan use rate-limit
plan edit --decision "Counts live in Redis"
plan edit --editor
plan accept
plan complete
plan abandon --plan rate-limit
plan reopen --plan rate-limit
plan render --stdout
plan export --format json
plan graph --format mermaid
plan draft "Limit requests per API key" --slug rate-limit
plan draft --slug rate-limit --feedback "Leave the dashboard out"
plan publish --dry-run
plan intake
plan push
plan pull rate-limit
ticket add "Token bucket" --scope 'src/**' --accept 'cargo test limit'
ticket edit 2 --name "Middleware" --skill http
ticket edit dashboard --after "" --on trunk
ticket move dashboard 2
ticket drop dashboard
ticket restore dashboard
ticket abandon 2
ticket reopen 2
ticket approve 3
ticket freeze 1
ticket unfreeze 1
phase add token-bucket "Count tokens"
phase edit 1/2 --name "Share counts between servers"
phase move 1/3 2
phase drop 1/3
phase restore 1/3
task add 1/1 "Refill at a fixed rate"
task edit 1/1/2 --text "Refill once a second"
task start 1/1/2
task done 1/1/2
task reopen 1/1/2
task drop 1/1/3
task approve 2/1/1
start
start dashboard --worktree ../dashboard
commit-phase
commit-phase 1/2 -m "Share counts between servers" -- src/limit
submit
submit --all --draft
reviewed 1
complete token-bucket
status
status --watch
next --json
diff 2
verify
verify --all --again
switch middleware
switch trunk
up 2
down
top
bottom
get ada/api
get '#41'
adopt schema api ui --intent "Add billing"
amend 1/2
amend 1/2 --staged -m "Share counts through Redis"
reword 1/2 -m "Share counts between servers"
absorb --dry-run
create -am "Count requests per key"
create --insert -m "Add the counter's table" -- db/
commit -am "Reset the counters hourly"
log
fold
split --at 2/3
split -m "Add the migration" -- db/
split --by-plan --from prototype
ticket delete 2 --close-review
phase squash 1/3
phase delete 1/2
phase move 2/1 1/3
adopt
sync --all
restack
sync --push
land 2 --method squash
continue
continue --agent claude
abort
undo
redo
history --limit 10
run --dry-run
run --worker ~/bin/agent.sh --jobs 3 --submit
run --agent claude --budget 20
answer 2 "Keep the counts in Redis"
logs
logs 2 --follow
feedback
feedback reply 3fa1c2 "Renamed it" --resolve
feedback resolve 3fa1c2
address --agent claude --submit
mcp -C ~/src/shop
skills list
skills show execute
skills install --user
hooks list
hooks install forge
hooks trust
hooks retry
hooks fire ticket.ready_for_review 1
hooks query phase-name
forge publish --label backend
forge status
doctor --fix
completions zsh
manual ~/.local/share/man/man1
demo
"#;

/// A command with subcommands shows the first example of this many of them.
const SHOWN: usize = 4;
const FIRST_STEPS: [&str; 4] = ["plan import plan.md", "start", "commit-phase", "submit"];

/// The arguments of the examples for the command at `path`, such as `["plan", "new"]`.
pub(super) fn of(path: &[&str], command: &clap::Command) -> Vec<&'static str> {
    if path.is_empty() {
        return FIRST_STEPS.into();
    }
    if command.has_subcommands() {
        let firsts = command.get_subcommands().filter_map(|inner| {
            of(&[path, &[inner.get_name()]].concat(), inner).into_iter().next()
        });
        return firsts.take(SHOWN).collect();
    }
    EXAMPLES
        .lines()
        .filter(|line| line.split(' ').take(path.len()).eq(path.iter().copied()))
        .collect()
}
