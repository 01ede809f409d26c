//! The seeded choices. None may depend on an id or a time, which differ from run to run.

use super::words::{Author, Word};

pub struct Dice {
    rng: fastrand::Rng,
    count: usize,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), count: 0 }
    }

    pub fn below(&mut self, n: usize) -> usize {
        self.rng.usize(..n)
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// A number that was not given out before.
    pub fn unique(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    pub fn word(&mut self, author: Author) -> Word {
        Word(author, self.unique())
    }
}
