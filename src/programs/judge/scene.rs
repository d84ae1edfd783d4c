//! The places and variables that dangers watch, as far as the log shows them.

use itertools::Itertools;

use crate::base::Number;
use crate::expr::{NodeId, PlaceId, Value};
use crate::net::{FaultKind, Net, PlaceKind};
use crate::programs::part::Signal;
use crate::simulate::{Marking, Refusal, Watch, World};

/// The net's places without its behaviour, so that they can hold whatever the programs claim.
pub struct Backdrop {
    net: Net,
    permanent: Vec<bool>,
    /// For each node, the places that show a crash and a loss of power.
    marks: Vec<[Option<PlaceId>; 2]>,
}

impl Backdrop {
    pub fn of(written: &Net) -> Self {
        let mut net = written.clone();
        let marks =
            (0..net.nodes.len()).map(|node| [net.crash_marks(node).first().copied(), net.off_mark(node)]).collect();
        let permanent = net.permanent_places();
        net.transitions.clear();
        for place in net.places.iter_mut().filter(|place| !place.is_counter()) {
            (place.kind, place.delay, place.overwrite) = (PlaceKind::Plain, None, true);
        }
        Self { net, permanent, marks }
    }
}

pub struct Scene<'a> {
    backdrop: &'a Backdrop,
    pub marking: Marking<'a>,
    initial: Marking<'a>,
    watches: Vec<Watch<'a>>,
    looks: usize,
}

impl<'a> Scene<'a> {
    pub fn new(backdrop: &'a Backdrop, world: &'a World) -> Result<Self, Refusal> {
        let (marking, watches) =
            (Marking::initial(&backdrop.net, world)?, backdrop.net.dangers.iter().map(Watch::new).collect());
        Ok(Self { backdrop, initial: marking.clone(), marking, watches, looks: 0 })
    }

    /// Returns whether the signal only repeats what was known.
    pub fn show(&mut self, signal: &Signal) -> bool {
        let is_no_news = match signal {
            Signal::Set(var, value) => self.marking.variable(*var) == value,
            Signal::Counted(place, count) => Value::Number(self.marking.count(*place).into()) == *count,
            Signal::Emptied(place) => self.marking.count(*place) == 0,
            Signal::Message(..) | Signal::Marked(..) => false,
        };
        // Without transitions none of these can fail.
        match signal.clone() {
            Signal::Message(place, values) | Signal::Marked(place, values) => _ = self.marking.deliver(place, values),
            Signal::Emptied(place) => self.marking.empty(place),
            Signal::Counted(place, count) => {
                self.marking.recount(place, crate::base::number::small(&count.number()).unwrap_or(0).max(0) as u64)
            }
            Signal::Set(var, value) => _ = self.marking.assign(var, value),
        }
        is_no_news
    }

    /// A message has arrived or is lost. One that some handler takes is taken to be gone.
    pub fn settle(&mut self, place: PlaceId, is_lost: bool) {
        if is_lost || !self.backdrop.permanent[place] {
            self.marking.empty(place);
        }
    }

    pub fn strike(&mut self, node: NodeId, kind: FaultKind) {
        let mark = self.backdrop.marks[node][usize::from(kind == FaultKind::Restart)];
        if kind == FaultKind::Restart {
            _ = self.marking.wipe(node, &self.initial);
        }
        mark.into_iter().for_each(|mark| _ = self.marking.deliver(mark, Vec::new()));
    }

    pub fn restart(&mut self, node: NodeId) {
        if let Some(off) = self.backdrop.marks[node][1].filter(|&off| self.marking.count(off) > 0) {
            self.marking.empty(off);
            _ = self.marking.refill(node, &self.initial);
        }
    }

    /// Judges the marking as it stands at `now`, and lets it last `until` then. A danger that cannot be evaluated on
    /// what programs claim is not met.
    pub fn look(&mut self, now: &Number, until: Option<&Number>) {
        self.looks += 1;
        for watch in self.watches.iter_mut().filter(|watch| !watch.met) {
            _ = watch.look(&self.marking, self.looks, now);
            until.into_iter().for_each(|until| watch.pass(until));
        }
    }

    pub fn finish(&mut self) {
        self.watches.iter_mut().for_each(|watch| _ = watch.finish(&self.marking, self.looks));
    }

    /// When the last `for` that holds now will have held long enough.
    pub fn deadline(&self) -> Option<Number> {
        self.watches.iter().filter(|watch| !watch.met).filter_map(Watch::deadline).max()
    }

    pub fn met(&self) -> Vec<String> {
        self.watches.iter().filter(|watch| watch.met).map(|watch| watch.property.name.clone()).collect_vec()
    }

    /// What the dangers that are met name, as it stands.
    pub fn state(&self) -> Vec<String> {
        crate::simulate::state(&self.marking, self.watches.iter().filter(|watch| watch.met).map(|watch| watch.property))
    }
}
