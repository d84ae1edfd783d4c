//! A part of a graph that is too large to build: the states of many runs, each picked at random.

use rand::{RngExt, SeedableRng};

use super::engine::Engine;
use super::graph::Graph;
use super::machine::{Event, Finding, SituationId};
use super::search::Label;
use super::time::{Departure, Zone};
use crate::base::{Limits, Map, Random, Result, Set, Stop};

/// The states that all dives together may visit, and one alone.
const STEPS: usize = 150_000;
const STEPS_A_DIVE: usize = 1500;

type Class = (SituationId, Zone);

struct Diver<'a> {
    engine: &'a mut Engine,
    limits: &'a Limits,
    random: Random,
    /// Classes from which no run gets to its end.
    dead: Set<Class>,
    steps: usize,
}

impl Graph {
    /// Runs share their states, so the result has far more paths than there were dives. All are path classes.
    pub fn sample(engine: &mut Engine, limits: &Limits) -> Result<Self> {
        let (mut graph, mut nodes, mut edges) = (Self::default(), Map::default(), Set::default());
        let mut diver = Diver { engine, limits, random: Random::seed_from_u64(0), dead: Set::default(), steps: 0 };
        while diver.steps < STEPS {
            let mut source = Self::root();
            for (label, class) in diver.dive()? {
                let target = class
                    .map_or(Self::sink(), |class| *nodes.entry(class).or_insert_with(|| graph.inner.add_node(label)));
                if edges.insert((source, label)) {
                    graph.inner.add_edge(source, target, label);
                }
                source = target;
            }
        }
        if edges.is_empty() { Err(Stop::States.into()) } else { Ok(graph) }
    }
}

impl Diver<'_> {
    /// The moves of one ended run with the class after each, or none if it finds no end in time.
    fn dive(&mut self) -> Result<Vec<(Label, Option<Class>)>> {
        // Dives differ in how eager the faults are, or each would come at its first chance.
        let (eagerness, last_step) = (self.random.random_range(-5.0..1.0f64).exp2(), self.steps + STEPS_A_DIVE);
        let mut path: Vec<(Label, Option<Class>)> = Vec::new();
        let mut untried = vec![self.successors(&(self.engine.root, Zone::origin()), eagerness)?];
        while let Some(options) = untried.last_mut().filter(|_| self.steps < last_step) {
            let Some((label, class)) = options.pop() else {
                untried.pop();
                self.dead.extend(path.pop().and_then(|(_, class)| class));
                continue;
            };
            path.push((label, class.clone()));
            match class {
                Some(class) => untried.push(self.successors(&class, eagerness)?),
                None if self.engine.machine.is_error(label) => {
                    return Err(self.engine.error(&path.iter().map(|(label, _)| *label).collect::<Vec<_>>(), None));
                }
                None => return Ok(path),
            }
        }
        Ok(Vec::new())
    }

    /// In a weighted random order, the one to try first last.
    fn successors(&mut self, (situation, zone): &Class, eagerness: f64) -> Result<Vec<(Label, Option<Class>)>> {
        self.steps += 1;
        self.limits.count_states(1)?;
        let Engine { machine, grid, .. } = &mut *self.engine;
        machine.expand(*situation, self.limits)?;
        let (mut zone, mut options) = (Departure::from(zone.clone()), Vec::new());
        for label in machine.moves(*situation) {
            let (step, mut next) = (machine.step(label), Zone::default());
            let leads_on = zone.pass(&step.passage, &grid.delays, &mut next);
            let class = machine.target(label).map(|target| (target, next));
            let is_useful = match &class {
                Some(class) => leads_on && !self.dead.contains(class) && !machine.is_hopeless(class.0, &class.1, grid),
                None => leads_on && (machine.is_error(label) || machine.finds(label, &Finding::Ended)),
            };
            let is_fault = match step.event {
                Event::Fire(way) => machine.net().transitions[way].exposure.strikes > 0,
                event => matches!(event, Event::Arrive(_)),
            };
            let key = self.random.random::<f64>().powf(if is_fault { 1.0 / eagerness } else { 1.0 });
            options.extend(is_useful.then_some((key, label, class)));
        }
        options.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(options.into_iter().map(|(_, label, class)| (label, class)).collect())
    }
}
