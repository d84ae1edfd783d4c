//! The verdict on a net.

use itertools::Itertools;

use super::reach::{Plan, Reached, Until, reach};
use super::unroll::Unrolled;
use super::{formula, unused};
use crate::base::{Limits, Result, Run, Stop};
use crate::explore::{OneShot, Sweep};
use crate::net::Net;
use crate::solver::EFFORT;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Safe,
    Inconclusive,
    Dangerous,
}

#[derive(Debug, Clone, Copy)]
pub struct CheckOptions {
    /// Settle every danger, and report any error in the net first, instead of stopping at the first of either.
    pub all: bool,
    /// Also look for the runs with the fewest injected messages and strikes, and for transitions that never fire.
    pub thorough: bool,
    pub method: Method,
}

/// How a verdict is reached. It is the same by every method, so the others serve as cross-checks.
#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// Let the search and, for a one-shot net, the formula take turns
    #[default]
    Auto,
    /// Search the state classes, with every reduction
    Search,
    /// Search with one clock and no reduction
    Plain,
    /// Solve one formula for all runs, and search only if the net is not one-shot
    Formula,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self { all: false, thorough: true, method: Method::Auto }
    }
}

/// What is known of one danger or goal.
#[derive(Debug, Clone)]
pub enum Judgement {
    /// By this run, which the simulator has confirmed.
    Reached(Box<Run>),
    Unreachable,
    Open,
}

#[derive(Debug, Clone)]
pub struct Checked {
    pub judgements: Vec<(String, Judgement)>,
    /// Why something was left open that should have been settled.
    pub stopped: Option<Stop>,
    /// Known only after a complete search.
    pub never_fire: Vec<String>,
    pub states: usize,
}

impl Checked {
    pub fn verdict(&self) -> Verdict {
        let each = self.judgements.iter().map(|(_, judgement)| match judgement {
            Judgement::Reached(_) => Verdict::Dangerous,
            Judgement::Unreachable => Verdict::Safe,
            Judgement::Open => Verdict::Inconclusive,
        });
        each.max().unwrap_or(Verdict::Inconclusive)
    }

    pub fn reached(&self) -> impl Iterator<Item = (&str, &Run)> {
        self.judgements.iter().filter_map(|(name, judgement)| {
            if let Judgement::Reached(run) = judgement { Some((&**name, &**run)) } else { None }
        })
    }

    pub fn unreachable(&self) -> impl Iterator<Item = &str> {
        self.judgements
            .iter()
            .filter(|(_, judgement)| matches!(judgement, Judgement::Unreachable))
            .map(|(name, _)| &**name)
    }

    pub fn open(&self) -> impl Iterator<Item = &str> {
        self.judgements.iter().filter(|(_, judgement)| matches!(judgement, Judgement::Open)).map(|(name, _)| &**name)
    }

    fn new(net: &Net, reached: Reached) -> Self {
        let Reached { runs, is_complete, stopped, states, .. } = reached;
        let unmet = if is_complete { Judgement::Unreachable } else { Judgement::Open };
        let judged =
            runs.into_iter().map(|run| run.map_or_else(|| unmet.clone(), |run| Judgement::Reached(run.into())));
        Self {
            judgements: net.dangers.iter().map(|danger| danger.name.clone()).zip(judged).collect(),
            stopped,
            never_fire: Vec::new(),
            states,
        }
    }
}

/// Whether the net can meet its dangers. A limit ends it with what is known so far.
pub fn check(net: &Net, options: CheckOptions, limits: &Limits) -> Result<Checked> {
    net.require_danger()?;
    let until = if options.all { Until::Exhausted } else { Until::First };
    let reduce = options.method != Method::Plain;
    let plan = Plan {
        until,
        sweep: Sweep::Broad,
        reduce,
        is_thorough: options.thorough,
        most_states: usize::MAX,
        most_injected: None,
    };
    let mut reached = reach_by(options.method, net, &plan, limits)?;
    let fires = reached.fires.take().filter(|_| reached.is_complete && options.thorough);
    let never_fire = fires.map(|fires| unused::never_firing(net, fires, reached.states, limits)).unwrap_or_default();
    Ok(Checked { never_fire, ..Checked::new(net, reached) })
}

fn reach_by(method: Method, net: &Net, plan: &Plan, limits: &Limits) -> Result<Reached> {
    /// The states of a search and the effort of the solver, which take turns so that the quicker one decides.
    const TURNS: [(usize, u32); 2] = [(40_000, EFFORT), (3_000_000, 50 * EFFORT)];
    let search = |plan: &Plan| {
        reach(net, plan, limits).map(|reached| {
            if plan.is_thorough && reached.stopped.is_none() { simplify(net, plan, reached, limits) } else { reached }
        })
    };
    let unrolled = matches!(method, Method::Auto | Method::Formula).then(|| Unrolled::new(net));
    for (unrolled, (most_states, effort)) in
        unrolled.iter().filter(|unrolled| OneShot::fits(&unrolled.net)).cartesian_product(TURNS)
    {
        // Every way of a firing is an event of the formula, which makes it the slower one for longer.
        let most_states = if net.hits().next().is_some() { 10 * most_states } else { most_states };
        let searched = (method == Method::Auto).then(|| search(&Plan { most_states, ..*plan })).transpose()?;
        if let Some(settled) = searched.filter(|reached| reached.stopped != Some(Stop::States)) {
            return Ok(settled);
        } else if let Some(settled) = formula::reach(net, unrolled, plan, effort, limits)? {
            return Ok(settled);
        }
    }
    search(plan)
}

/// Replaces each run by one with the fewest injected messages and strikes, if that takes not much longer than the search did.
fn simplify(net: &Net, plan: &Plan, mut reached: Reached, limits: &Limits) -> Reached {
    const LEAST_PATIENCE: usize = 100_000;
    for most in 0.. {
        let longer = reached.runs.iter().positions(|run| run.as_ref().is_some_and(|run| run.cost > most)).collect_vec();
        let narrowed =
            Net { dangers: longer.iter().map(|&danger| net.dangers[danger].clone()).collect(), ..net.clone() };
        let plan = Plan {
            until: Until::Each,
            most_states: reached.states.max(LEAST_PATIENCE),
            most_injected: Some(most as u32),
            ..*plan
        };
        let Some(Ok(shorter)) = (!longer.is_empty()).then(|| reach(&narrowed, &plan, limits)) else { break };
        for (danger, run) in longer.into_iter().zip(shorter.runs).filter(|(_, run)| run.is_some()) {
            reached.runs[danger] = run;
        }
        if shorter.stopped.is_some() {
            break;
        }
    }
    reached
}

/// Which goals the net reaches. It should be the correct net without faults, as only that has any.
pub fn goals(net: &Net, limits: &Limits) -> Result<Checked> {
    let net = Net { dangers: net.goals.clone(), ..net.clone() };
    // A goal is usually met by the first run tried, if that is followed to its end, but a loop can lead astray.
    let sweep = if net.surely_ends() { Sweep::Deep } else { Sweep::Broad };
    let plan = Plan {
        until: Until::Each,
        sweep,
        reduce: true,
        is_thorough: false,
        most_states: usize::MAX,
        most_injected: None,
    };
    Ok(Checked::new(&net, reach_by(Method::Auto, &net, &plan, limits)?))
}
