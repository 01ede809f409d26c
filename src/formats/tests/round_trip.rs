//! Importing an export gives the same plan, whatever text is in it.

use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::select;
use pulldown_cmark::{Event, Parser};

use super::*;
use crate::formats::order::clamp_depths;
use crate::formats::{Format, export, render, update};
use crate::model::naming::{Noun, slug};
use crate::model::{
    Approval, Check, On, Phase, PhaseStatus, PlanType, Task, Ticket, TicketKind, TicketStatus, Time,
};

#[rustfmt::skip]
const NASTY: &[&str] = &[
    "a", "word", " ", "  ", "\n", "\n\n", "\t", "\r", "#", "## ", "- ", "- [ ] ", "1. ", "1", "> ", "`", "`x`",
    "```", "~~", "~", "**", "*", "_", "\\", "[", "]", "(", ")", ".", ":", "---", "===", "<b>", "<!--", "&",
    "&amp;", "&#27;", "&lt;", "\u{1b}[2J", "\u{85}", "\u{a0}", "\u{3000}", "\u{202e}", "\u{feff}", "é", "語",
    "\"", "'", "$", ", ", "|", "[P]", "(P)", "[approval]", "[abc1234]", " (dropped)", "`accept: x`", "[a](b)",
    "[a]: b", "Task 1: ", "**Slug:** ", "Acceptance:", "Closed Decisions", "`x` exits 0", "trunk", "null",
];

fn any_text() -> impl Strategy<Value = String> {
    vec(select(NASTY), 0..6).prop_map(|pieces| pieces.concat())
}

fn text() -> impl Strategy<Value = String> {
    any_text().prop_map(|text| if text.trim().is_empty() { "x".into() } else { text })
}

fn approval() -> impl Strategy<Value = Approval> {
    select(vec![Approval::NotNeeded, Approval::Required])
}

fn task() -> impl Strategy<Value = Task> {
    use TaskStatus::*;
    let status = select(&[Pending, InProgress, Done, Dropped][..]);
    (text(), any_text(), status, any::<(bool, bool)>(), 0..3u8, approval()).prop_map(
        |(text, detail, status, (parallel, optional), depth, approval)| Task {
            detail,
            status,
            parallel,
            optional,
            depth,
            approval,
            ..Task::new(text)
        },
    )
}

fn phase() -> impl Strategy<Value = Phase> {
    let status = select(&[PhaseStatus::Active, PhaseStatus::Dropped][..]);
    (text(), any_text(), status, vec(task(), 0..3)).prop_map(|(name, detail, status, mut tasks)| {
        clamp_depths(&mut tasks);
        Phase { detail, status, tasks, ..Phase::new(name) }
    })
}

/// A ticket, and two numbers that choose what it waits for and stacks on.
fn ticket() -> impl Strategy<Value = (Ticket, (usize, usize))> {
    let check = prop_oneof![
        (text(), of(any_text())).prop_map(|(command, prints)| Check::Command { command, prints }),
        text().prop_map(|text| Check::Manual { text }),
    ];
    let globs = vec(select(&["src/**", "*.{c,h}", "a b/", "docs/`x`.md", "no"][..]), 0..3);
    let kind = select(&[TicketKind::Auto, TicketKind::Human][..]);
    let gates = (globs, vec(check, 0..3), any::<bool>(), kind, approval());
    let status = select(&[TicketStatus::Pending, TicketStatus::Pending, TicketStatus::Dropped][..]);
    let ticket = (text(), any_text(), status, vec(text(), 0..3), gates, vec(phase(), 0..3));
    let ticket = ticket.prop_map(|(name, detail, status, skills, gates, phases)| {
        let (globs, acceptance, milestone, kind, approval) = gates;
        let write_scope = globs.into_iter().map(Into::into).collect();
        let blank = Ticket::new(slug(&name, Noun::Ticket), name, Time::now());
        Ticket {
            detail,
            status,
            skills,
            write_scope,
            acceptance,
            milestone,
            kind,
            approval,
            phases,
            ..blank
        }
    });
    (ticket, (0..4usize, 0..4usize))
}

