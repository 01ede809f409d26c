//! Files that merge so badly that only one ticket may change them, whatever the order.

use std::collections::HashSet;
use std::path::Path;

use super::glob_index::{GlobIndex, TicketGlob};
use crate::formats::Finding;
use crate::formats::names::shorten;
use crate::formats::parsed::Parsed;
use crate::formats::scope::{Pattern, Scope};

const ROOT_FILES: [&str; 11] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "go.mod",
    "go.sum",
    "composer.json",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
];

/// Lock files, migrations, generated files and shared types, at any depth.
const KINDS: [&str; 12] = [
    // With no extension it could be a folder, so as a root file it would overlap every `**` glob.
    "**/Gemfile",
    "**/*.lock",
    "**/*-lock.{json,yaml}",
    "**/*.lockb",
    "**/{migrations,migrate}",
    "**/{migrations,migrate}/**",
    "**/{generated,__generated__}",
    "**/{generated,__generated__}/**",
    "**/*{.generated.*,.gen.*,.pb.go,_pb2.py}",
    "**/{shared,common}/types",
    "**/{shared,common}/types.*",
    "**/{shared,common}/types/**",
];

pub(super) fn check(parsed: &mut Parsed, scopes: &[Vec<TicketGlob>], extra: &[String]) {
    if scopes.iter().all(Vec::is_empty) {
        return;
    }
    let mut globs: Vec<String> = ROOT_FILES.iter().chain(&KINDS).map(|&glob| glob.into()).collect();
    let mut anchored = Vec::new();
    for glob in extra {
        match Pattern::new(glob) {
            Ok(_) => globs.push(glob.clone()),
            Err(error) => {
                let message = format!("stack.singleOwner: {error}; {}", error.hint);
                parsed.findings.push(Finding::warning(1, message));
            }
        }
    }
    // Any folder could hold a lock file, so a wide glob counts only for files with a fixed path.
    for glob in &globs {
        anchored.extend(
            Pattern::new(glob).ok().filter(|it| !it.prefix().is_empty()).map(|it| (glob, it)),
        );
    }
    let Ok(kinds) = Scope::new(&globs) else { return };

    let (mut all, mut owned) = (GlobIndex::default(), GlobIndex::default());
    let mut reported = HashSet::new();
    for scope in scopes {
        let is_single_owner = |ours: &TicketGlob| {
            kinds.allows(Path::new(ours.glob.trim_start_matches("./").trim_end_matches('/')))
        };
        for ours in scope {
            let conflict = if is_single_owner(ours) {
                all.overlapping(&ours.pattern, |_| true).next().map(|other| (&ours.glob, other))
            } else {
                let named = owned.overlapping(&ours.pattern, |_| true).next();
                named.map(|other| (&other.glob, other)).or_else(|| {
                    let mut covered =
                        anchored.iter().filter(|(_, file)| file.may_overlap(&ours.pattern));
                    covered.find_map(|(glob, file)| {
                        let overlaps =
                            |other: &TicketGlob| other.pattern.may_overlap(&ours.pattern);
                        Some((*glob, all.overlapping(file, overlaps).next()?))
                    })
                })
            };
            if let Some((file, other)) =
                conflict.filter(|(file, _)| reported.insert((ours.ticket, file.to_string())))
            {
                let name = |ours: &TicketGlob| shorten(&parsed.plan.tickets[ours.ticket].name);
                let message = format!(
                    "`{file}` is a single-owner file, and both \"{}\" and \"{}\" may change it; \
                     leave it in one write scope",
                    name(other),
                    name(ours)
                );
                parsed
                    .findings
                    .push(Finding::error(parsed.lines[ours.ticket].write_scope, message));
            }
        }
        for ours in scope {
            all.add(ours.clone());
            if is_single_owner(ours) {
                owned.add(ours.clone());
            }
        }
    }
}
