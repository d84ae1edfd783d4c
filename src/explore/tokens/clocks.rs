//! The zones of a token game: one column for now, and one for each enabled transition whose interval says anything.

use super::packing::Packing;
use super::rules::{Index, Rule};
use crate::explore::search::{Label, Outbox};
use crate::explore::time::{Column, Departure, Grid, Passage, Zone};
use crate::net::{Net, Transition, TransitionId};

pub struct Clocks {
    /// With each transition's delay under its own number.
    grid: Grid,
    timed: Index,
}

/// One state's zone, and room to work out its successors.
#[derive(Default)]
pub struct Timing {
    zone: Departure,
    /// The transitions of the columns from 1 on.
    running: Vec<TransitionId>,
    between: Vec<u64>,
    passage: Passage,
    next: Zone,
    packed: Vec<u8>,
}

impl Clocks {
    pub fn grid(net: &Net) -> Option<Grid> {
        Grid::new(net.transitions.iter().flat_map(|transition| &transition.delay)).ok()
    }

    /// `None` for a net without time.
    pub fn new(net: &Net, packing: &Packing, rules: &[Rule]) -> Option<Self> {
        let is_timed =
            |transition: &Transition| transition.delay.as_ref().is_some_and(|delay| !delay.is_unconstrained());
        Some(Self {
            grid: Self::grid(net).filter(|_| net.transitions.iter().any(is_timed))?,
            timed: Index::new(net, packing, rules, is_timed),
        })
    }

    pub fn offer_start(&self, rules: &[Rule], words: &[u64], outbox: &mut Outbox) {
        let passage = Passage { rivals: [0].into_iter().collect(), ..Passage::default() };
        Timing { zone: Zone::origin().into(), passage, ..Timing::default() }.offer(self, rules, None, words, outbox);
    }
}

impl Timing {
    pub fn load(&mut self, clocks: &Clocks, rules: &[Rule], words: &[u64], zone: &[u8]) {
        self.zone.unpack(zone);
        self.running.clear();
        clocks.timed.each_enabled(rules, words, |id| self.running.push(id));
        self.between.resize(words.len(), 0);
        self.passage.rivals.clear();
        self.passage.rivals.extend(1..=self.running.len() as u32);
    }

    /// Whether the transition can be the next to fire. If so, `offer_firing` may follow.
    pub fn can_fire(&mut self, id: TransitionId) -> bool {
        let column = self.running.iter().position(|&running| running == id).map_or(0, |at| at + 1);
        (self.passage.at, self.passage.or_later) = (column as u32, column == 0);
        self.zone.allows(&self.passage)
    }

    pub fn offer_firing(
        &mut self,
        clocks: &Clocks,
        rules: &[Rule],
        id: TransitionId,
        [words, next]: [&[u64]; 2],
        outbox: &mut Outbox,
    ) {
        rules[id].take(words, &mut self.between);
        self.offer(clocks, rules, Some(id), next, outbox);
    }

    fn offer(
        &mut self,
        clocks: &Clocks,
        rules: &[Rule],
        fired: Option<TransitionId>,
        words: &[u64],
        outbox: &mut Outbox,
    ) {
        let Self { zone, running, between, passage, next, packed } = self;
        passage.columns.clear();
        passage.columns.push(Column::Now);
        clocks.timed.each_enabled(rules, words, |id| {
            let kept = running
                .iter()
                .position(|&running| running == id)
                .filter(|_| fired != Some(id) && rules[id].is_enabled(between));
            passage.columns.push(kept.map_or(Column::Starts(id as u32), |at| Column::Old(at as u32 + 1)));
        });
        passage.kept = passage.columns.len() as u32;
        zone.pass(passage, &clocks.grid.delays, next);
        packed.clear();
        packed.extend_from_slice(bytemuck::cast_slice(words));
        next.pack(packed);
        outbox.offer(fired.unwrap_or(0) as Label, packed, &packed[size_of_val(words)..]);
    }
}
