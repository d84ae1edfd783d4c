//! Applies faults to a net, by exploring it with their values pinned.

use itertools::Itertools;
use rayon::prelude::*;

use super::table::Table;
use crate::base::{Error, Limits, Number, Result, Run, Set, number};
use crate::explore::{Engine, Event, Finding, Follow, Label, Lasso, Memory, Rules, Sweep};
use crate::net::{Fault, FaultKind, Form, Interval, Net, PlaceKind};

/// Beyond this many situations, what a scorer remembers costs more than it saves.
const MOST_REMEMBERED: usize = 500_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Score {
    /// Some run is dangerous.
    pub success: bool,
    /// Every run is.
    pub sure: bool,
}

/// Scores faults against one net. Faults with the same data share most of the work.
#[derive(Clone)]
pub struct Scorer {
    engine: Engine,
    /// For the endless runs of a net that may have some.
    ticking: Option<Engine>,
    /// The longest duration that divides all of the net's own.
    tick: Number,
    limits: Limits,
    /// The states that its searches have visited.
    states: usize,
    admitted: Set<usize>,
}

/// A run under a fault, as a path of one of the two engines.
struct Sample {
    path: Vec<Label>,
    loop_start: Option<usize>,
    danger: Option<usize>,
}

#[derive(Default)]
struct Outcome {
    dangerous: Option<Sample>,
    safe: Option<Sample>,
}

impl Scorer {
    pub fn new(net: &Net, limits: &Limits) -> Result<Self> {
        let mut net = net.clone();
        // A message comes only as often as the fault says, which bounds it. An input that has to come does so anyway.
        for place in net.places.iter_mut().filter(|place| !place.delay.as_ref().is_some_and(Interval::must_end)) {
            if let PlaceKind::Injected(injection) = &mut place.kind {
                injection.times = Some(u32::MAX as usize);
            }
        }
        let rules = Rules {
            follow: Follow::Promptly,
            commutes: true,
            pinned: true,
            judges_safety: true,
            ..Rules::safe_for(&net)
        };
        let ticking = (!net.surely_ends() && net.horizon.is_none())
            .then(|| Engine::new(&net, Rules { ticks: true, ..rules.clone() }));
        let engine = Engine::new(&net, rules)?;
        Ok(Self {
            ticking: ticking.transpose()?,
            tick: engine.grid.tick.clone(),
            engine,
            limits: limits.clone(),
            states: 0,
            admitted: Set::default(),
        })
    }

    pub fn score(&mut self, fault: &Fault) -> Result<Score> {
        let Outcome { dangerous, safe } = self.apply(&self.coarsened(fault), Sweep::Deep)?;
        Ok(Score { success: dangerous.is_some(), sure: dangerous.is_some() && safe.is_none() })
    }

    /// A fault that no run can tell from this one, on a coarse grid however fine its times are. Only the whole ticks of
    /// each time matter, and the order of what is left over.
    fn coarsened(&self, fault: &Fault) -> Fault {
        let mut coarse = fault.clone();
        // A duration is added to times that the fault does not fix, so its remainder matters in full.
        if fault.strikes.values().any(|strike| strike.after.is_some()) {
            return coarse;
        }
        let arrivals = coarse.messages.values_mut().flatten().collect_vec();
        let remainders = arrivals
            .iter()
            .map(|arrival| (&arrival.at / &self.tick).fract())
            .chain([Number::ZERO])
            .sorted()
            .dedup()
            .collect_vec();
        for arrival in arrivals {
            let ticks = &arrival.at / &self.tick;
            let rank = remainders.partition_point(|remainder| *remainder < ticks.fract());
            arrival.at = (number::floor(&ticks) + Number::from(rank) / Number::from(remainders.len())) * &self.tick;
        }
        coarse
    }

    /// Which part of a fault keeps every run from starting.
    fn objection(&mut self, fault: &Fault) -> Result<Error> {
        let parts = std::iter::once(None).chain(fault.messages.iter().map(Some));
        for part in parts {
            self.engine.pin(&Fault {
                messages: part.map(|(name, arrivals)| (name.clone(), arrivals.clone())).into_iter().collect(),
                ..fault.clone()
            })?;
            if !self.engine.can_start()? {
                return Ok(Error::input(part.map_or("its inputs break an `assume`".into(), |(name, _)| {
                    format!("`{name}` breaks its `injected when`")
                })));
            }
        }
        Ok(Error::input("its messages together break an `injected when`"))
    }

