//! State classes: a situation of the machine with a zone.

use fixedbitset::FixedBitSet;

use super::interner::{GROUP, Interner, hash};
use super::machine::{Machine, SituationId};
use super::search::{Outbox, Space};
use super::time::{self, Grid, Scratch, ZERO, Zone};
use crate::base::{Limits, Map, Stop};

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
pub struct Shard {
    zones: Interner,
    /// Rows of a situation and a zone.
    classes: Interner,
    /// With inclusion: for each situation the classes that no other includes, each with its zone.
    widest: Map<SituationId, Vec<(u32, u32)>>,
    covered: FixedBitSet,
}

impl Shard {
    fn class(&self, class: u32) -> (SituationId, u32) {
        let (words, _) = self.classes.get(class).as_chunks();
        (u32::from_le_bytes(words[0]), u32::from_le_bytes(words[1]))
    }

    fn insert_unless_included(&mut self, situation: SituationId, zone: &[u8]) -> (u32, bool) {
        let Self { zones, classes, widest, covered } = self;
        let widest = widest.entry(situation).or_default();
        if let Some(&(class, _)) = widest.iter().rev().find(|(_, other)| time::includes(zones.get(*other), zone)) {
            return (class, false);
        }
        for (class, _) in widest.extract_if(.., |(_, other)| time::includes(zone, zones.get(*other))) {
            covered.grow_and_insert(class as usize);
        }
        let (zone, _) = zones.insert(zone);
        let (class, _) = classes.insert([situation, zone].map(u32::to_le_bytes).as_flattened());
        widest.push((class, zone));
        (class, true)
    }
}

#[derive(Default)]
pub struct Workspace {
    zone: Zone,
    next: Zone,
    scratch: Scratch,
    packed: Vec<u8>,
}

impl Classes<'_> {
    fn offer(&self, label: u32, situation: SituationId, zone: &Zone, packed: &mut Vec<u8>, outbox: &mut Outbox) {
        packed.clear();
        packed.extend(situation.to_le_bytes());
        zone.pack(packed);
        // Routing by zone keeps each zone in one shard; inclusion needs all zones of a situation together instead.
        let route = || hash(if self.inclusion { &packed[..4] } else { &packed[4..] });
        outbox.offer(label, route, |bytes| bytes.extend_from_slice(packed));
    }
}

impl Space for Classes<'_> {
    type Shard = Shard;
    type Scratch = Workspace;

    fn root(&self, outbox: &mut Outbox) {
        self.offer(0, self.root, &Zone::from_fn(1, |_, _| ZERO), &mut Vec::new(), outbox);
    }

    fn prepare(&mut self, shard: &Shard, class: u32) -> Result<bool, Stop> {
        if shard.covered.contains(class as usize) {
            return Ok(false);
        }
        self.machine.expand(shard.class(class).0, self.limits).map(|()| true)
    }

    fn successors(&self, shard: &Shard, class: u32, workspace: &mut Workspace, outbox: &mut Outbox) {
        let (Workspace { zone, next, scratch, packed }, (situation, packed_zone)) = (workspace, shard.class(class));
        zone.unpack(shard.zones.get(packed_zone));
        for label in self.machine.moves(situation) {
            if zone.pass(&self.machine.step(label).passage, &self.grid.delays, scratch, next) {
                match self.machine.target(label) {
                    Some(target) => self.offer(label, target, next, packed, outbox),
                    None => outbox.finish(label),
                }
            }
        }
    }

    fn admit(&self, shard: &mut Shard, offers: &[&[u8]], admitted: &mut Vec<(u32, bool)>) {
        let parts = offers.iter().map(|offer| offer.split_first_chunk().expect("a class starts with its situation"));
        if self.inclusion {
            return admitted.extend(
                parts.map(|(situation, zone)| shard.insert_unless_included(u32::from_le_bytes(*situation), zone)),
            );
        }
        let (mut rows, mut filled) = ([[[0; 4]; 2]; GROUP], 0);
        shard.zones.insert_group(parts.clone().map(|(_, zone)| zone), |(zone, _)| {
            rows[filled][1] = zone.to_le_bytes();
            filled += 1;
        });
        rows.iter_mut().zip(parts).for_each(|(row, (situation, _))| row[0] = *situation);
        shard.classes.insert_group(rows[..filled].iter().map(|row| row.as_flattened()), |class| admitted.push(class));
    }
}
