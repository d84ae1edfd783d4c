//! The one search loop. It works in batches whose order is fixed, so that it gives the same result on any number of
//! threads: successors are computed in parallel, and then each shard of the store admits its share in parallel.

use std::collections::VecDeque;
use std::hint::black_box;

use rayon::prelude::*;

use super::interner::{GROUP, hash};
use super::store::Store;
use crate::base::{Limits, Stop};
use crate::expr::PlaceId;

/// States are numbered in the order in which they are found. The root is 0.
pub type StateId = u32;
/// What a space calls the step along an edge.
pub type Label = u32;

/// An odd multiplier that makes the choice of a shard independent of the place in its table.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
const LEAST_BATCH: usize = 4096;
/// Below this many states a batch is not worth handing to other threads.
const SHARE: usize = 256;

/// A graph given by its successors. A state is offered as bytes, and then lives in a shard under a number.
pub trait Space: Sync {
    type Scratch: Default + Send;

    /// Larger batches make the threads meet less often, which is worth their memory where states are large anyway.
    const LARGEST_BATCH: usize = LEAST_BATCH;

    fn root(&self, outbox: &mut Outbox);

    /// The most tokens seen on one counting place, and that place.
    fn fullest(&self) -> (u32, PlaceId);

    /// Work on a state that needs the space to itself.
    fn prepare(&mut self, store: &Store, state: u32) -> Result<(), Stop>;

    fn successors(&self, store: &Store, state: u32, scratch: &mut Self::Scratch, outbox: &mut Outbox);

    /// For each of a few offers in turn, the number of the state that stands for it, and whether that is new.
    fn admit(&self, store: &mut Store, offers: &[&[u8]], admitted: &mut Vec<(u32, bool)>);
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sweep {
    /// Finds shortest paths.
    Broad,
    /// Gets to the end of a run quickly.
    Deep,
}

/// How much a search remembers beyond its states.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Memory {
    Nothing,
    /// The path to each state.
    Paths,
    /// Also each state's number, so that edges to old states say where they lead.
    Targets,
}

#[derive(Debug, Clone, Copy)]
pub struct Edge {
    pub source: StateId,
    pub label: Label,
    pub target: Target,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// The step ends the path.
    None,
    New(StateId),
    /// Known only with `Memory::Targets`.
    Old(Option<StateId>),
}

/// The successors that one thread has found.
#[derive(Default)]
pub struct Outbox {
    source: StateId,
    /// Source, label and shard.
    offers: Vec<(StateId, Label, Option<u32>)>,
    parcels: Vec<Parcel>,
}

/// The states on their way to one shard.
#[derive(Default)]
struct Parcel {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Outbox {
    /// States that may stand for one another have to give the same `route`.
    pub fn offer(&mut self, label: Label, state: &[u8], route: &[u8]) {
        let shards = self.parcels.len() as u64;
        let shard =
            if shards == 1 { 0 } else { (u64::from((hash(route).wrapping_mul(SPREAD) >> 32) as u32) * shards) >> 32 };
        let parcel = &mut self.parcels[shard as usize];
        parcel.bytes.extend_from_slice(state);
        parcel.ends.push(parcel.bytes.len());
        self.offers.push((self.source, label, Some(shard as u32)));
    }

    pub fn finish(&mut self, label: Label) {
        self.offers.push((self.source, label, None));
    }

    fn reset(&mut self, shards: usize) {
        self.offers.clear();
        self.parcels.resize_with(shards, Parcel::default);
        for parcel in &mut self.parcels {
            parcel.bytes.clear();
            parcel.ends.clear();
        }
    }
}

#[derive(Clone, Copy)]
struct Waiting {
    id: StateId,
    shard: u32,
    local: u32,
}

#[derive(Default)]
struct Lane {
    store: Store,
    admitted: Vec<(u32, bool)>,
    read: usize,
    ids: Vec<StateId>,
}

pub struct Search<S: Space> {
    pub space: S,
    sweep: Sweep,
    memory: Memory,
    limits: Limits,
    lanes: Vec<Lane>,
    workers: Vec<(S::Scratch, Outbox)>,
    queue: VecDeque<Waiting>,
    batch: Vec<Waiting>,
    edges: Vec<Edge>,
    parents: Vec<(StateId, Label)>,
    states: usize,
}

impl<S: Space> Search<S> {
    pub fn new(space: S, sweep: Sweep, memory: Memory, limits: &Limits) -> Self {
        let threads = if sweep == Sweep::Broad { rayon::current_num_threads() } else { 1 };
        let (lanes, workers) = (0..threads).map(|_| Default::default()).unzip();
        let (queue, batch, edges, parents) = Default::default();
        let mut search = Self {
            space,
            sweep,
            memory,
            limits: limits.clone(),
            lanes,
            workers,
            queue,
            batch,
            edges,
            parents,
            states: 0,
        };
        search.workers.iter_mut().for_each(|(_, outbox)| outbox.reset(threads));
        search.space.root(&mut search.workers[0].1);
        search.admit(false);
        search.edges.clear();
        search
    }

