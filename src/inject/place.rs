//! Solves one path class into one fault.

use std::sync::Arc;

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use crate::base::{Map, Number, Random, Result, number, stable_hash};
use crate::explore::time::{Grid, UNBOUNDED, ZERO, Zone};
use crate::explore::{Engine, Event, Label};
use crate::expr::{PlaceId, Term};
use crate::net::{Arrival, Fault, Sendings, Site, Strike};
use crate::solver::{self, Cell, Difference, End, Taste};

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// As far from every boundary as can be, so that jitter stays in the class
    #[default]
    #[value(alias = "center")]
    #[serde(alias = "center")]
    Centre,
    /// On or just inside a boundary, in time and data
    Edge,
    /// Anywhere in the class
    Random,
}

/// What a class asks of a fault.
struct Demands {
    data: Term,
    tested: Vec<Term>,
    inputs: Vec<Term>,
    arrivals: Vec<(PlaceId, Vec<Term>)>,
    /// Each with the symbols of a corrupted message's fields, and whether its delay is among the times.
    strikes: Vec<(Site, PlaceId, Vec<Term>, bool)>,
    /// Over the start, the arrivals, and the two ends of each such delay, with unbounded ones capped.
    times: Zone,
}

/// Remembers the work that does not depend on the seed.
#[derive(Default)]
pub struct Placer {
    demands: Map<Vec<Label>, Arc<Demands>>,
    centres: Map<Zone, Vec<Number>>,
}

impl Placer {
    pub fn place(&mut self, engine: &mut Engine, class: &[Label], placement: Placement, seed: u64) -> Result<Fault> {
        let demands = self.demands.entry_ref(class).or_insert_with(|| Demands::of(engine, class).into()).clone();
        let (Demands { data, tested, inputs, arrivals, strikes, times }, grid) = (&*demands, &engine.grid);
        let random = &mut Random::seed_from_u64(stable_hash((class, seed)));
        let (times, taste) = match placement {
            Placement::Centre => {
                (self.centres.entry_ref(times).or_insert_with(|| centre(times, grid)).clone(), Taste::Centre)
            }
            Placement::Edge => (one_by_one(times, grid, |_, room| edge(room, grid, random)), Taste::Edge),
            Placement::Random => (one_by_one(times, grid, |_, room| anywhere(room, random)), Taste::Random),
        };
        let forged = strikes.iter().flat_map(|(_, _, fields, _)| fields);
        let wanted =
            inputs.iter().chain(arrivals.iter().flat_map(|(_, fields)| fields)).chain(forged).copied().collect_vec();
        let (valuation, net) =
            (engine.machine.solver.pick(*data, &wanted, tested, taste, random)?, engine.machine.net());
        let named = |fields: &[crate::net::Field], symbols: &[Term]| {
            fields
                .iter()
                .zip(symbols)
                .map(|(field, symbol)| (field.name.clone(), valuation.symbols[symbol].clone()))
                .collect()
        };
        let mut fault =
            Fault { inputs: named(&net.inputs, inputs), functions: valuation.points.clone(), ..Fault::default() };
        let mut times = times.into_iter().skip(1);
        for ((place, fields), at) in arrivals.iter().zip(&mut times) {
            let place = &net.places[*place];
            fault
                .messages
                .entry(place.name.clone())
                .or_default()
                .push(Arrival { at, data: named(&place.fields, fields) });
        }
        for (site, place, fields, is_timed) in strikes {
            let after = is_timed.then(|| times.next_tuple().map(|(start, end)| end - start)).flatten();
            fault.strikes.insert(site.clone(), Strike { after, data: named(&net.places[*place].fields, fields) });
        }
        Ok(fault)
    }
}

impl Demands {
    fn of(engine: &mut Engine, class: &[Label]) -> Self {
        let trace = engine.trace(class);
        let arrivals = trace
            .steps
            .iter()
            .filter_map(|step| if let Event::Arrive(place) = step.event { Some((place, step)) } else { None });
        let mut points = std::iter::once(0).chain(arrivals.clone().map(|(_, step)| step.point)).collect_vec();
        let (net, mut sendings, mut strikes) = (engine.machine.net(), Sendings::default(), Vec::new());
        for step in &trace.steps {
            let Event::Fire(way) = step.event else { continue };
            let (exposure, mut releases) = (&net.transitions[way].exposure, step.releases.iter());
            for (hit, site) in exposure.hits.iter().zip(sendings.count(net, exposure)) {
                let release = hit.timed_put.and_then(|_| *releases.next()?);
                points.extend(release.into_iter().flat_map(|release| [step.point, release]));
                strikes.push((site, hit.place, step.values[hit.choices.clone()].to_vec(), release.is_some()));
            }
        }
        let (mut times, last) = (trace.timeline.project(&points), trace.timeline.last_bounded());
        let cap = last + (last / 5).max(2);
        for arrival in (1..points.len()).filter(|&arrival| times.get(arrival, 0) == UNBOUNDED).collect_vec() {
            times.constrain(arrival, 0, 2 * cap + ZERO);
        }
        let arrivals = arrivals.map(|(place, step)| (place, step.values.clone())).collect();
        Self { data: trace.condition, tested: trace.tested, inputs: trace.inputs, arrivals, strikes, times }
    }
}

