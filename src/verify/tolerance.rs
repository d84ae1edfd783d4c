//! The least combinations of faulty nodes and milder faults that break a net.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{CheckOptions, Checked, Verdict, check};
use crate::base::{Error, FaultKind, Limits, Number, Result};
use crate::lang::{Model, Setup};
use crate::net::{Allowance, Net};

/// Every budget up to this one is tried, and then only the full one.
const MOST_TRIED: u32 = 4;

/// Which faults to check a net under, besides or instead of those of its setup.
#[derive(Debug, Clone, Default)]
pub struct Combinations {
    /// Each set of up to `most_faulty` of these nodes is added to the faulty ones.
    pub candidates: Vec<String>,
    pub most_faulty: usize,
    /// Also try each milder fault with smaller budgets, and leave out what smaller combinations make pointless.
    pub lowers_budgets: bool,
}

impl Combinations {
    /// The net under each combination, smallest first. It ends at the first dangerous one, unless the options ask
    /// for all.
    pub fn check(
        &self,
        model: &Model,
        setup: &Setup,
        options: CheckOptions,
        limits: &Limits,
    ) -> Result<Vec<(Net, Checked)>> {
        let sizes = 0..=self.most_faulty.min(self.candidates.len());
        let nodes = sizes.flat_map(|size| self.candidates.iter().cloned().combinations(size));
        let budgets =
            setup.faults.iter().map(|full| self.levels(full).into_iter().enumerate()).multi_cartesian_product();
        let budgets = budgets.sorted_by_key(|levels| levels.iter().map(|(level, _)| level).sum::<usize>());
        let mut sets: Vec<(Net, Checked)> = Vec::new();
        for (more, levels) in nodes.cartesian_product(budgets) {
            let in_context = |error: Error| {
                if more.is_empty() { error } else { error.within(format!("with {} faulty", more.join(", "))) }
            };
            let (faulty, faults) =
                ([&setup.faulty[..], &more].concat(), levels.into_iter().map(|level| level.1).collect());
            let net = model.build(&Setup { faulty, faults, ..setup.clone() }).map_err(|error| {
                if more.is_empty() {
                    error
                } else {
                    in_context(error).more_help("or leave that node out with `--among`")
                }
            })?;
            let known =
                sets.iter().filter(|(other, _)| is_within(other, &net)).flat_map(|(_, checked)| checked.reached());
            let known = known.map(|(danger, _)| danger).unique().count();
            if self.lowers_budgets && known >= net.dangers.len().max(1) {
                continue;
            }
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

    fn levels(&self, full: &Allowance) -> Vec<Allowance> {
        let most = if full.kind == FaultKind::Drift { 0 } else { MOST_TRIED };
        let lower = (0..=most).map(Number::from).filter(|level| full.amount.as_ref().is_none_or(|full| level < full));
        let lower =
            lower.filter(|_| self.lowers_budgets).map(|level| Allowance { amount: Some(level), ..full.clone() });
        lower.chain([full.clone()]).collect()
    }
}

/// Whether `large` has every fault of `small`.
fn is_within(small: &Net, large: &Net) -> bool {
    let is_no_more =
        |(a, b): (&Allowance, &Allowance)| b.amount.is_none() || (a.amount.is_some() && a.amount <= b.amount);
    small.faulty().iter().all(|node| large.faulty().contains(node))
        && small.allowances.iter().zip(&large.allowances).all(is_no_more)
}

/// For each danger that is reached, the combinations that reach it while no part of them does. Each is its faulty
/// nodes and then its milder faults.
pub fn minimal_sets(sets: &[(Net, Checked)]) -> BTreeMap<&str, Vec<Vec<String>>> {
    let mut minimal = BTreeMap::<&str, Vec<&Net>>::new();
    for (net, checked) in sets {
        for (danger, _) in checked.reached() {
            let known = minimal.entry(danger).or_default();
            known.extend((!known.iter().any(|smaller| is_within(smaller, net))).then_some(net));
        }
    }
    minimal.into_iter().map(|(danger, nets)| (danger, nets.into_iter().map(Net::faults).collect())).collect()
}
