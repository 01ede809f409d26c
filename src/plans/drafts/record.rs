//! A draft as it is stored. Its state follows from what has been answered, so the two cannot differ.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{CommitId, PlanId, Slug, Time, Verdict};
use crate::sys;

/// How many rounds of review there are, unless `--max-iterations` says otherwise.
const MAX_ITERATIONS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Role {
    Drafter,
    Architect,
    Critic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum State {
    Draft,
    ArchitectReview,
    CriticReview,
    Complete,
    Failed,
    Cancelled,
}

/// The commands that were given as options. The settings fill in the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Agents {
    pub drafter: Option<String>,
    pub architect: Option<String>,
    pub critic: Option<String>,
}

/// A task that agents are turning into a plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Draft {
    /// The id that its plan will have, so that it is never imported twice.
    pub id: PlanId,
    /// Its name and its folder's, which no other draft has.
    pub slug: Slug,
    pub task: String,
    pub base_ref: Option<String>,
    /// What every agent's checkout holds.
    pub base: CommitId,
    pub agents: Agents,
    pub brief: Option<Brief>,
    pub max_iterations: u32,
    pub guidance: Vec<Guidance>,
    pub versions: Vec<Version>,
    /// How often findings have gone back to the drafter since a version passed or a person answered.
    pub repairs: u32,
    pub stop: Option<DraftStop>,
    pub ending: Option<Ending>,
    pub updated_at: Time,
}

/// What a person said, and the drafter's questions that it answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Guidance {
    pub questions: Vec<String>,
    pub text: String,
}

/// One text of the plan. Only one without findings is reviewed, and that is an iteration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Version {
    pub text: String,
    pub summary: String,
    pub findings: Vec<String>,
    pub architect: Option<Review>,
    pub critic: Option<Review>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Review {
    pub verdict: Verdict,
    pub feedback: String,
    pub violations: Vec<String>,
}

/// Why drafting cannot continue without a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub(crate) enum DraftStop {
    Questions { questions: Vec<String> },
    Findings { findings: Vec<String> },
    Rejected,
    NoAgreement,
    AgentFailed { role: Role, failure: String, output: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Complete,
    Cancelled,
}

impl Role {
    /// The flag that gives the role's command.
    pub fn flag(self) -> Flag {
        match self {
            Self::Drafter => Flag::Drafter,
            Self::Architect => Flag::Architect,
            Self::Critic => Flag::Critic,
        }
    }
}

impl Agents {
    pub fn of(&self, role: Role) -> Option<&str> {
        match role {
            Role::Drafter => self.drafter.as_deref(),
            Role::Architect => self.architect.as_deref(),
            Role::Critic => self.critic.as_deref(),
        }
    }

    /// These commands, and `earlier`'s for the roles that have none.
    pub fn or(&self, earlier: &Self) -> Self {
        let pick = |role| self.of(role).or(earlier.of(role)).map(str::to_owned);
        Self {
            drafter: pick(Role::Drafter),
            architect: pick(Role::Architect),
            critic: pick(Role::Critic),
        }
    }
}

impl Version {
    pub fn reviews(&self) -> impl Iterator<Item = (Role, &Review)> {
        let both = [(Role::Architect, &self.architect), (Role::Critic, &self.critic)];
        both.into_iter().filter_map(|(role, review)| Some((role, review.as_ref()?)))
    }

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = (Role, &Review)> {
        self.reviews().filter(move |(_, review)| review.verdict == verdict)
    }

    /// The critic is not asked about a version that the architect has rejected.
    pub fn is_reviewed(&self) -> bool {
        self.critic.is_some() || self.with_verdict(Verdict::Reject).next().is_some()
    }
}

impl Draft {
    pub fn new(slug: Slug, task: String, base: CommitId) -> Self {
        Self {
            id: PlanId::generate(),
            slug,
            task,
            base_ref: None,
            base,
            agents: Agents::default(),
            brief: None,
            max_iterations: MAX_ITERATIONS,
            guidance: Vec::new(),
            versions: Vec::new(),
            repairs: 0,
            stop: None,
            ending: None,
            updated_at: Time::now(),
        }
    }

    pub fn state(&self) -> State {
        match (self.ending, &self.stop, self.turn()) {
            (Some(Ending::Complete), ..) => State::Complete,
            (Some(Ending::Cancelled), ..) => State::Cancelled,
            (_, Some(DraftStop::NoAgreement | DraftStop::AgentFailed { .. }), _) => State::Failed,
            (.., Some(Role::Drafter)) => State::Draft,
            (.., Some(Role::Architect)) => State::ArchitectReview,
            (.., Some(Role::Critic) | None) => State::CriticReview,
        }
    }

    /// Who is asked next. Nobody is, once both reviewers approve.
    pub fn turn(&self) -> Option<Role> {
        match self.versions.last().filter(|last| last.findings.is_empty()) {
            Some(Version { architect: None, .. }) => Some(Role::Architect),
            Some(version) if !version.is_reviewed() => Some(Role::Critic),
            _ => self.agreed().is_none().then_some(Role::Drafter),
        }
    }

    pub fn agreed(&self) -> Option<&Version> {
        self.versions.last().filter(|last| last.with_verdict(Verdict::Approve).count() == 2)
    }

    /// The latest version whose review has ended.
    pub fn last_reviewed(&self) -> Option<&Version> {
        self.versions.iter().rfind(|version| version.is_reviewed())
    }

    /// How many versions have gone to review.
    pub fn iterations(&self) -> u32 {
        self.versions.iter().filter(|version| version.findings.is_empty()).count() as u32
    }

    /// The iteration that `role` is asked in.
    pub fn iteration_for(&self, role: Role) -> u32 {
        self.iterations() + u32::from(role == Role::Drafter)
    }

    pub fn require_open(&self) -> Result<()> {
        let slug = &self.slug;
        match self.ending {
            None => Ok(()),
            Some(Ending::Cancelled) => Err(Error::new(
                Code::Cancelled,
                format!("draft {slug} was cancelled"),
                hint!("{} starts another", Command::PlanDraft.arg("TASK")),
            )),
            Some(Ending::Complete) => Err(Error::new(
                Code::InvalidTransition,
                format!("draft {slug} is complete"),
                hint!(
                    "{} shows its plan; if the import was undone, {} brings it back",
                    Command::PlanList.flag(Flag::All),
                    Command::Redo
                ),
            )),
        }
    }
}

/// A brief as it was when the draft began. Its paths are from the work tree's root, if inside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub spec_path: Option<String>,
    pub state_path: Option<String>,
    /// The state file's whole path, until it has been marked as consumed.
    #[serde(with = "sys::any_path")]
    pub to_consume: PathBuf,
    pub spec: String,
    pub out_of_scope: Vec<String>,
    pub constraints: Vec<String>,
    pub decision_boundaries: Vec<String>,
    pub acceptance_criteria: Vec<String>,
    pub open_questions: Vec<String>,
}
