//! How much a net tolerates: the smallest faulty sets that break it, and the values of a constant that keep it safe.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::{CheckOptions, Checked, Verdict, check};
use crate::base::{Error, Limits, Number, Result, number};
use crate::lang::{Model, Setup};
use crate::net::Net;

/// A scan of up to this many values checks them all.
const EXHAUSTIVE: u64 = 64;

/// The net under each set of up to `most` of the `candidates`, besides the setup's own faulty nodes, smallest first.
/// It ends at the first dangerous set, unless the options ask for all.
pub fn check_sets(
    model: &Model,
    setup: &Setup,
    candidates: &[String],
    most: usize,
    options: CheckOptions,
    limits: &Limits,
) -> Result<Vec<(Net, Checked)>> {
    let mut sets = Vec::new();
    for more in (0..=most.min(candidates.len())).flat_map(|size| candidates.iter().cloned().combinations(size)) {
        let in_context = |error: Error| {
            if more.is_empty() { error } else { error.within(format!("with {} faulty", more.join(", "))) }
        };
        let net = model.build(&Setup { faulty: [&setup.faulty[..], &more].concat(), ..setup.clone() });
        let net = net.map_err(|error| {
            if more.is_empty() { error } else { in_context(error).more_help("or leave that node out with `--among`") }
        })?;
        let checked = check(&net, options, limits).map_err(in_context)?;
        // After a stop the next set comes back inconclusive, which keeps the whole from counting as safe.
        let is_last = (checked.stopped.is_some() && limits.check().is_err())
            || (checked.verdict() == Verdict::Dangerous && !options.all);
        sets.push((net, checked));
        if is_last {
            break;
        }
    }
    Ok(sets)
}

/// For each danger that is reached, the faulty sets that reach it while no part of them does.
pub fn minimal_sets(sets: &[(Net, Checked)]) -> BTreeMap<&str, Vec<Vec<String>>> {
    let mut minimal = BTreeMap::<&str, Vec<Vec<String>>>::new();
    for (net, checked) in sets {
        for (danger, _) in checked.reached() {
            let (faulty, known) = (net.faulty(), minimal.entry(danger).or_default());
            if !known.iter().any(|smaller| smaller.iter().all(|node| faulty.contains(node))) {
                known.push(faulty);
            }
        }
    }
    minimal
}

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
