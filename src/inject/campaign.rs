//! The whole experiment: every faulty set, variant, strategy and size, over several seeds.

use dashu_int::UBig;
use itertools::Itertools;
use rayon::prelude::*;

use super::score::score_admitted;
use super::{Amount, Classes, Estimate, Generator, Placement, Score, Selection, Strategy};
use crate::base::{Error, IndexSet, Limits, Map, Number, Result, Stop};
use crate::lang::{Model, Setup};
use crate::net::{Fault, Net};
use crate::verify::{self, CheckOptions, Checked, Verdict};

#[derive(Debug, Clone)]
pub struct Campaign {
    /// Constants and options. Its faulty set and variant are ignored.
    pub setup: Setup,
    /// If not given: each node alone, or no node where there are milder faults.
    pub faulty: Option<Vec<Vec<String>>>,
    /// All, if not given.
    pub variants: Option<Vec<String>>,
    pub strategies: Vec<Strategy>,
    pub sizes: Sizes,
    pub placement: Placement,
    pub repeats: usize,
    pub seed: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Sizes {
    /// Shares from 1% to 100% if every `Q` is small, and otherwise counts.
    Fitting,
    Given(Vec<Amount>),
}

impl Default for Campaign {
    fn default() -> Self {
        let (setup, placement) = Default::default();
        Self {
            setup,
            faulty: None,
            variants: None,
            strategies: Strategy::ALL.into(),
            sizes: Sizes::Fitting,
            placement,
            repeats: 20,
            seed: 1,
        }
    }
}

#[derive(Debug)]
pub struct CampaignResults {
    pub net: String,
    pub campaign: Campaign,
    pub amounts: Vec<Amount>,
    /// Each variant's name and description.
    pub variants: Vec<(String, String)>,
    pub sets: Vec<FaultySet>,
    /// Sets that a limit left open.
    pub unfinished: Vec<(Vec<String>, Stop)>,
    /// Nodes left out of the default sets, because a danger names them or they share state.
    pub uncuttable: Vec<String>,
}

#[derive(Debug)]
pub struct FaultySet {
    /// The correct net under these faults.
    pub net: Net,
    pub correct: Checked,
    pub classes: Classes,
    /// `k` for each amount.
    pub counts: Vec<usize>,
    /// For each strategy.
    pub suites: Vec<Suite>,
    /// For each variant.
    pub variants: Vec<VariantResult>,
}

/// The largest selection of the first seed. Each smaller one is a prefix of it.
#[derive(Debug)]
pub struct Suite {
    pub faults: Vec<Fault>,
    pub sample: Option<usize>,
}

#[derive(Debug)]
pub struct VariantResult {
    /// The dangers that it can meet. With none it is harmless, and has no scores.
    pub dangers: Vec<String>,
    /// By strategy, then by seed, then in the order of selection.
    scores: Vec<Vec<Vec<Score>>>,
}

/// `K` and `K_sure` of one strategy and size.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub success: Estimate,
    pub sure: Estimate,
}

