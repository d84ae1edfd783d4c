//! Close-to-danger selection.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::select::Selection;
use crate::base::{Limits, Map, Random, Result, Stop};
use crate::explore::{Engine, Graph, Label, Machine, Mark, NodeIndex, PathGraph, SituationId};
use crate::expr::{Expr, Term};

const FAR: u32 = u32::MAX / 2;

pub struct Distances {
    /// The last stage of each danger.
    conditions: Vec<Expr>,
    /// For each node, by what is known of the data there; `FAR` where a marking does not count.
    of_node: Vec<u32>,
    /// Classes whose whole data condition has been looked at.
    of_class: Map<Vec<Label>, u32>,
}

fn collect_tests<'a>(condition: &'a Expr, tests: &mut Vec<&'a Expr>) {
    match condition {
        Expr::All(_) | Expr::Any(_) | Expr::Not(_) => condition.operands().for_each(|part| collect_tests(part, tests)),
        test => tests.push(test),
    }
}

/// How many tests have to change for the condition to come out as `wanted`. `can` says, for each test in turn, whether
/// it can be true and whether it can be false.
fn changes(condition: &Expr, wanted: bool, can: &mut impl Iterator<Item = [bool; 2]>) -> u32 {
    match condition {
        Expr::Not(inner) => changes(inner, !wanted, can),
        Expr::All(parts) | Expr::Any(parts) => {
            let each = parts.iter().map(|part| changes(part, wanted, can));
            if matches!(condition, Expr::All(_)) == wanted {
                each.fold(0, |sum, part| FAR.min(sum + part))
            } else {
                each.fold(FAR, u32::min)
            }
        }
        _ if can.next().is_some_and(|can| can[usize::from(!wanted)]) => 0,
        Expr::Const(_) => FAR,
        _ => 1,
    }
}

impl Distances {
    pub fn new(paths: &mut PathGraph, limits: &Limits) -> Result<Self> {
        let conditions =
            paths.engine.machine.net().dangers.iter().filter_map(|danger| danger.stages.last().cloned()).collect();
        let mut distances = Self { conditions, of_node: vec![FAR; paths.bound()], of_class: Map::default() };
        let mut of_situation = Map::default();
        for node in paths.nodes().to_vec().into_iter().filter(|&node| node != Graph::root()) {
            if paths.engine.machine.is_one_region() || paths.edges(node).any(|(_, target)| target == Graph::sink()) {
                let (situation, machine) = (paths.situation(node), &mut paths.engine.machine);
                if !of_situation.contains_key(&situation) {
                    limits.check()?;
                    of_situation.insert(
                        situation,
                        distances.at(machine, situation, machine.condition(situation), &Map::default())?,
                    );
                }
                distances.of_node[node.index()] = of_situation[&situation];
            }
        }
        Ok(distances)
    }

    fn at(
        &self,
        machine: &mut Machine,
        situation: SituationId,
        data: Term,
        names: &Map<Term, Term>,
    ) -> Result<u32, Stop> {
        let (mut tests, mut can) = (Vec::new(), Vec::new());
        self.conditions.iter().for_each(|condition| collect_tests(condition, &mut tests));
        for outcomes in machine.tests(situation, &tests)? {
            let [holds, fails] = outcomes.map(|outcome| machine.solver.terms.substitute(outcome, names));
            can.push([machine.solver.allows(data, holds)?, machine.solver.allows(data, fails)?]);
        }
        let can = &mut can.into_iter();
        Ok(self.conditions.iter().map(|condition| changes(condition, true, can)).fold(FAR - 1, u32::min))
    }

    /// In one region every marking of the path counts, and what the path learns later may put one further away.
    fn exactly(&mut self, engine: &mut Engine, class: &[Label], at_least: u32) -> Result<u32, Stop> {
        if !engine.machine.is_one_region()
            || class.iter().all(|&label| engine.machine.data(label).assumed == Term::TRUE)
        {
            return Ok(at_least);
        } else if let Some(&known) = self.of_class.get(class) {
            return Ok(known);
        }
        let (trace, mut least) = (engine.trace(class), FAR);
        for step in &trace.steps {
            if let Some(situation) = engine.machine.target(step.label).filter(|_| least > at_least) {
                least = least.min(self.at(&mut engine.machine, situation, trace.condition, &step.names)?);
            }
        }
        self.of_class.insert(class.to_vec(), least);
        Ok(least)
    }

    pub fn select(
        &mut self,
        paths: &mut PathGraph,
        count: usize,
        random: &mut Random,
        limits: &Limits,
    ) -> Result<Selection> {
        const PATIENCE: usize = 20_000;
        let (of_node, one_region) = (self.of_node.clone(), paths.engine.machine.is_one_region());
        let (mut selection, mut deferred) = (Selection::default(), BTreeMap::<u32, Vec<Vec<Label>>>::new());
        let mut looked_at = 0;
        for level in of_node.iter().copied().filter(|&level| level < FAR).unique().sorted() {
            let further = deferred.split_off(&level);
            selection.classes.extend(std::mem::replace(&mut deferred, further).into_values().flatten());
            let mark = |source: NodeIndex, target| match of_node[source.index()].cmp(&level) {
                _ if !one_region && target != Graph::sink() => Mark::Neutral,
                std::cmp::Ordering::Less => Mark::Barred,
                std::cmp::Ordering::Equal => Mark::Wanted,
                std::cmp::Ordering::Greater => Mark::Neutral,
            };
            if selection.classes.len() >= count {
                break;
            }
            let (subset, first) = (paths.subset(mark), selection.classes.len());
            let mut seeds = random.clone();
            for rank in subset.shuffled(random) {
                limits.check()?;
                if selection.classes.len() == count {
                    break;
                } else if looked_at > PATIENCE + 4 * count && deferred.values().map(Vec::len).sum::<usize>() >= count {
                    selection.sample = Some(looked_at);
                    break;
                }
                let class = subset.path(paths, rank);
                match self.exactly(&mut paths.engine, &class, level)? {
                    distance if distance == level => selection.classes.push(class),
                    distance => deferred.entry(distance).or_default().push(class),
                }
                looked_at += 1;
            }
            if let Some(ties) = deferred.remove(&level) {
                selection.classes.extend(ties);
                rand::seq::SliceRandom::shuffle(&mut selection.classes[first..], &mut seeds);
            }
        }
        selection.classes.extend(deferred.into_values().flatten());
        selection.classes.truncate(count);
        Ok(selection)
    }
}
