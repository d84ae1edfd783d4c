//! The handle by which long work reports progress and is told to stop.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// Why a question was left open.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the time limit was reached")]
    Time,
    #[error("the memory limit was reached")]
    Memory,
    #[error("interrupted")]
    Interrupted,
    #[error("the search outgrew its number of states")]
    States,
    #[error("the net is unbounded: tokens pile up on `{0}`")]
    Unbounded(String),
    #[error("the search ran out of room while tokens kept piling up on `{0}`")]
    Growing(String),
    #[error("the solver gave up on {0}")]
    Solver(String),
    #[error("the simulator did not confirm a run that the search found ({0})")]
    Unconfirmed(String),
}

/// Shared between the work and whoever watches it. The default never stops.
#[derive(Debug, Clone, Default)]
pub struct Limits(Arc<Shared>, Option<Arc<AtomicI64>>);

#[derive(Debug, Default)]
struct Shared {
    stop: OnceLock<Stop>,
    states: AtomicU64,
    faults: AtomicU64,
}

impl Limits {
    /// Asks all work under these limits to end soon. The first reason stands.
    pub fn stop(&self, reason: Stop) {
        self.0.stop.get_or_init(|| reason);
    }

    pub fn check(&self) -> Result<(), Stop> {
        self.0.stop.get().cloned().map_or(Ok(()), Err)
    }

    /// States visited so far, over all searches.
    pub fn states(&self) -> u64 {
        self.0.states.load(Ordering::Relaxed)
    }

    /// Faults placed or scored so far.
    pub fn faults(&self) -> u64 {
        self.0.faults.load(Ordering::Relaxed)
    }

    /// The same limits, for work that may visit only so many states in all.
    pub(crate) fn capped(&self, states: usize) -> Self {
        Self(self.0.clone(), Some(Arc::new(AtomicI64::new(states as i64))))
    }

    pub(crate) fn count_states(&self, states: usize) -> Result<(), Stop> {
        self.0.states.fetch_add(states as u64, Ordering::Relaxed);
        let is_spent =
            self.1.as_ref().is_some_and(|left| left.fetch_sub(states as i64, Ordering::Relaxed) < states as i64);
        self.check().and(if is_spent { Err(Stop::States) } else { Ok(()) })
    }

    pub(crate) fn count_fault(&self) -> Result<(), Stop> {
        self.0.faults.fetch_add(1, Ordering::Relaxed);
        self.check()
    }
}