impl Campaign {
    pub fn run(&self, model: &Model, limits: &Limits) -> Result<CampaignResults> {
        let setup = |faulty: &[String]| Setup { faulty: faulty.to_vec(), variant: None, ..self.setup.clone() };
        let plain = model.build(&setup(&[]))?;
        let (cuttable, uncuttable): (Vec<String>, Vec<String>) = match self.faulty {
            Some(_) => Default::default(),
            None if !self.setup.faults.is_empty() => Default::default(),
            None => {
                plain.healthy().into_iter().partition(|node| model.build(&setup(std::slice::from_ref(node))).is_ok())
            }
        };
        let singles =
            if cuttable.is_empty() { vec![Vec::new()] } else { cuttable.into_iter().map(|node| vec![node]).collect() };
        let sets = self.faulty.clone().unwrap_or(singles);
        let declared = model.variants();
        let names =
            self.variants.clone().unwrap_or_else(|| declared.iter().map(|(name, _)| name.to_string()).collect());
        // Building everything first reports a slip in the input before any long work.
        let variants = || std::iter::once(None).chain(names.iter().map(|name| Some(name.as_str())));
        let nets: Vec<Vec<Net>> = sets
            .iter()
            .map(|set| variants().map(|variant| model.build(&setup(set).with_variant(variant))).collect())
            .try_collect()?;

        let generators: Vec<Result<Generator>> = nets.par_iter().map(|nets| Generator::new(&nets[0], limits)).collect();
        let amounts = self.amounts(generators.iter().flatten().map(Generator::classes));
        let outcomes: Vec<_> = nets
            .into_par_iter()
            .zip(generators)
            .with_max_len(1)
            .map(|(nets, generator)| self.run_set(nets, &names, generator?, &amounts, limits))
            .collect();

        let description =
            |name: &String| declared.iter().find(|(other, _)| other == name).map_or("", |(_, text)| text).to_owned();
        let variants = names.iter().map(|name| (name.clone(), description(name))).collect();
        let mut results = CampaignResults {
            net: plain.name,
            campaign: self.clone(),
            amounts,
            variants,
            sets: Vec::new(),
            unfinished: Vec::new(),
            uncuttable,
        };
        for (set, outcome) in sets.into_iter().zip(outcomes) {
            match outcome {
                Ok(finished) => results.sets.push(finished),
                Err(Error::Stopped(stop)) => results.unfinished.push((set, stop)),
                Err(error) => return Err(error.within(format!("with {{{}}} faulty", set.join(", ")))),
            }
        }
        Ok(results)
    }

    fn amounts<'a>(&self, mut classes: impl Iterator<Item = &'a Classes>) -> Vec<Amount> {
        const SMALL: usize = 5000;
        match &self.sizes {
            Sizes::Given(amounts) => amounts.clone(),
            Sizes::Fitting if classes.any(|classes| classes.n().is_none_or(|n| *n > UBig::from(SMALL))) => {
                [10, 100, 1000].map(Amount::Count).into()
            }
            Sizes::Fitting => {
                [1, 5, 10, 20, 50, 100].map(|percent| Amount::Gamma(Number::from(percent) / Number::from(100))).into()
            }
        }
    }

    /// `nets` are the correct one and then the variants.
    fn run_set(
        &self,
        mut nets: Vec<Net>,
        names: &[String],
        mut generator: Generator,
        amounts: &[Amount],
        limits: &Limits,
    ) -> Result<FaultySet> {
        let counts: Vec<usize> = amounts.iter().map(|amount| amount.of(generator.classes())).try_collect()?;
        let largest = Amount::Count(counts.iter().copied().max().unwrap_or(1));
        let (mut distinct, mut suites) = (IndexSet::<Fault>::default(), Vec::new());
        let mut picks = vec![Vec::<Vec<usize>>::new(); self.strategies.len()];
        for seed in (0..self.repeats as u64).map(|repeat| self.seed.wrapping_add(repeat)) {
            let mut placed = Map::default();
            for (strategy, picks) in self.strategies.iter().zip(&mut picks) {
                let Selection { classes, sample } = generator.select(*strategy, &largest, seed)?;
                let new = Selection {
                    classes: classes.iter().filter(|class| !placed.contains_key(*class)).cloned().collect(),
                    sample,
                };
                let faults = generator.place(&new, self.placement, seed)?;
                placed
                    .extend(new.classes.into_iter().zip(faults.into_iter().map(|fault| distinct.insert_full(fault).0)));
                let picked = classes.iter().map(|class| placed[class]).collect_vec();
                suites.extend(
                    picks
                        .is_empty()
                        .then(|| Suite { faults: picked.iter().map(|&id| distinct[id].clone()).collect(), sample }),
                );
                picks.push(picked);
            }
        }
        let distinct = distinct.into_iter().collect_vec();
        let judge = |(net, name): (&Net, &String)| {
            judge(net, &distinct, &picks, limits).map_err(|error| error.within(format!("variant {name}")))
        };
        let variants =
            nets[1..].par_iter().zip(names).with_max_len(1).map(judge).collect::<Vec<_>>().into_iter().try_collect()?;
        let correct = settle(&nets[0], limits)?;
        Ok(FaultySet {
            net: nets.swap_remove(0),
            correct,
            classes: generator.classes().clone(),
            counts,
            suites,
            variants,
        })
    }
}