fn any_plan() -> impl Strategy<Value = Plan> {
    let kind = of(Just(PlanType::Bug));
    let own = (text(), of(text()), of(text()), kind, vec(text(), 0..3), any_text(), any::<bool>());
    (own, vec(ticket(), 0..4)).prop_map(|(own, tickets)| {
        let (intent, title, source, plan_type, closed_decisions, notes, placed) = own;
        let blank = Plan::new(slug(&intent, Noun::Plan), intent, Time::now());
        let mut plan = Plan { title, source, plan_type, closed_decisions, notes, ..blank };
        plan.branch = placed.then(|| "feature/NA-1".parse().unwrap());
        plan.base_ref = placed.then(|| "origin/main~2".into());
        for (mut ticket, (after, on)) in tickets {
            let earlier = Vec::from_iter(plan.tickets.iter().map(|earlier| earlier.id));
            ticket.depends_on = earlier.get(after..).map(<[_]>::to_vec);
            let otherwise = if on == 3 { On::Trunk } else { On::Previous };
            ticket.on = earlier.get(on).map_or(otherwise, |&id| On::Ticket(id));
            ticket.slug =
                ticket.slug.unique(|slug| plan.tickets.iter().any(|it| *it.slug == *slug));
            plan.tickets.push(ticket);
        }
        plan
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn importing_an_export_gives_the_same_plan(plan in any_plan()) {
        let exports = [Format::Stack, Format::Tasks, Format::Json].map(|it| (it, export(&plan, it).unwrap()));
        for (format, text) in exports.into_iter().chain([(Format::Stack, render(&plan, "stack/"))]) {
            prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{}", text);
            let document = document(&text);
            prop_assert_eq!(document.format, format);
            prop_assert_eq!(comparable(&document.plan), comparable(&plan), "{}", text);
            let updated = update(&plan, &Document { is_current: true, ..document }).unwrap();
            prop_assert_eq!((&updated.plan, updated.changes), (&plan, vec![]));
        }
    }

    #[test]
    fn no_text_becomes_html(plan in any_plan()) {
        let text = render(&plan, "stack/");
        let is_html = |event| matches!(event, Event::Html(_) | Event::InlineHtml(_));
        prop_assert!(!Parser::new(&text).any(is_html), "{}", text);
    }
}

#[test]
fn a_file_carries_no_git_state_and_grants_no_approval() {
    let mut plan = super::update::under_way();
    let granted = Approval::Granted { by: "Ada <ada@example.test>".into(), at: Time::now() };
    plan.tickets[0].approval = granted.clone();
    plan.tickets[0].phases[0].tasks[0].approval = granted;
    let exports = [Format::Stack, Format::Tasks, Format::Json].map(|it| export(&plan, it).unwrap());
    for text in exports.into_iter().chain([render(&plan, "stack/")]) {
        let document = document(&text);
        let ticket = &document.plan.tickets[0];
        assert_eq!(
            (ticket.status, ticket.branch(), ticket.phases[0].commit()),
            (TicketStatus::Pending, None, None)
        );
        assert_eq!(
            [&ticket.approval, &ticket.phases[0].tasks[0].approval],
            [&Approval::Required; 2]
        );
        assert_eq!(update(&plan, &document).unwrap().plan, plan);
    }
    assert!(export(&plan, Format::Kiro).unwrap_err().hint.contains("`tasks`"));
}

#[test]
fn the_rendered_plan() {
    let mut plan = super::update::under_way();
    plan.base_branch = "main".parse().ok();
    plan.tickets[0].skills = vec!["rust".into()];
    plan.tickets[1].status = TicketStatus::Dropped;
    plan.tickets[2].write_scope = vec!["web/**".into()];
    let expected = "\
> Generated by `stack plan render`, which overwrites this file. `stack plan edit --editor` changes the plan.

# limits

Limit requests per key.

- **Title:** Limits
- **Status:** in progress

## 1. Bucket

- **Slug:** `bucket`
- **Branch:** `stack/limits-bucket`
- **Stacks on:** `main`
- **Status:** in progress
- **Skills:** `rust`

### Count [abababa]

- [x] Add the counter

### Refill

- [ ] Add the clock
- [ ] Top up each second

## 2. ~~Middleware~~ (dropped)

- **Slug:** `middleware`
- **Status:** dropped

### Middleware

- ~~[ ] Return 429~~
- ~~[ ] Switch it on [approval]~~

## 3. Dashboard

- **Slug:** `dashboard`
- **Branch:** `stack/limits-dashboard` (planned)
- **Stacks on:** `stack/limits-bucket`
- **Status:** pending
- **Write scope:** `web/**`

### Dashboard

- [ ] Draw usage
";
    assert_eq!(render(&plan, "stack/"), expected);
}
