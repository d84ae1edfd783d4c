//! The state space of a net without time or data. Its one zone says nothing, so a state is just a packed marking.

mod packing;

use itertools::Itertools;

use self::packing::{Cell, Field, Packing};
use super::interner::{Interner, hash};
use super::search::{Label, Outbox, Space};
use crate::base::{Map, Stop};
use crate::expr::{Expr, PlaceId, Value};
use crate::net::{Effect, Form, Net, Transition, TransitionId};
use crate::simulate;

/// What an edge's label stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Play {
    Fire(TransitionId),
    /// The marking meets this danger, or runs into an error in it.
    Meets(usize),
    /// A place has outgrown its bits, so the search has to start again with a roomier game.
    Overflow(PlaceId),
}

/// A transition as tests on, and sums added to, the words of a marking.
#[derive(Default)]
struct Rule {
    /// Word, mask, and what the masked bits have to be.
    exact: Vec<(usize, u64, u64)>,
    /// A field, a least value, and how far above that it may lie, counted round from 2^64 to 0.
    ranges: Vec<(Field, u64, u64)>,
    /// A place, its field, and the most that it can hold before the firing.
    room: Vec<(PlaceId, Field, u64)>,
    added: Vec<(usize, u64)>,
}

pub struct TokenGame<'a> {
    net: &'a Net,
    packing: Packing,
    largest: Vec<u32>,
    rules: Vec<Rule>,
    /// For each field that rules are filed under, and each value up to the last, the rules that may be enabled.
    index: Vec<(Field, Vec<Vec<u32>>)>,
    /// The places that dangers name.
    watched: Vec<PlaceId>,
    /// The fullest place of a marking looked at now and then, with its tokens.
    pub fullest: (u32, PlaceId),
}

#[derive(Default)]
pub struct Workspace {
    words: Vec<u64>,
    next: Vec<u64>,
    view: Vec<u64>,
    /// The dangers met, by the tokens on the watched places and whether there is a deadlock.
    verdicts: Map<Vec<u64>, Vec<usize>>,
}

impl<'a> TokenGame<'a> {
    /// `None` unless tokens are all there is to the net.
    pub fn new(net: &'a Net) -> Option<Self> {
        let is_plain = |transition: &Transition| {
            transition.delay.as_ref().is_some_and(|delay| delay.is_unconstrained() && !delay.eventually)
                && transition.guard == Expr::TRUE
                && transition.clear.is_empty()
                && transition.effects.iter().all(|effect| matches!(effect, Effect::Put(..)))
        };
        let fits = net.places.iter().all(|place| place.is_counter())
            && net.transitions.iter().all(is_plain)
            && net.dangers.iter().all(|danger| danger.form == Form::Reached && danger.stages.len() == 1)
            && (net.inputs.is_empty()
                && net.functions.is_empty()
                && net.variables.is_empty()
                && net.assumptions.is_empty())
            && net.horizon.is_none();
        let most = net.places.iter().map(|place| place.initial_tokens()).max().unwrap_or(0);
        fits.then(|| Self::with_room(net, vec![most; net.places.len()]))
    }

    /// The same game with more room on every place that counts.
    pub fn widened(&self, full: PlaceId) -> Result<Self, Stop> {
        if matches!(self.packing.cells[full], Cell::Count(field) if field.bits == u32::BITS) {
            return Err(Stop::Growing(self.net.places[full].name.clone()));
        }
        let wider = |(cell, &most): (&Cell, &u32)| match cell {
            Cell::Count(field) => u32::try_from(field.largest() << field.bits.div_ceil(2)).unwrap_or(u32::MAX),
            Cell::Member(..) => most,
        };
        Ok(Self::with_room(self.net, self.packing.cells.iter().zip(&self.largest).map(wider).collect()))
    }

    fn with_room(net: &'a Net, largest: Vec<u32>) -> Self {
        let packing = Packing::new(net, &largest);
        let rules = net.transitions.iter().map(|transition| Rule::new(transition, &packing)).collect();
        let watched = net.dangers.iter().flat_map(|danger| danger.parts()).filter_map(Expr::place).unique().collect();
        Self { index: index(net, &packing), net, packing, largest, rules, watched, fullest: (0, 0) }
    }