fn settle(net: &Net, limits: &Limits) -> Result<Checked> {
    let checked = verify::check(net, CheckOptions { all: true, thorough: false, ..CheckOptions::default() }, limits)?;
    checked.stopped.clone().map_or(Ok(checked), |stop| Err(stop.into()))
}

fn judge(variant: &Net, faults: &[Fault], picks: &[Vec<Vec<usize>>], limits: &Limits) -> Result<VariantResult> {
    let checked = settle(variant, limits)?;
    let dangers = checked.reached().map(|(name, _)| name.to_owned()).collect();
    if checked.verdict() == Verdict::Safe {
        return Ok(VariantResult { dangers, scores: Vec::new() });
    }
    let scores = score_admitted(variant, faults, limits)?;
    let of_seed = |picked: &Vec<usize>| picked.iter().map(|&id| scores[id]).collect();
    Ok(VariantResult { dangers, scores: picks.iter().map(|seeds| seeds.iter().map(of_seed).collect()).collect() })
}

impl VariantResult {
    pub fn is_harmless(&self) -> bool {
        self.dangers.is_empty()
    }

    /// Whether any fault of any seed succeeds.
    pub fn is_revealed(&self) -> bool {
        self.scores.iter().flatten().flatten().any(|score| score.success)
    }

    /// For each seed, the share of the first `count` faults that count.
    fn ratios(&self, strategy: usize, count: usize, counts: fn(&Score) -> bool) -> Vec<f64> {
        let seeds = self.scores.get(strategy).into_iter().flatten();
        seeds.map(|scores| scores[..count].iter().filter(|score| counts(score)).count() as f64 / count as f64).collect()
    }

    pub fn cell(&self, strategy: usize, count: usize) -> Option<Cell> {
        Cell::of(|counts| self.ratios(strategy, count, counts))
    }

    /// For each seed, how many tests it takes until the first success, if there is one.
    pub fn first_successes(&self, strategy: usize) -> impl Iterator<Item = Option<usize>> {
        self.scores
            .get(strategy)
            .into_iter()
            .flatten()
            .map(|scores| scores.iter().position(|score| score.success).map(|at| at + 1))
    }
}

impl Cell {
    fn of(ratios: impl Fn(fn(&Score) -> bool) -> Vec<f64>) -> Option<Self> {
        Some(Self {
            success: Estimate::of(&ratios(|score| score.success))?,
            sure: Estimate::of(&ratios(|score| score.sure))?,
        })
    }
}

impl CampaignResults {
    /// The pairs of a faulty set and a variant that is not harmless under it.
    pub fn harmful(&self) -> impl Iterator<Item = (&FaultySet, &VariantResult)> + Clone {
        self.sets.iter().flat_map(|set| {
            set.variants.iter().filter(|variant| !variant.is_harmless()).map(move |variant| (set, variant))
        })
    }

    /// The mean over all harmful pairs, each counting alike, with its interval over the seeds.
    pub fn overall(&self, strategy: usize, amount: usize) -> Option<Cell> {
        let pairs = self.harmful().count() as f64;
        Cell::of(|counts| {
            let each = self.harmful().map(|(set, variant)| variant.ratios(strategy, set.counts[amount], counts));
            let sums = each.reduce(|sums, ratios| sums.iter().zip(ratios).map(|(sum, ratio)| sum + ratio).collect());
            sums.unwrap_or_default().into_iter().map(|sum| sum / pairs).collect()
        })
    }
}