    pub fn states(&self) -> usize {
        self.states
    }

    /// The edges that the last `advance` found.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Frees all but the space and the states.
    pub fn finish(self) -> (S, Vec<Store>) {
        (self.space, self.lanes.into_iter().map(|lane| lane.store).collect())
    }

    /// The edges that lead back from a state to the root, as source and label.
    pub fn ancestry(&self, state: StateId) -> impl Iterator<Item = (StateId, Label)> {
        let parent = |state: StateId| (state != 0).then(|| self.parents[state as usize]);
        std::iter::successors(parent(state), move |&(state, _)| parent(state))
    }

    /// The labels from the root up to and including the edge.
    pub fn path(&self, edge: &Edge) -> Vec<Label> {
        let mut labels: Vec<Label> =
            std::iter::once(edge.label).chain(self.ancestry(edge.source).map(|(_, label)| label)).collect();
        labels.reverse();
        labels
    }

    /// Expands some states. Returns false when none is left.
    pub fn advance(&mut self) -> Result<bool, Stop> {
        self.batch.clear();
        let size = if self.sweep == Sweep::Broad { (self.states / 64).clamp(LEAST_BATCH, S::LARGEST_BATCH) } else { 1 };
        while self.batch.len() < size {
            let next = if self.sweep == Sweep::Broad { self.queue.pop_front() } else { self.queue.pop_back() };
            let Some(state) = next else { break };
            let store = &self.lanes[state.shard as usize].store;
            if !store.is_covered(state.local) {
                self.space.prepare(store, state.local)?;
                self.batch.push(state);
            }
        }
        self.limits.count_states(self.batch.len())?;
        if self.states > StateId::MAX as usize / 2 {
            return Err(Stop::States);
        }
        let parallel = self.lanes.len() > 1 && self.batch.len() >= SHARE;
        self.expand(parallel);
        self.admit(parallel);
        Ok(!self.batch.is_empty())
    }

    fn expand(&mut self, parallel: bool) {
        let Self { space, lanes, batch, workers, .. } = self;
        let share = batch.len().div_ceil(workers.len());
        for_each(workers, parallel, |worker, (scratch, outbox)| {
            outbox.reset(lanes.len());
            let store = |state: &Waiting| &lanes[state.shard as usize].store;
            for group in batch.chunks(share.max(1)).nth(worker).unwrap_or_default().chunks(GROUP) {
                // Reading the zones ahead lets their cache misses overlap.
                black_box(group.iter().fold(0, |seen, state| seen ^ store(state).touch(state.local)));
                for state in group {
                    outbox.source = state.id;
                    space.successors(store(state), state.local, scratch, outbox);
                }
            }
        });
    }

    fn admit(&mut self, parallel: bool) {
        let Self { space, lanes, workers, .. } = self;
        let outboxes: Vec<&Outbox> = workers.iter().map(|(_, outbox)| outbox).collect();
        for_each(lanes, parallel, |index, lane| {
            lane.admitted.clear();
            lane.read = 0;
            for parcel in outboxes.iter().map(|outbox| &outbox.parcels[index]) {
                let mut start = 0;
                for ends in parcel.ends.chunks(GROUP) {
                    let offers = &mut [&[][..]; GROUP][..ends.len()];
                    offers
                        .iter_mut()
                        .zip(ends)
                        .for_each(|(offer, &end)| *offer = &parcel.bytes[std::mem::replace(&mut start, end)..end]);
                    space.admit(&mut lane.store, offers, &mut lane.admitted);
                }
            }
        });
        self.edges.clear();
        for &(source, label, shard) in outboxes.iter().flat_map(|outbox| &outbox.offers) {
            let target = shard.map_or(Target::None, |shard| {
                let lane = &mut self.lanes[shard as usize];
                let (local, is_new) = lane.admitted[lane.read];
                lane.read += 1;
                if !is_new {
                    return Target::Old(lane.ids.get(local as usize).copied());
                }
                let id = self.states as StateId;
                self.states += 1;
                self.queue.push_back(Waiting { id, shard, local });
                self.parents.extend((self.memory >= Memory::Paths).then_some((source, label)));
                lane.ids.extend((self.memory == Memory::Targets).then_some(id));
                Target::New(id)
            });
            self.edges.push(Edge { source, label, target });
        }
    }
}

fn for_each<T: Send>(items: &mut [T], parallel: bool, work: impl Fn(usize, &mut T) + Sync) {
    let work = |(index, item)| work(index, item);
    if parallel { items.par_iter_mut().enumerate().for_each(work) } else { items.iter_mut().enumerate().for_each(work) }
}
