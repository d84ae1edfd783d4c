//! The size of a net's state class graph and of `Q`.

use dashu_int::UBig;
use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::tokens;
use crate::base::{Error, Limits, Result, Stop};
use crate::explore::{Engine, Graph, Growth, Memory, PathGraph, Rules, SituationId, Sweep, Target};
use crate::net::Net;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Size {
    pub state_classes: u64,
    pub edges: u64,
    pub markings: u64,
    /// None for a net with an endless run.
    pub path_classes: Option<UBig>,
    pub dangerous_path_classes: Option<UBig>,
    /// If set, the figures are those reached so far.
    pub stopped: Option<Stop>,
}

pub fn size(net: &Net, limits: &Limits) -> Result<Size> {
    if let Some(size) = tokens::size(net, limits) {
        return Ok(size);
    }
    let before = limits.states();
    let paths = match PathGraph::build(net, usize::MAX, limits) {
        Ok(Some(paths)) => paths,
        Ok(None) => return of_endless(net, limits),
        Err(Error::Stopped(stop)) => {
            return Ok(Size { state_classes: limits.states() - before, stopped: Some(stop), ..Size::default() });
        }
        Err(error) => return Err(error),
    };
    let states = paths.nodes().iter().copied().filter(|&node| node != Graph::root());
    let (dangerous, stopped) = match paths.dangerous(limits) {
        Err(Error::Stopped(stop)) => (None, Some(stop)),
        other => (Some(other?), None),
    };
    Ok(Size {
        state_classes: states.clone().count() as u64,
        edges: states.clone().flat_map(|node| paths.edges(node)).filter(|(_, target)| *target != Graph::sink()).count()
            as u64,
        markings: paths.engine.machine.distinct_markings(states.map(|node| paths.situation(node)).unique()) as u64,
        path_classes: Some(paths.all().len().clone()),
        dangerous_path_classes: dangerous,
        stopped,
    })
}

/// Counts without keeping the edges.
fn of_endless(net: &Net, limits: &Limits) -> Result<Size> {
    let mut engine = Engine::new(&Net { dangers: Vec::new(), ..net.clone() }, Rules::one_region(net))?;
    let (mut size, mut seen) = (Size::default(), FixedBitSet::new());
    let mut search = engine.search(false, Sweep::Broad, Memory::Nothing, limits);
    let mut growth = Growth::new(net, 0);
    loop {
        match growth.advance(&mut search, limits) {
            Ok(true) => {}
            outcome => break size.stopped = outcome.err(),
        }
        let machine = &*search.space.machine;
        for edge in search.edges() {
            match edge.target {
                // The path to an error is not remembered here, so a search that does remember finds it again.
                Target::None if machine.is_error(edge.label) => {
                    return Graph::explore(&mut engine, false, usize::MAX, limits).map(|_| size);
                }
                Target::None => continue,
                Target::New(_) => machine
                    .target(edge.label)
                    .into_iter()
                    .for_each(|situation| seen.grow_and_insert(situation as usize)),
                Target::Old(_) => {}
            }
            size.edges += u64::from(edge.source != 0);
        }
    }
    size.state_classes = search.states() as u64 - 1;
    size.markings = engine.machine.distinct_markings(seen.ones().map(|situation| situation as SituationId)) as u64;
    Ok(size)
}