    pub fn play(&self, label: Label) -> Play {
        let (label, rules, dangers) = (label as usize, self.rules.len(), self.net.dangers.len());
        match label.checked_sub(rules) {
            None => Play::Fire(label),
            Some(danger) if danger < dangers => Play::Meets(danger),
            Some(beyond) => Play::Overflow(beyond - dangers),
        }
    }

    fn offer(&self, label: usize, words: &[u64], outbox: &mut Outbox) {
        let bytes = bytemuck::cast_slice(words);
        outbox.offer(label as Label, || hash(bytes), |parcel| parcel.extend_from_slice(bytes));
    }

    fn load(&self, shard: &Interner, state: u32, words: &mut Vec<u64>) {
        words.clear();
        words.extend(shard.get(state).as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)));
    }

    /// `view` has the tokens on the watched places, and last whether there is a deadlock.
    fn dangers_met(&self, view: &[u64]) -> Vec<usize> {
        let tokens =
            |place: &PlaceId| self.watched.iter().position(|watched| watched == place).map_or(0, |at| view[at]);
        let meets = |danger: &crate::net::Property| {
            let mut condition = danger.stages[0].clone();
            condition.rewrite(&mut |part| match part {
                Expr::Marked(place) => *part = Expr::Const(Value::Bool(tokens(place) > 0)),
                Expr::Tokens(place) => *part = Expr::Const(Value::Number(tokens(place).into())),
                Expr::Deadlock => *part = Expr::Const(Value::Bool(view.last() == Some(&1))),
                _ => {}
            });
            simulate::holds(&condition).unwrap_or(true)
        };
        self.net.dangers.iter().positions(meets).collect()
    }
}

impl Rule {
    fn new(transition: &Transition, packing: &Packing) -> Self {
        const NEVER: (usize, u64, u64) = (0, 0, 1);
        let mut rule = Self::default();
        for (place, weight) in transition.needs().map(|(place, weight)| (place, u64::from(weight))) {
            match packing.cells[place] {
                Cell::Member(field, code) if weight == 1 => rule.require(field, code),
                Cell::Count(field) if field.bits == 1 && weight == 1 => rule.require(field, 1),
                Cell::Count(field) => rule.ranges.push((field, weight, u64::from(u32::MAX))),
                Cell::Member(..) => rule.exact.push(NEVER),
            }
        }
        for (place, weight) in
            transition.unless.iter().copied().chain(transition.absent.iter().map(|&place| (place, 1)))
        {
            match packing.cells[place] {
                _ if weight == 0 => rule.exact.push(NEVER),
                Cell::Count(field) => rule.ranges.push((field, 0, u64::from(weight) - 1)),
                Cell::Member(field, code) => {
                    rule.ranges.extend((weight == 1).then_some((field, code + 1, u64::MAX - 1)))
                }
            }
        }
        for (place, change) in transition.changes() {
            let (word, unit) = packing.unit(place);
            match rule.added.iter_mut().find(|(other, _)| *other == word) {
                Some((_, sum)) => *sum = sum.wrapping_add(unit.wrapping_mul(change as u64)),
                None => rule.added.push((word, unit.wrapping_mul(change as u64))),
            }
            if let Cell::Count(field) = packing.cells[place] {
                // One more than the most, so that a change too large for the field leaves no room at all.
                rule.room
                    .extend((change > 0).then(|| (place, field, (field.largest() + 1).saturating_sub(change as u64))));
            }
        }
        rule
    }

    fn require(&mut self, field: Field, value: u64) {
        let (mask, bits) = (field.largest() << field.shift, value << field.shift);
        match self.exact.iter_mut().find(|(word, other, _)| *word == field.word && *other != 0 && other & mask == 0) {
            Some((_, masks, wanted)) => (*masks, *wanted) = (*masks | mask, *wanted | bits),
            None => self.exact.push((field.word, mask, bits)),
        }
    }