    fn apply(&mut self, fault: &Fault, sweep: Sweep) -> Result<Outcome> {
        self.limits.count_fault()?;
        if self.engine.machine.situations() > MOST_REMEMBERED {
            *self = Self::new(self.engine.machine.net(), &self.limits)?;
        }
        self.engine.pin(fault)?;
        let (mut outcome, mut search) =
            (Outcome::default(), self.engine.search(true, sweep, Memory::Paths, &self.limits));
        while (outcome.dangerous.is_none() || outcome.safe.is_none()) && search.advance()? {
            let machine = &*search.space.machine;
            for edge in search.edges() {
                let sample = |danger| Sample { path: search.path(edge), loop_start: None, danger };
                match machine.step(edge.label).findings.first() {
                    Some(Finding::Met(danger)) => _ = outcome.dangerous.get_or_insert_with(|| sample(Some(*danger))),
                    Some(Finding::Safe) => _ = outcome.safe.get_or_insert_with(|| sample(None)),
                    Some(Finding::Error(_)) => {
                        let path = search.path(edge);
                        return Err(self.engine.error(&path, None));
                    }
                    Some(Finding::Ended) | None => {}
                }
            }
        }
        self.states += search.states();
        let has_finally = self.engine.machine.net().dangers.iter().any(|danger| danger.form == Form::Finally);
        let needs_safe = outcome.safe.is_none() && (outcome.dangerous.is_some() || sweep == Sweep::Broad);
        if let Some(ticking) =
            self.ticking.as_mut().filter(|_| needs_safe || (has_finally && outcome.dangerous.is_none()))
        {
            ticking.pin(fault)?;
            for (danger, Lasso { path, start }) in Lasso::find_all(ticking, &self.limits)? {
                (if danger.is_some() { &mut outcome.dangerous } else { &mut outcome.safe }).get_or_insert(Sample {
                    path,
                    loop_start: Some(start),
                    danger,
                });
            }
        }
        Ok(outcome)
    }

    /// About how many states scoring visits, judging by the first few of the faults.
    pub(super) fn states_a_fault(&mut self, faults: &[Fault]) -> usize {
        const TRIED: usize = 2;
        let before = self.states;
        faults.iter().take(TRIED).for_each(|fault| _ = self.score(fault));
        self.states.saturating_sub(before) / TRIED
    }

    /// Whether a fault that was made for a variant is one of this net, the correct one.
    pub(super) fn allows(&mut self, fault: &Fault) -> bool {
        let net = self.engine.machine.net();
        let place = |name: &String| net.places.iter().find(|place| place.name == *name);
        let may_come = |(name, arrivals): (&String, &Vec<_>)| {
            let blow = place(name).and_then(|place| place.injection()).map(|injection| injection.blow.as_ref());
            blow.is_some_and(|blow| arrivals.len() == 1 || blow.is_none_or(|blow| blow.kind != FaultKind::Crash))
        };
        fault.messages.iter().all(may_come)
            && fault.strikes.keys().all(|site| place(&site.place).is_some())
            && fault.inputs.keys().all(|name| net.inputs.iter().any(|input| input.name == *name))
            && fault.functions.iter().all(|point| net.functions.iter().any(|own| own.signature.name == point.function))
            && self.admit(fault).is_ok()
    }

