//! Puts the steps of a run into the user's names.

use itertools::Itertools;

use super::{Action, Marking, World};
use crate::base::{Happening, Number, RunEvent};
use crate::expr::{Expr, Value};
use crate::net::{Effect, Net, Place, PlaceKind, Property};

pub fn given(net: &Net, world: &World) -> Vec<(String, String)> {
    let inputs = net.inputs.iter().zip(&world.inputs).map(|(input, value)| (input.name.clone(), input.ty.show(value)));
    let points = world.points.iter().filter_map(|((name, arguments), value)| {
        let signature = &net.functions.iter().find(|function| function.signature.name == *name)?.signature;
        Some((signature.show_call(arguments), signature.result.show(value)))
    });
    inputs.chain(points).collect()
}

fn token(name: &str, place: &Place, values: &[Value]) -> String {
    let fields = place.fields.iter().zip(values).map(|(field, value)| field.ty.show(value)).join(", ");
    if fields.is_empty() { name.into() } else { format!("{name}({fields})") }
}

/// The event, as seen from the marking before it.
pub fn event(marking: &Marking, action: &Action, time: &Number) -> RunEvent {
    let (net, node) = (marking.net, marking.node(action));
    let name = |node: usize| net.nodes[node].name.clone();
    let (id, values) = match action {
        Action::Release(place, position) => {
            (*place, marking.tokens[*place].get(*position).map_or(&[][..], |token| &token.fields))
        }
        Action::Arrive(place, values) => (*place, &values[..]),
        Action::Fire { transition, .. } => {
            let subject = net.local_name(node, &net.transitions[*transition].name).into();
            return RunEvent {
                time: time.clone(),
                node: name(node),
                happening: Happening::Fires,
                subject,
                effects: Vec::new(),
            };
        }
    };
    let place = &net.places[id];
    let happening = match &place.kind {
        PlaceKind::Message { sender } => Happening::Receives { sender: name(*sender) },
        PlaceKind::Injected(injection) => Happening::Injected { sender: injection.sender.map(name) },
        _ => Happening::Expires,
    };
    let subject = token(net.local_name(node, &place.name), place, values);
    RunEvent { time: time.clone(), node: name(node), happening, subject, effects: Vec::new() }
}

pub fn effects(net: &Net, action: &Action, results: &[Vec<Value>]) -> Vec<String> {
    let Action::Fire { transition, .. } = action else { return Vec::new() };
    let transition = &net.transitions[*transition];
    let local = |name| net.local_name(transition.node, name);
    let told = transition.effects.iter().zip(results).filter_map(|(effect, values)| match effect {
        Effect::Let(_) => None,
        Effect::Choose(choice, _) => Some(format!("chooses {} = {}", choice.name, choice.ty.show(&values[0]))),
        Effect::Set(var, _) => {
            Some(format!("{} = {}", local(&net.variables[*var].name), net.variables[*var].ty.show(&values[0])))
        }
        Effect::Put((place, weight), _) => {
            let place = &net.places[*place];
            let times = if *weight == 1 { String::new() } else { format!(" * {weight}") };
            Some(format!("{}{times}", token(local(&place.name), place, values)))
        }
    });
    told.collect()
}

/// The places and variables that the properties name, as they stand.
pub fn state<'a>(marking: &Marking, properties: impl Iterator<Item = &'a Property>) -> Vec<String> {
    let net = marking.net;
    let told = properties.flat_map(Property::parts).filter_map(|part| match (part, part.place()) {
        (Expr::Var(var), _) => {
            Some(format!("{} = {}", net.variables[*var].name, net.variables[*var].ty.show(&marking.variables[*var])))
        }
        (_, Some(id)) => {
            let place = &net.places[id];
            Some(match marking.count(id) {
                0 => format!("{} is empty", place.name),
                count if place.is_counter() => format!("{} holds {count}", place.name),
                _ => marking.tokens[id].iter().map(|held| token(&place.name, place, &held.fields)).join(", "),
            })
        }
        _ => None,
    });
    told.unique().collect()
}