    fn is_enabled(&self, words: &[u64]) -> bool {
        self.exact.iter().all(|&(word, mask, wanted)| words[word] & mask == wanted)
            && self.ranges.iter().all(|&(field, least, span)| field.read(words).wrapping_sub(least) <= span)
    }
}

/// Files each transition under one place that it needs, so that a marking looks only at those with a chance.
fn index(net: &Net, packing: &Packing) -> Vec<(Field, Vec<Vec<u32>>)> {
    let mut index: Vec<(Field, Vec<Vec<u32>>)> = Vec::new();
    for (transition, id) in net.transitions.iter().zip(0..) {
        let keys = transition.needs().map(|(place, _)| match packing.cells[place] {
            Cell::Member(field, code) => (field.bits, field, code as usize),
            Cell::Count(field) => (0, field, 1),
        });
        let (_, field, value) = keys.max_by_key(|(rarity, ..)| *rarity).unwrap_or_default();
        let at = index.iter().rposition(|(other, _)| *other == field).unwrap_or_else(|| {
            index.push((field, Vec::new()));
            index.len() - 1
        });
        let lists = &mut index[at].1;
        lists.resize(lists.len().max(value + 1), Vec::new());
        lists[value].push(id);
    }
    index
}

impl Space for TokenGame<'_> {
    type Shard = Interner;
    type Scratch = Workspace;

    fn root(&self, outbox: &mut Outbox) {
        let mut words = vec![0; self.packing.words];
        for (id, place) in self.net.places.iter().enumerate() {
            let (word, unit) = self.packing.unit(id);
            words[word] += unit * u64::from(place.initial_tokens());
        }
        self.offer(0, &words, outbox);
    }

    fn prepare(&mut self, shard: &Interner, state: u32) -> Result<bool, Stop> {
        const SAMPLED_ONE_IN: u32 = 256;
        if state.is_multiple_of(SAMPLED_ONE_IN) {
            let mut words = Vec::new();
            self.load(shard, state, &mut words);
            let each = (0..self.net.places.len()).map(|place| (self.packing.tokens(&words, place) as u32, place));
            self.fullest = each.fold(self.fullest, Ord::max);
        }
        Ok(true)
    }

    fn successors(&self, shard: &Interner, state: u32, workspace: &mut Workspace, outbox: &mut Outbox) {
        let (Workspace { words, next, view, verdicts }, mut is_dead) = (workspace, true);
        self.load(shard, state, words);
        for (field, lists) in &self.index {
            for &id in &lists[(field.read(words) as usize).min(lists.len() - 1)] {
                let rule = &self.rules[id as usize];
                if !rule.is_enabled(words) {
                    continue;
                }
                is_dead = false;
                if let Some((place, ..)) = rule.room.iter().find(|(_, field, limit)| field.read(words) >= *limit) {
                    outbox.finish((self.rules.len() + self.net.dangers.len() + place) as Label);
                    continue;
                }
                next.clone_from(words);
                rule.added.iter().for_each(|&(word, sum)| next[word] = next[word].wrapping_add(sum));
                self.offer(id as usize, next, outbox);
            }
        }
        if !self.net.dangers.is_empty() {
            const MOST_REMEMBERED: usize = 1 << 20;
            if verdicts.len() > MOST_REMEMBERED {
                verdicts.clear();
            }
            view.clear();
            view.extend(
                self.watched.iter().map(|&place| self.packing.tokens(words, place)).chain([u64::from(is_dead)]),
            );
            for danger in verdicts.entry_ref(&view[..]).or_insert_with(|| self.dangers_met(view)) {
                outbox.finish((self.rules.len() + *danger) as Label);
            }
        }
    }

    fn admit(&self, shard: &mut Interner, offers: &[&[u8]], admitted: &mut Vec<(u32, bool)>) {
        shard.insert_group(offers.iter().copied(), |state| admitted.push(state));
    }
}