    /// Refuses a fault that this net, the correct one, does not allow.
    pub fn admit(&mut self, fault: &Fault) -> Result<()> {
        self.engine.machine.net().admit_strikes(fault)?;
        // Where nothing ties the data to the run, faults that differ only in time need one look.
        let (number, _) = self.engine.machine.pin(Some(fault));
        if self.admitted.contains(&number) {
            return Ok(());
        }
        let fault = &self.coarsened(fault);
        self.engine.pin(fault)?;
        if !self.engine.can_start()? {
            return Err(self.objection(fault)?);
        }
        let net = self.engine.machine.net();
        let depends_on_the_run = net.injected_messages().any(|(_, injection)| injection.when.reads_state())
            || (!fault.functions.is_empty()
                && net.functions.iter().any(|function| function.ensures != crate::expr::Expr::TRUE));
        if !depends_on_the_run {
            self.admitted.insert(number);
            return Ok(());
        }
        let is_cyclic = self.ticking.is_some();
        let is_due = |name: &&String| {
            !fault.messages[*name].is_empty() && net.injected_messages().any(|(id, _)| net.places[id].name == **name)
        };
        let mut unseen = fault.messages.keys().filter(is_due).collect_vec();
        let (mut ends, mut search) = (is_cyclic, self.engine.search(true, Sweep::Deep, Memory::Nothing, &self.limits));
        while (!ends || !unseen.is_empty()) && search.advance()? {
            let machine = &*search.space.machine;
            for edge in search.edges() {
                ends |= machine.target(edge.label).is_none();
                if let Event::Arrive(place) = machine.step(edge.label).event {
                    unseen.retain(|name| **name != machine.net().places[place].name);
                }
            }
        }
        match unseen.first() {
            _ if !ends => Err(Error::input("its function values break an `ensures` of the net")),
            Some(name) => Err(Error::input(format!("`{name}` breaks its `injected when` in every run"))),
            None => Ok(()),
        }
    }
}

/// Runs `work` on each fault in parallel, with a scorer for each thread. The first error by position is reported.
fn for_each_fault<T: Send>(
    net: &Net,
    faults: &[Fault],
    limits: &Limits,
    work: fn(&mut Scorer, &Fault) -> Result<T>,
) -> Result<Vec<T>> {
    const LEAST_SHARE: usize = 16;
    let (scorer, share) =
        (Scorer::new(net, limits)?, faults.len().div_ceil(rayon::current_num_threads()).max(LEAST_SHARE));
    let shares = faults.par_chunks(share).enumerate().map(|(index, faults)| {
        let mut scorer = scorer.clone();
        let numbered = faults.iter().zip(index * share + 1..);
        numbered
            .map(|(fault, number)| work(&mut scorer, fault).map_err(|error| error.within(format!("fault {number}"))))
            .collect()
    });
    shares.collect::<Vec<Result<Vec<T>>>>().into_iter().flatten_ok().collect()
}

/// Scores the faults against `variant`, after checking that the correct net allows each.
pub fn score(correct: &Net, variant: &Net, faults: &[Fault], limits: &Limits) -> Result<Vec<Score>> {
    for_each_fault(correct, faults, limits, Scorer::admit)?;
    score_admitted(variant, faults, limits)
}

/// As `score`, for faults that the correct net is known to allow, such as those generated from it.
///
/// Explores the first faults one by one. If the rest would cost more than working out all the net's endings, they
/// are looked up among those instead.
pub fn score_admitted(net: &Net, faults: &[Fault], limits: &Limits) -> Result<Vec<Score>> {
    const FEW: usize = 2;
    if faults.is_empty() {
        return Ok(Vec::new());
    }
    let mut scorer = Scorer::new(net, limits)?;
    let Some(mut table) = (faults.len() > FEW)
        .then(|| Table::new(net, scorer.states_a_fault(faults) * faults.len() / 2, limits))
        .flatten()
    else {
        return for_each_fault(net, faults, limits, Scorer::score);
    };
    let look_up = |fault| {
        limits
            .count_fault()
            .map_err(Error::from)
            .and_then(|()| table.score(fault)?.map_or_else(|| scorer.score(fault), Ok))
    };
    faults.iter().map(look_up).collect()
}

/// A run under the fault: a shortest dangerous one if there is any. `None` if the net does not allow the fault.
pub fn replay(net: &Net, fault: &Fault, limits: &Limits) -> Result<Option<(Score, Run)>> {
    let mut scorer = Scorer::new(net, limits)?;
    let Outcome { dangerous, safe } = scorer.apply(fault, Sweep::Broad)?;
    let score = Score { success: dangerous.is_some(), sure: dangerous.is_some() && safe.is_none() };
    let Some(Sample { path, loop_start, danger }) = dangerous.or(safe) else { return Ok(None) };
    let engine = scorer.ticking.as_mut().filter(|_| loop_start.is_some()).unwrap_or(&mut scorer.engine);
    Ok(Some((score, engine.confirm(&path, loop_start, danger)?)))
}
