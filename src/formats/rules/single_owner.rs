//! Files that merge so badly that only one ticket may change them, whatever the order.

use std::collections::HashSet;
use std::path::Path;

use super::claims::{Claim, Claims};
use crate::formats::Finding;
use crate::formats::names::brief;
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
    // With no extension it could be a folder, so as a root file every `**` glob would claim it.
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

pub(super) fn check(parsed: &mut Parsed, scopes: &[Vec<Claim>], extra: &[String]) {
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
    // Any folder could hold a lock file, so a wide glob claims only files whose place is known.
    for glob in &globs {
        anchored.extend(
            Pattern::new(glob).ok().filter(|it| !it.prefix().is_empty()).map(|it| (glob, it)),
        );
    }
    let Ok(kinds) = Scope::new(&globs) else { return };

    let (mut all, mut owned) = (Claims::default(), Claims::default());
    let mut reported = HashSet::new();
    for scope in scopes {
        let names_one = |claim: &Claim| {
            kinds.allows(Path::new(claim.glob.trim_start_matches("./").trim_end_matches('/')))
        };
        for claim in scope {
            let rival = if names_one(claim) {
                all.overlapping(&claim.pattern, |_| true).next().map(|other| (&claim.glob, other))
            } else {
                let named = owned.overlapping(&claim.pattern, |_| true).next();
                named.map(|other| (&other.glob, other)).or_else(|| {
                    let mut covered =
                        anchored.iter().filter(|(_, file)| file.may_overlap(&claim.pattern));
                    covered.find_map(|(glob, file)| {
                        let meets = |other: &Claim| other.pattern.may_overlap(&claim.pattern);
                        Some((*glob, all.overlapping(file, meets).next()?))
                    })
                })
            };
            if let Some((file, other)) =
                rival.filter(|(file, _)| reported.insert((claim.ticket, file.to_string())))
            {
                let name = |claim: &Claim| brief(&parsed.plan.tickets[claim.ticket].name);
                let message = format!(
                    "`{file}` is a single-owner file, and both \"{}\" and \"{}\" may change it; \
                     leave it in one write scope",
                    name(other),
                    name(claim)
                );
                parsed
                    .findings
                    .push(Finding::error(parsed.places[claim.ticket].write_scope, message));
            }
        }
        for claim in scope {
            all.add(claim.clone());
            if names_one(claim) {
                owned.add(claim.clone());
            }
        }
    }
}
