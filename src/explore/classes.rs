//! State classes: a situation of the machine with a zone.

use super::machine::{Machine, SituationId};
use super::search::{Outbox, Space};
use super::store::Store;
use super::time::{Departure, Grid, Zone};
use crate::base::{Limits, Stop};
use crate::expr::PlaceId;

const HEAD: usize = size_of::<SituationId>();

/// Edges are labelled with the machine's moves.
pub struct Classes<'a> {
    pub machine: &'a mut Machine,
    pub grid: &'a Grid,
    pub root: SituationId,
    /// Lets a class stand for those inside it. That keeps what can be reached, but neither paths nor cycles.
    pub inclusion: bool,
    pub limits: &'a Limits,
}

#[derive(Default)]
pub struct Workspace {
    zone: Departure,
    next: Zone,
    packed: Vec<u8>,
}

fn situation(bytes: &[u8]) -> SituationId {
    SituationId::from_le_bytes(*bytes.first_chunk().expect("a class starts with its situation"))
}

impl Classes<'_> {
    fn offer(&self, label: u32, situation: SituationId, zone: &Zone, packed: &mut Vec<u8>, outbox: &mut Outbox) {
        packed.clear();
        packed.extend(situation.to_le_bytes());
        zone.pack(packed);
        // Routing by zone keeps each zone in one shard; inclusion needs all zones of kindred situations together.
        match self.inclusion {
            true => outbox.offer(label, packed, &self.machine.family(situation).to_le_bytes()),
            false => outbox.offer(label, packed, &packed[HEAD..]),
        }
    }
}

impl Space for Classes<'_> {
    type Scratch = Workspace;

    const LARGEST_BATCH: usize = 1 << 15;

    fn root(&self, outbox: &mut Outbox) {
        self.offer(0, self.root, &Zone::origin(), &mut Vec::new(), outbox);
    }

    fn fullest(&self) -> (u32, PlaceId) {
        self.machine.fullest
    }

    fn prepare(&mut self, store: &Store, class: u32) -> Result<(), Stop> {
        self.machine.expand(situation(store.head(class, HEAD)), self.limits)
    }

    fn successors(&self, store: &Store, class: u32, workspace: &mut Workspace, outbox: &mut Outbox) {
        let Workspace { zone, next, packed } = workspace;
        zone.unpack(store.zone(class));
        for label in self.machine.moves(situation(store.head(class, HEAD))) {
            if zone.pass(&self.machine.step(label).passage, &self.grid.delays, next) {
                match self.machine.target(label) {
                    Some(target) if self.machine.is_hopeless(target, next, self.grid) => {}
                    Some(target) => self.offer(label, target, next, packed, outbox),
                    None => outbox.finish(label),
                }
            }
        }
    }

    fn admit(&self, store: &mut Store, offers: &[&[u8]], admitted: &mut Vec<(u32, bool)>) {
        match self.inclusion {
            true => admitted.extend(offers.iter().map(|offer| {
                store.admit_unless_included(situation(offer), self.machine.wider(situation(offer)), &offer[HEAD..])
            })),
            false => store.admit(offers, HEAD, admitted),
        }
    }
}
