//! The data that a fault fixes. Its times go into the grid, so faults that differ only in time share their situations.

use itertools::Itertools;

use super::layout::{CONDITION, PINS};
use super::{Machine, SituationId};
use crate::base::{Map, Number, Result};
use crate::explore::time::Grid;
use crate::expr::{Op, PlaceId, Role, Symbol, Term, Type, Value};
use crate::net::{Arrival, Fault, Interval};

/// The inputs, the points, and each arrival's place and fields.
pub type Key = (Vec<Term>, Term, Vec<(PlaceId, Vec<Term>)>);

pub struct Pins {
    /// Constants, or symbols for what is free.
    pub inputs: Vec<Term>,
    pub points: Map<Term, Term>,
    /// In order of place, then of time.
    pub arrivals: Vec<(PlaceId, Vec<Term>)>,
}

impl Pins {
    /// The position of a place's arrival among all, which is also the number of its delay after the net's own.
    pub fn arrival(&self, place: PlaceId, nth: u32) -> Option<usize> {
        let position = self.arrivals.partition_point(|(other, _)| *other < place) + nth as usize;
        self.arrivals.get(position).filter(|(other, _)| *other == place).map(|_| position)
    }
}

impl Machine {
    /// The situation before the start of a run under the fault. What the net lacks is left out, and a value of the
    /// wrong type leaves no run.
    pub fn root_for(&mut self, fault: Option<&Fault>) -> Result<(SituationId, Grid)> {
        let (layout, terms) = (self.layout.clone(), &mut self.solver.terms);
        let (net, mut fits) = (&layout.net, true);
        let mut term = |value: Option<&Value>, name: &dyn Fn() -> String, serial: u32, ty: &Type| match value {
            Some(value) => {
                fits &= ty.holds(value);
                terms.constant(value.clone())
            }
            None => terms.symbol(Symbol { name: name().into(), serial, ty: ty.clone(), role: Role::Input }),
        };
        let inputs = net
            .inputs
            .iter()
            .map(|input| term(fault.and_then(|f| f.inputs.get(&input.name)), &|| input.name.clone(), 0, &input.ty));
        let inputs = inputs.collect_vec();
        let (mut arrivals, mut gaps) = (Vec::new(), Vec::new());
        for (id, place) in net.injected().map(|(id, _)| (id, &net.places[id])) {
            let mut last = &Number::ZERO;
            for (Arrival { at, data }, nth) in
                fault.and_then(|fault| fault.messages.get(&place.name)).into_iter().flatten().zip(0..)
            {
                let fields = place
                    .fields
                    .iter()
                    .map(|f| term(data.get(&f.name), &|| format!("{}.{}", place.name, f.name), nth, &f.ty));
                arrivals.push((id, fields.collect_vec()));
                gaps.push(Interval::exactly(at - std::mem::replace(&mut last, at)));
            }
        }
        let (mut points, mut equations) = (Map::default(), Vec::new());
        for point in fault.iter().flat_map(|fault| &fault.functions) {
            let Some(function) = net.functions.iter().find(|function| function.signature.name == point.function) else {
                continue;
            };
            let signature = &function.signature;
            let typed = signature.parameters.len() == point.arguments.len()
                && signature.parameters.iter().zip(&point.arguments).all(|(ty, a)| ty.holds(a));
            fits &= signature.result.holds(&point.value);
            if typed && fits {
                let arguments = point.arguments.iter().map(|argument| terms.constant(argument.clone())).collect_vec();
                let (application, value) = (terms.apply(signature, &arguments), terms.constant(point.value.clone()));
                points.insert(application, value);
                equations.push(terms.binary(Op::Equal, application, value));
            }
        }
        let condition = if fits { terms.all(equations) } else { Term::FALSE };
        let entry = self.pins.entry((inputs.clone(), condition, arrivals.clone()));
        let mut cells = vec![0; layout.size];
        (cells[PINS], cells[CONDITION]) = (entry.index() as u32, condition.0);
        entry.or_insert_with(|| Pins { inputs, points, arrivals }.into());
        Ok((self.intern(&cells), Grid::new(layout.delays.iter().chain(&gaps))?))
    }

    /// The inputs, and the fields of each pinned arrival in order of place and time.
    pub fn pinned(&self, root: SituationId) -> (&[Term], &[(PlaceId, Vec<Term>)]) {
        let pins = &self.pins[self.cells(root)[PINS] as usize];
        (&pins.inputs, &pins.arrivals)
    }
}