/// Fixes the times in turn, each within the room that the earlier ones leave. As the zone is closed, there always is
/// some, and the result lies in the zone exactly.
fn one_by_one(zone: &Zone, grid: &Grid, mut choose: impl FnMut(usize, &Cell) -> Number) -> Vec<Number> {
    let mut times = vec![Number::ZERO];
    for next in 1..zone.size() {
        let earlier = || times.iter().enumerate();
        let lows = earlier()
            .filter_map(|(other, time)| grid.read(zone.get(other, next)).map(|(most, open)| (time - most, open)));
        let highs = earlier()
            .filter_map(|(other, time)| grid.read(zone.get(next, other)).map(|(most, open)| (time + most, !open)));
        let room = Cell {
            low: lows.max().map(|(at, open)| End { at, open }),
            high: highs.min().map(|(at, closed)| End { at, open: !closed }),
        };
        let chosen = choose(next, &room);
        times.push(if room.contains(&chosen) { chosen } else { room.roundest_near(&chosen) });
    }
    times
}

fn ends(room: &Cell) -> (&End, &End) {
    room.low.as_ref().zip(room.high.as_ref()).expect("every arrival lies between the start and the cap")
}

/// The roundest number within `tolerance` of `aim`.
fn rounded(aim: &Number, tolerance: &Number) -> Number {
    Cell { low: Some(End { at: aim - tolerance, open: false }), high: Some(End { at: aim + tolerance, open: false }) }
        .roundest_near(aim)
}

fn centre(zone: &Zone, grid: &Grid) -> Vec<Number> {
    // Times at a fixed distance from an earlier one follow from it, and would leave the program no room.
    let is_free = |&time: &usize| (0..time).all(|other| zone.get(time, other) + zone.get(other, time) != 2 * ZERO);
    let free = (0..zone.size()).filter(is_free).collect_vec();
    let reduced = zone.project(&free);
    let essential = reduced.essential_via(|_| true).into_iter();
    let constraints = essential.map(|(later, earlier)| Difference {
        later,
        earlier,
        most: (reduced.get(later, earlier) >> 1) as f64,
    });
    let point = (free.len() > 1).then(|| solver::centre(free.len(), &constraints.collect_vec())).flatten();
    one_by_one(zone, grid, |time, room| {
        let (low, high) = ends(room);
        let solved =
            point.as_ref().zip(free.binary_search(&time).ok()).and_then(|(point, at)| Number::try_from(point[at]).ok());
        let aim = solved.map_or_else(|| (&low.at + &high.at) / Number::from(2), |ticks| ticks * &grid.tick);
        let margin = (&aim - &low.at).min(&high.at - &aim).max(Number::ZERO);
        rounded(&aim, &(margin.min(grid.tick.clone()) / Number::from(20)))
    })
}

fn edge(room: &Cell, grid: &Grid, random: &mut Random) -> Number {
    let (low, high) = ends(room);
    let room_for_step = (&high.at - &low.at).min(grid.tick.clone()) / Number::from(100);
    let step = (0..)
        .map(|decimals| number::power_of_ten(-decimals))
        .find(|step| *step <= room_for_step || room_for_step.is_zero());
    let inside =
        |end: &End, sign: i8| &end.at + step.clone().unwrap_or_default() * Number::from(sign * i8::from(end.open));
    [inside(low, 1), inside(high, -1)].choose(random).cloned().unwrap_or_default()
}

fn anywhere(room: &Cell, random: &mut Random) -> Number {
    let (low, high) = ends(room);
    let step = (&high.at - &low.at) / Number::from(1000);
    rounded(&(&low.at + &step * Number::from(random.random_range(1..1000))), &(step / Number::from(2)))
}
