//! Cuts the faulty nodes out of a net.

use crate::base::{Error, Result};
use crate::expr::{Expr, NodeId};
use crate::net::{Effect, Net, PlaceKind, TOP, Transition};

impl Net {
    /// Whether the node uses a top-level place or variable.
    fn touches_top(&self, node: NodeId) -> bool {
        self.transitions.iter().filter(|transition| transition.node == node).any(|transition| self.shares(transition))
    }

    pub(in crate::net) fn shares(&self, transition: &Transition) -> bool {
        let arcs = transition.tested().chain(transition.emptied()).chain(transition.puts().map(|(place, _)| place));
        let mut places = arcs.chain(transition.expressions().filter_map(Expr::place));
        let read =
            transition.expressions().filter_map(|part| if let Expr::Var(var) = part { Some(*var) } else { None });
        let mut variables = read.chain(transition.sets().map(|(var, _)| var));
        places.any(|place| self.places[place].node == TOP) || variables.any(|var| self.variables[var].node == TOP)
    }

    pub(crate) fn require_cuttable(&self) -> Result<()> {
        if let Some(node) = (0..self.nodes.len()).find(|&node| self.nodes[node].faulty && self.touches_top(node)) {
            let message = format!("`{}` cannot be faulty, because it touches top-level state", self.nodes[node].name);
            return Err(Error::input(message).help("move that state into a node, and share it by messages"));
        }
        Ok(())
    }

    /// Removes the places, variables and transitions of the nodes marked faulty, and the arcs to them.
    pub(crate) fn cut(&mut self) {
        let faulty: Vec<bool> = self.nodes.iter().map(|node| node.faulty).collect();
        let places = renumber(self.places.iter().map(|place| !faulty[place.node]));
        let variables = renumber(self.variables.iter().map(|variable| !faulty[variable.node]));
        self.transitions.retain(|transition| !faulty[transition.node]);
        for transition in &mut self.transitions {
            transition
                .effects
                .retain(|effect| !matches!(effect, Effect::Put((place, _), ..) if faulty[self.places[*place].node]));
        }
        self.places.retain(|place| !faulty[place.node]);
        self.variables.retain(|variable| !faulty[variable.node]);
        self.move_references(&places, &variables);
    }

    fn move_references(&mut self, places: &[usize], variables: &[usize]) {
        let mut expressions: Vec<&mut Expr> = Vec::new();
        for Transition { take, read, unless, absent, clear, guard, effects, .. } in &mut self.transitions {
            let weighted = take.iter_mut().chain(read).chain(unless).map(|(place, _)| place);
            weighted.chain(absent).chain(clear).for_each(|place| *place = places[*place]);
            expressions.push(guard);
            for effect in effects {
                match effect {
                    Effect::Set(var, _) => *var = variables[*var],
                    Effect::Put((place, _), ..) => *place = places[*place],
                    Effect::Let(_) | Effect::Choose(..) => {}
                }
                expressions.extend(effect.expressions_mut());
            }
        }
        expressions.extend(self.dangers.iter_mut().chain(&mut self.goals).flat_map(|property| &mut property.stages));
        for place in &mut self.places {
            if let PlaceKind::Injected(injection) = &mut place.kind {
                expressions.push(&mut injection.when);
            }
        }
        for expression in expressions {
            expression.rewrite(&mut |part| match part {
                Expr::Field(place, _) | Expr::Marked(place) | Expr::Tokens(place) => *place = places[*place],
                Expr::Var(var) => *var = variables[*var],
                _ => {}
            });
        }
    }
}

/// The new position of each item that is kept.
fn renumber(kept: impl Iterator<Item = bool>) -> Vec<usize> {
    kept.scan(0, |next, kept| Some(std::mem::replace(next, *next + usize::from(kept)))).collect()
}
