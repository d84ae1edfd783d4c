//! Lets one node finish its handler before any other moves, where no verdict can depend on the order.
//!
//! At one instant, nodes can affect each other only through shared state, through what a danger or an `injected when`
//! sees of both, and through a channel that is full. Where none of those applies, their events commute.

use itertools::Itertools;

use super::layout::{JUST_RELEASED, Layout, Owner};
use crate::expr::{Expr, NodeId, PlaceId};
use crate::net::{Form, Net, Place, PlaceKind, TOP, Transition};

/// For each timer, whether nothing outside its node can tell when its event happens within an instant. Empty if the
/// reduction is off.
pub fn private_events(layout: &Layout) -> Vec<bool> {
    let net = &layout.net;
    let restarts_on_release = |t: &Transition| t.delay.is_some() && t.unless.iter().any(|arc| is_refilled(net, arc.0));
    let applies = layout.rules.commutes
        && layout.regions.len() == 1
        && net.nodes.len() > 2
        && net.places.iter().all(|place| place.copy_of.is_none())
        && !net.injected_messages().any(|(_, injection)| injection.when.reads_state())
        && !net.transitions.iter().any(restarts_on_release);
    // A `for` looks only at states that last, and a settled danger at the last.
    let watching = net.dangers.iter().filter(|danger| match danger.form {
        Form::Reached => !danger.is_settled(net) && danger.stages != [Expr::Deadlock],
        Form::Finally => layout.rules.ticks,
        Form::Lasts(_) => false,
    });
    let watched = watching.flat_map(|danger| danger.parts()).collect_vec();
    if !applies || watched.contains(&&Expr::Deadlock) {
        return Vec::new();
    }
    let is_watched = |place: PlaceId| watched.iter().any(|part| part.place() == Some(place));
    let is_visible = |way: &Transition| {
        way.emptied().chain(way.puts().map(|arc| arc.0)).any(is_watched)
            || way.sets().any(|(var, _)| watched.contains(&&Expr::Var(var)))
    };
    let sharing = net.transitions.iter().filter(|t| net.shares(t)).map(|t| t.node).chain([TOP]).unique().collect_vec();
    let is_private = layout.timers.iter().map(|timer| match timer.owner {
        _ if sharing.contains(&timer.node) => false,
        Owner::Transition(id) => !net.ways(id).any(|way| is_visible(&net.transitions[way])),
        Owner::Arrival(place) | Owner::Token(place, _) => !is_watched(place),
    });
    is_private.collect()
}

/// Whether a sender may find the place full, without that being an error in any order.
fn is_refilled(net: &Net, place: PlaceId) -> bool {
    matches!(net.places[place], Place { kind: PlaceKind::Message { .. }, capacity: Some(_), .. })
}

impl Layout {
    /// Whether it is enough to look at this busy node's events.
    pub fn may_go_first(&self, cells: &[u32], node: NodeId) -> bool {
        let net = &self.net;
        let has_room = |way: &Transition| {
            let sent = way.puts().map(|arc| arc.0).filter(|&place| is_refilled(net, place)).counts();
            sent.into_iter().all(|(id, more)| cells[self.places[id].count] as usize + more <= net.places[id].room())
        };
        let mut next = (0..self.private.len()).filter(|&id| {
            let timer = &self.timers[id];
            timer.node == node && (timer.is_immediate || timer.interrupts) && self.is_pending(cells, id)
        });
        let is_private = |id: usize| {
            self.private[id] && (id >= net.transitions.len() || net.ways(id).all(|way| has_room(&net.transitions[way])))
        };
        // A sender could replace a token that waits to be handled. Straight after a release that needs no look: the
        // same sending before the release has the same outcome.
        let is_waiting =
            |id: PlaceId| net.places[id].node == node && is_refilled(net, id) && self.released(cells, id) > 0;
        !self.private.is_empty()
            && next.all(is_private)
            && (cells[JUST_RELEASED] as usize == node || !(0..net.places.len()).any(is_waiting))
    }
}
