//! The released public Rust items. This file compiles only while each keeps its path and type.

use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use planstack::formats::{
    self, Document, Finding, Format, Outline, ReadOptions, Ready, Severity, Step, StepId, graph,
};
use planstack::model::{
    self, Approval, Branch, Check, CommitId, On, Phase, PhaseId, PhaseStatus, Plan, PlanId,
    PlanStatus, PlanType, Slug, Task, TaskId, TaskStatus, Ticket, TicketId, TicketKind,
    TicketStatus, Time,
};
use planstack::naming::{self, Noun};
use planstack::{Code, Error, Kind, Result, Workspace};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use strum::VariantNames;

/// Each of the types has these traits.
macro_rules! implement {
    ([$($type:ty),+]: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// The struct has public fields of exactly these types.
macro_rules! fields {
    ($struct:ty { $($field:ident: $type:ty),+ $(,)? }) => {
        $(const _: fn(&$struct) -> *const $type = |value| &raw const value.$field;)+
    };
}

/// Each item has this type.
macro_rules! items {
    ($($item:expr => $type:ty;)+) => { $(const _: $type = $item;)+ };
}

implement!([Error]: Clone + Eq + Serialize + std::error::Error + Send + Sync + 'static);
implement!([Code]: Copy + Debug + Eq + Serialize + Display + Send + Sync);
implement!([Kind]: Copy + Debug + Eq + Send + Sync);
fields!(Error { code: Code, message: String, hint: String });
items! {
    planstack::run => fn(Vec<OsString>) -> ExitCode;
    planstack::run => fn(std::env::ArgsOs) -> ExitCode;
    Code::kind => fn(Code) -> Kind;
    Workspace::open => fn(PathBuf) -> Result<Workspace>;
    Workspace::open => fn(&'static str) -> Result<Workspace>;
    Workspace::with_plan => fn(Workspace, String) -> Workspace;
    Workspace::with_plan => fn(Workspace, &'static str) -> Workspace;
    Workspace::plan => fn(&Workspace) -> Result<Plan>;
    |result| result => fn(Result<u8>) -> std::result::Result<u8, Error>;
    |result| result => fn(Result<u8, u8>) -> std::result::Result<u8, u8>;
}

// `model`
implement!([Plan, Ticket, Phase, Task]: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync);
implement!([PlanId, TicketId, PhaseId, TaskId, CommitId, Time]: Copy);
implement!([PlanId, TicketId, PhaseId, TaskId, CommitId, Slug, Branch, StepId]: Hash);
implement!([PlanId, TicketId, PhaseId, TaskId, CommitId, Time, Slug, Branch, StepId]:
    Clone + Debug + Display + Ord + FromStr<Err = Error> + Serialize + DeserializeOwned + Send + Sync);
implement!([PlanStatus, TicketStatus, PhaseStatus, TaskStatus, TicketKind, PlanType]:
    Copy + Debug + Display + Eq + FromStr<Err = strum::ParseError> + for<'a> TryFrom<&'a str> + Serialize + DeserializeOwned + Send + Sync);
implement!([On, Check, Approval]: Clone + Debug + Eq + Serialize + DeserializeOwned + Send + Sync);
implement!([On]: Copy);
implement!([On, Approval, TicketKind]: Default);
implement!([TicketKind, PlanType, Format]: VariantNames);
fields!(Plan {
    id: PlanId,
    slug: Slug,
    title: Option<String>,
    intent: String,
    status: PlanStatus,
    branch: Option<Branch>,
    base_ref: Option<String>,
    base_branch: Option<Branch>,
    base_sha: Option<CommitId>,
    source: Option<String>,
    plan_type: Option<PlanType>,
    closed_decisions: Vec<String>,
    notes: String,
    created_at: Time,
    updated_at: Time,
    tickets: Vec<Ticket>,
});
fields!(Ticket {
    id: TicketId,
    slug: Slug,
    name: String,
    detail: String,
    status: TicketStatus,
    merged: bool,
    skills: Vec<String>,
    on: On,
    depends_on: Option<Vec<TicketId>>,
    write_scope: Vec<String>,
    acceptance: Vec<Check>,
    milestone: bool,
    kind: TicketKind,
    approval: Approval,
    started_at: Option<Time>,
    pushed_at: Option<Time>,
    status_changed_at: Time,
    phases: Vec<Phase>,
});
fields!(Phase { id: PhaseId, name: String, detail: String, status: PhaseStatus, tasks: Vec<Task> });
fields!(Task {
    id: TaskId,
    text: String,
    detail: String,
    status: TaskStatus,
    parallel: bool,
    optional: bool,
    depth: u8,
    approval: Approval,
});
items! {
    Ticket::branch => fn(&Ticket) -> Option<&Branch>;
    Phase::commit => fn(&Phase) -> Option<CommitId>;
    CommitId::short => fn(&CommitId) -> String;
    Time::now => fn() -> Time;
    Time::unix_seconds => fn(Time) -> i64;
    PlanStatus::is_open => fn(PlanStatus) -> bool;
    PlanStatus::words => fn(PlanStatus) -> String;
    TicketStatus::words => fn(TicketStatus) -> String;
    PhaseStatus::words => fn(PhaseStatus) -> String;
    TaskStatus::words => fn(TaskStatus) -> String;
    On::Ticket => fn(TicketId) -> On;
    |command, prints| Check::Command { command, prints } => fn(String, Option<String>) -> Check;
    |text| Check::Manual { text } => fn(String) -> Check;
    |by, at| Approval::Granted { by, at } => fn(String, Time) -> Approval;
}

// `naming`
type IsTaken = fn(&str) -> bool;
implement!([Slug, Branch]: Deref<Target = str> + AsRef<str>);
implement!([Noun]: Copy + Debug + Display + Eq + Send + Sync);
items! {
    naming::DEFAULT_PREFIX => &str;
    naming::slug => fn(&str, Noun) -> naming::Slug;
    model::naming::slug => fn(&str, Noun) -> Slug;
    naming::slug_from_prose => fn(&str, Noun) -> Slug;
    naming::merge_slugs => fn(&str, &str) -> String;
    naming::is_valid_branch => fn(&str) -> bool;
    Slug::unique => fn(&Slug, IsTaken) -> Slug;
    Branch::from_override => fn(&str) -> Result<naming::Branch>;
    Branch::derive => fn(&str, &Slug, Option<&Branch>, &Slug, bool) -> Result<Branch>;
    Branch::unique => fn(&Branch, &[String]) -> Result<Branch>;
    Branch::unique => fn(&Branch, &[Branch]) -> Result<Branch>;
    Branch::full => fn(&Branch) -> String;
}

// `formats`
implement!([Document, Outline, ReadOptions<'static>]: Clone + Debug + Send + Sync);
implement!([Finding, Step, Ready<'static>]: Clone + Debug + Eq + Serialize + Send + Sync);
implement!([Format, Severity]: Copy + Debug + Display + Eq + Serialize + Send + Sync);
implement!([Format]: FromStr<Err = strum::ParseError> + for<'a> TryFrom<&'a str>);
implement!([Finding]: Display);
implement!([ReadOptions<'static>, Ready<'static>]: Default);
fields!(Document { plan: Plan, format: Format, findings: Vec<Finding> });
fields!(Finding { line: usize, severity: Severity, message: String, blocks_import: bool });
fields!(ReadOptions<'static> {
    file_name: Option<&'static str>,
    format: Option<Format>,
    single_owner: Vec<String>,
});
fields!(Step {
    id: StepId,
    text: String,
    line: usize,
    approval: bool,
    accept: Vec<String>,
    done: bool
});
fields!(Ready<'static> { steps: Vec<&'static Step>, parallel: bool });
items! {
    formats::MAX_BYTES => usize;
    formats::decode => fn(&[u8]) -> Result<String>;
    formats::read => fn(&str, Option<&str>, Option<Format>) -> Result<Document>;
    formats::read_with => fn(&str, &ReadOptions) -> Result<Document>;
    formats::render => fn(&Plan, &str) -> String;
    formats::export => fn(&Plan, Format) -> Result<String>;
    formats::check => fn(&Plan, &[String]) -> Vec<Finding>;
    graph::groups => fn(&Plan) -> Vec<Vec<usize>>;
    graph::text => fn(&Plan) -> String;
    graph::mermaid => fn(&Plan) -> String;
    Document::skip_done => fn(&mut Document) -> usize;
    Outline::parse => fn(&str) -> Result<Outline>;
    Outline::validate => fn(&Outline) -> &[Finding];
    Outline::ready => for<'a> fn(&'a Outline, &[StepId]) -> Ready<'a>;
    Outline::step => for<'a> fn(&'a Outline, &StepId) -> Option<&'a Step>;
    |outline| Box::new(outline.ids()) => fn(&Outline) -> Box<dyn ExactSizeIterator<Item = &StepId> + '_>;
    Outline::title => fn(&Outline) -> Option<&str>;
    Outline::slug => fn(&Outline) -> &Slug;
}

/// Each variant has this name, both as text and in JSON.
macro_rules! assert_names {
    ($enum:ident: $($variant:ident $name:literal),+) => {$(
        assert_eq!($enum::$variant.to_string(), $name);
        assert_eq!(json!($enum::$variant), $name);
    )+};
}

#[test]
fn every_variant_keeps_its_serialised_name() {
    assert_names!(PlanStatus: InProgress "in_progress", Accepted "accepted", Completed "completed",
        Abandoned "abandoned");
    assert_names!(TicketStatus: Pending "pending", InProgress "in_progress",
        ReadyForReview "ready_for_review", Reviewed "reviewed", Completed "completed",
        Dropped "dropped", Abandoned "abandoned");
    assert_names!(PhaseStatus: Active "active", Dropped "dropped");
    assert_names!(TaskStatus: Pending "pending", InProgress "in_progress", Done "done",
        Dropped "dropped");
    assert_names!(TicketKind: Auto "auto", Hybrid "hybrid", Human "human");
    assert_names!(PlanType: Bug "bug", Feature "feature", Refactor "refactor", Infra "infra");
    assert_names!(Severity: Error "error", Warning "warning");
    assert_names!(Format: Stack "stack", Tasks "tasks", SpecKit "spec-kit",
        Superpowers "superpowers", Kiro "kiro", Openspec "openspec", Outline "outline", Json "json");
    assert_eq!([Noun::Plan, Noun::Ticket].map(|noun| noun.to_string()), ["plan", "ticket"]);

    let (id, at) = ("00000000000000ff", "2020-01-01T00:00:00.000000Z");
    assert_eq!(
        json!([On::Previous, On::Trunk, On::Ticket(id.parse().unwrap())]),
        json!(["previous", "trunk", { "ticket": id }])
    );
    let command = Check::Command { command: "a".into(), prints: Some("b".into()) };
    assert_eq!(
        json!([command, Check::Manual { text: "c".into() }]),
        json!([{ "kind": "command", "command": "a", "prints": "b" }, { "kind": "manual", "text": "c" }])
    );
    let granted = Approval::Granted { by: "a".into(), at: at.parse().unwrap() };
    assert_eq!(
        json!([Approval::NotNeeded, Approval::Required, granted]),
        json!([{ "state": "not_needed" }, { "state": "required" }, { "state": "granted", "by": "a", "at": at }])
    );
}
