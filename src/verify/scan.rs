//! The values of a constant that keep a net safe.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::Verdict;
use crate::base::{Error, Number, Result, number};

/// A scan of up to this many values checks them all.
const EXHAUSTIVE: u64 = 64;

/// Values of a constant, from `first` to at most `last`.
#[derive(Debug, Clone, PartialEq)]
pub struct Scan {
    pub constant: String,
    pub first: Number,
    pub last: Number,
    pub step: Number,
}

/// Neighbouring values of a scan with the same outcome, every one of which was checked.
#[derive(Debug, Clone, PartialEq)]
pub struct Stretch {
    pub first: Number,
    pub last: Number,
    pub verdict: Verdict,
    pub dangers: Vec<String>,
}

impl Scan {
    /// A long scan checks evenly spread values, and bisects wherever two neighbours differ. It assumes nothing about
    /// the values between the stretches that it returns.
    pub fn run(
        &self,
        judge: impl Fn((String, String)) -> Result<(Verdict, Vec<String>)> + Sync,
    ) -> Result<Vec<Stretch>> {
        let steps = (self.step > Number::ZERO).then(|| number::floor(&((&self.last - &self.first) / &self.step)));
        let steps = steps.and_then(|steps| u64::try_from(number::small(&steps)?).ok());
        let steps = steps.ok_or_else(|| Error::input("a scan has to go upwards, in positive steps"))?;
        let value = |at: u64| &self.first + &self.step * Number::from(at);
        let text = |at: u64| number::as_source(&number::show(&value(at)));
        let spread = if steps < EXHAUSTIVE { steps.max(1) } else { EXHAUSTIVE / 4 };
        let mut pending = (0..=spread)
            .map(|part| (u128::from(steps) * u128::from(part) / u128::from(spread)) as u64)
            .dedup()
            .collect_vec();
        let mut outcomes = BTreeMap::new();
        while !pending.is_empty() {
            let judged = |&at: &u64| {
                judge((self.constant.clone(), text(at)))
                    .map_err(|error| error.within(format!("with {} = {}", self.constant, text(at))))
            };
            for (at, outcome) in pending.iter().zip(pending.par_iter().map(judged).collect::<Vec<_>>()) {
                outcomes.insert(*at, outcome?);
            }
            let differing =
                outcomes.iter().tuple_windows().filter(|((a, low), (b, high))| *b - *a > 1 && low.0 != high.0);
            pending = differing.map(|((a, _), (b, _))| a.midpoint(*b)).collect();
        }
        let mut stretches: Vec<Stretch> = Vec::new();
        for (at, (verdict, dangers)) in outcomes {
            match stretches.last_mut() {
                Some(last)
                    if (last.verdict, &last.dangers) == (verdict, &dangers) && &last.last + &self.step == value(at) =>
                {
                    last.last = value(at)
                }
                _ => stretches.push(Stretch { first: value(at), last: value(at), verdict, dangers }),
            }
        }
        Ok(stretches)
    }
}
