//! The files in `tests/released/`: what the released binary did, as facts that must stay true.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The released binary, if the record is being written. `record.sh` sets this.
pub fn released_binary() -> Option<PathBuf> {
    std::env::var_os("STACK_TEST_RECORD_FROM").map(PathBuf::from)
}

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

pub fn read(name: &str) -> String {
    let text = fs::read_to_string(path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"));
    assert!(!text.is_empty(), "{name} is empty");
    text
}

pub fn write(name: &str, text: &str) {
    fs::create_dir_all(path(name).parent().unwrap()).unwrap();
    fs::write(path(name), text).unwrap();
}

/// Facts by subject. In a file, a line has a subject and then its facts, separated by tabs.
#[derive(Default)]
pub struct Facts(pub BTreeMap<String, BTreeSet<String>>);

impl Facts {
    pub fn add(&mut self, subject: &str, fact: impl Into<String>) {
        let fact = fact.into();
        assert!(!format!("{subject}{fact}").contains(['\t', '\n']), "{subject}: {fact}");
        self.0.entry(subject.to_owned()).or_default().insert(fact);
    }

    pub fn has(&self, subject: &str, fact: &str) -> bool {
        self.0.get(subject).is_some_and(|facts| facts.contains(fact))
    }

    /// The record of this name. When recording, these facts become that record first.
    pub fn recorded(&self, name: &str) -> Self {
        if released_binary().is_some() {
            let lines = self.0.iter().map(|(subject, facts)| {
                facts.iter().fold(subject.clone(), |line, fact| line + "\t" + fact) + "\n"
            });
            write(name, &lines.collect::<String>());
        }
        let mut recorded = Self::default();
        for line in read(name).lines() {
            let (subject, facts) = line.split_once('\t').unwrap();
            facts.split('\t').for_each(|fact| recorded.add(subject, fact));
        }
        recorded
    }

    /// Every fact of the record is among these. Additions pass.
    #[track_caller]
    pub fn assert_keeps(&self, name: &str) {
        let mut lost = String::new();
        for (subject, facts) in self.recorded(name).0 {
            let today = self.0.get(&subject).cloned().unwrap_or_default();
            if !facts.is_subset(&today) {
                let [gone, new] = [&facts - &today, &today - &facts];
                lost += &format!("{subject}\n  released: {gone:?}\n  today:    {new:?}\n");
            }
        }
        assert!(lost.is_empty(), "tests/released/{name} is no longer true:\n{lost}");
    }
}
