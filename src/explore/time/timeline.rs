//! The constraints on absolute time along one path.

use itertools::Itertools;
use petgraph::algo::spfa;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{EdgeRef, Reversed};

use super::Grid;
use super::zone::{Bound, Column, Passage, UNBOUNDED, ZERO, Zone, bound};
use crate::base::{Number, number};

/// A weight is this many times its ticks, less one if it is strict, so that weights simply add up along a path.
const SPREAD: i128 = 1 << 32;

/// Point 0 is the start of the run. An edge from `a` to `b` bounds `b - a`.
pub struct Timeline {
    graph: DiGraph<(), i128>,
    /// The point that each column of the current zone stands for.
    columns: Vec<usize>,
}

/// The ticks in a weight, and how many strict bounds went into it.
fn split(weight: i128) -> (i64, i64) {
    let ticks = (weight + SPREAD - 1).div_euclid(SPREAD);
    (ticks as i64, (ticks * SPREAD - weight) as i64)
}

fn as_bound(weight: i128) -> Bound {
    if weight == i128::MAX { UNBOUNDED } else { bound(split(weight).0, split(weight).1 > 0) }
}

impl Timeline {
    pub fn new() -> Self {
        let mut timeline = Self { graph: DiGraph::new(), columns: vec![0] };
        timeline.point();
        timeline
    }

    fn point(&mut self) -> usize {
        self.graph.add_node(()).index()
    }

    /// `a - b <= limit`
    fn limit(&mut self, a: usize, b: usize, limit: Bound) {
        if limit != UNBOUNDED {
            self.graph.add_edge(
                NodeIndex::new(b),
                NodeIndex::new(a),
                i128::from(limit >> 1) * SPREAD - i128::from(1 - (limit & 1)),
            );
        }
    }

    /// Adds an event, and returns its point.
    pub fn pass(&mut self, passage: &Passage, grid: &Grid) -> usize {
        let old = std::mem::take(&mut self.columns);
        let mut now = old.get(passage.at as usize).copied().unwrap_or(0);
        if passage.or_later {
            let later = self.point();
            self.limit(std::mem::replace(&mut now, later), later, ZERO);
        }
        passage.rivals.iter().for_each(|&rival| self.limit(now, old[rival as usize], ZERO));
        for column in &passage.columns {
            let point = match *column {
                Column::Old(column) => old[column as usize],
                Column::Now => now,
                Column::Starts(delay) => {
                    let (due, delay) = (self.point(), grid.delays[delay as usize]);
                    self.limit(due, now, delay.longest);
                    self.limit(now, due, delay.shortest);
                    due
                }
            };
            self.columns.push(point);
        }
        for order in &passage.orders {
            self.limit(
                self.columns[order.earlier as usize],
                self.columns[order.later as usize],
                bound(0, order.strict),
            );
        }
        now
    }

    /// The point that a column of the current zone stands for.
    pub fn point_of(&self, column: usize) -> usize {
        self.columns[column]
    }

    fn distances(&self, from: usize) -> Vec<i128> {
        spfa(&self.graph, NodeIndex::new(from), |edge| *edge.weight())
            .expect("the search found this path feasible")
            .distances
    }

    fn distances_to_start(&self) -> Vec<i128> {
        spfa(Reversed(&self.graph), NodeIndex::new(0), |edge| *edge.weight())
            .expect("the search found this path feasible")
            .distances
    }

    /// Every point at its earliest time. A strict bound is passed by the largest round step that fits.
    pub fn earliest(&self, grid: &Grid) -> Vec<Number> {
        let lower = self.distances_to_start().into_iter().map(split).collect_vec();
        let steps = (0..)
            .flat_map(|decimals| [number::power_of_ten(-decimals), number::power_of_ten(-decimals) / Number::from(2)]);
        let schedules = steps.map(|step| {
            lower
                .iter()
                .map(|&(ticks, strict)| Number::from(-ticks) * &grid.tick + Number::from(strict) * &step)
                .collect_vec()
        });
        schedules.into_iter().find(|times| self.admits(times, grid)).expect("a small enough step always fits")
    }

    fn admits(&self, times: &[Number], grid: &Grid) -> bool {
        self.graph.edge_references().all(|edge| {
            let (ticks, strict) = split(*edge.weight());
            let (span, limit) =
                (&times[edge.target().index()] - &times[edge.source().index()], Number::from(ticks) * &grid.tick);
            span < limit || (span == limit && strict == 0)
        })
    }

    /// What the constraints say about these points alone.
    pub fn project(&self, points: &[usize]) -> Zone {
        let distances = points.iter().map(|&point| self.distances(point)).collect_vec();
        Zone::from_fn(points.len(), |i, j| as_bound(distances[j][points[i]]))
    }

    /// The last time, in ticks, that any bound speaks of.
    pub fn last_bounded(&self) -> i64 {
        let upper = self.distances(0).into_iter().filter(|&weight| weight != i128::MAX).map(|weight| split(weight).0);
        upper.chain(self.distances_to_start().into_iter().map(|weight| -split(weight).0)).max().unwrap_or(0)
    }
}
