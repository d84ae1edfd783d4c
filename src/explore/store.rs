//! One shard of a search's states. A state is a head of fixed length and, if the net has time, a zone.

use fixedbitset::FixedBitSet;

use super::interner::Interner;
use super::time;
use crate::base::Map;

#[derive(Default)]
pub struct Store {
    zones: Interner,
    /// Rows of a head and the number of a zone.
    states: Interner,
    rows: Vec<u8>,
    /// With inclusion: for each head the states that no other includes, each with its zone.
    widest: Map<u32, Vec<(u32, u32)>>,
    covered: FixedBitSet,
}

impl Store {
    pub fn heads(&self, length: usize) -> impl Iterator<Item = &[u8]> {
        (0..self.states.len() as u32).map(move |state| self.head(state, length))
    }

    pub fn head(&self, state: u32, length: usize) -> &[u8] {
        &self.states.get(state)[..length]
    }

    pub fn zone(&self, state: u32) -> &[u8] {
        self.zones.get(u32::from_le_bytes(*self.states.get(state).last_chunk().expect("the state has a zone")))
    }

    /// Some bytes from both ends of the state's zone, if it has one.
    pub fn touch(&self, state: u32) -> u8 {
        if self.zones.len() == 0 { 0 } else { self.zone(state)[0] ^ self.zone(state).last().unwrap_or(&0) }
    }

    /// Whether a later state includes this one.
    pub fn is_covered(&self, state: u32) -> bool {
        self.covered.contains(state as usize)
    }

    /// Each offer is a head of this length, and then a packed zone or nothing.
    pub fn admit(&mut self, offers: &[&[u8]], length: usize, admitted: &mut Vec<(u32, bool)>) {
        if offers.first().is_none_or(|first| first.len() == length) {
            return self.states.insert_group(offers.iter().copied(), |state| admitted.push(state));
        }
        let (Self { zones, states, rows, .. }, mut heads) = (self, offers.iter().map(|offer| &offer[..length]));
        rows.clear();
        zones.insert_group(offers.iter().map(|offer| &offer[length..]), |(zone, _)| {
            rows.extend_from_slice(heads.next().unwrap_or_default());
            rows.extend(zone.to_le_bytes());
        });
        states.insert_group(rows.chunks_exact(length + size_of::<u32>()), |state| admitted.push(state));
    }

    /// The state that includes this one, with its own head or a `wider` one, or else a new state, which covers those
    /// that it includes.
    pub fn admit_unless_included(&mut self, head: u32, wider: &[u32], zone: &[u8]) -> (u32, bool) {
        let Self { zones, states, widest, covered, .. } = self;
        let mut rivals = std::iter::once(&head)
            .chain(wider)
            .filter_map(|head| widest.get(head))
            .flat_map(|states| states.iter().rev());
        if let Some(&(state, _)) = rivals.find(|(_, other)| time::includes(zones.get(*other), zone)) {
            return (state, false);
        }
        let widest = widest.entry(head).or_default();
        for (state, _) in widest.extract_if(.., |(_, other)| time::includes(zone, zones.get(*other))) {
            covered.grow_and_insert(state as usize);
        }
        let (zone, _) = zones.insert(zone);
        let (state, _) = states.insert([head, zone].map(u32::to_le_bytes).as_flattened());
        widest.push((state, zone));
        (state, true)
    }
}
