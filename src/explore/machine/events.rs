//! The firing rule: what the start, a release, an arrival and a firing do to a situation.

use itertools::Itertools;

use super::branch::{Branch, Moment, Occasion};
use super::layout::{EVENTS, Layout, PINS, STARTED, Variable, timer};
use super::{Event, Follow, Machine};
use crate::base::Stop;
use crate::explore::evaluate::Check;
use crate::expr::{PlaceId, Role, Symbol, Term};
use crate::net::{Field, Interval, Pace, PlaceKind, TransitionId};

/// The slot of the token on each place that a transition takes or reads.
pub type Binding = Vec<(PlaceId, usize)>;

impl Machine {
    pub(super) fn start(&mut self, occasion: &Occasion) -> Result<(), Stop> {
        let (layout, mut branch) = (occasion.layout, Branch::new(occasion.before));
        let (net, pins) = (&layout.net, self.pins[occasion.before[PINS] as usize].clone());
        if !self.solver.satisfiable(branch.condition())? {
            return Ok(());
        }
        branch.cells[STARTED] = 1;
        branch.renewed.extend([
            (Variable::Tick, Moment::Starts(layout.tick_delay())),
            (Variable::Horizon, Moment::Starts(layout.horizon_delay())),
        ]);
        let mut evaluator = self.evaluator(layout, occasion.before);
        let forgeries = pins
            .arrivals
            .iter()
            .filter_map(|(place, fields)| Some((&net.places[*place].injection()?.when, &fields[..])));
        for (condition, fields) in
            net.assumptions.iter().map(|a| (a, &[][..])).chain(forgeries.filter(|(when, _)| !when.reads_state()))
        {
            let holds = evaluator.holds(condition, fields)?;
            evaluator.checks.push(Check::Assume(holds));
        }
        for (id, variable) in net.variables.iter().enumerate() {
            branch.cells[layout.variables + id] = evaluator.value(&variable.initial)?.0;
        }
        for (id, place) in net.places.iter().enumerate() {
            if let Some(fields) = &place.marked {
                branch.put(layout, id, &evaluator.values(fields)?, Pace::Usual).expect("a place starts empty");
            } else if let PlaceKind::Counter(tokens) = place.kind {
                branch.cells[layout.places[id].count] = tokens;
            }
        }
        let checks = evaluator.checks;
        net.injected().for_each(|(place, _)| self.await_arrival(layout, &mut branch, place));
        let written = net.transitions.iter().positions(|transition| transition.exposure.way_of.is_none());
        self.settle(occasion, branch, checks, written.collect())
    }

    pub(super) fn release(&mut self, occasion: &Occasion, place: PlaceId, timer: usize) -> Result<(), Stop> {
        let mut branch = begin(occasion);
        branch.cells[occasion.layout.statuses + timer] = timer::OFF;
        self.settle(occasion, branch, Vec::new(), occasion.layout.structure.place_watchers[place].clone())
    }

    /// Starts the timer of the place's next arrival, if there is one.
    fn await_arrival(&self, layout: &Layout, branch: &mut Branch, place: PlaceId) {
        let (cells, Some(timer)) = (&layout.places[place], layout.places[place].timer) else { return };
        let received = branch.cells[cells.received];
        let pinned = self.pins[branch.cells[PINS] as usize].arrival(place, received).map(|at| layout.delays.len() + at);
        let is_left = layout.net.places[place]
            .injection()
            .and_then(|injection| injection.times)
            .is_none_or(|times| (received as usize) < times);
        let delay = pinned.or((is_left && (!layout.rules.pinned || layout.delays[timer].must_end())).then_some(timer));
        branch.cells[layout.statuses + timer] = timer::OFF;
        delay.into_iter().for_each(|delay| branch.start(layout, timer, delay));
    }

    pub(super) fn arrive(&mut self, occasion: &Occasion, id: PlaceId) -> Result<(), Stop> {
        let Occasion { layout, before, .. } = *occasion;
        let (place, cells, rules) = (&layout.net.places[id], &layout.places[id], &layout.rules);
        let Some(injection) = place.injection() else { return Ok(()) };
        let is_blocked = occasion.timer.is_some_and(|timer| layout.is_blocked(before, timer));
        let (pins, nth) = (self.pins[before[PINS] as usize].clone(), before[cells.received]);
        let pinned = pins.arrival(id, nth);
        let mut branch = begin(occasion);
        if (is_blocked && pinned.is_none()) || !branch.pay(layout, injection.charges(), injection.is_fault().into()) {
            return Ok(());
        }
        branch.cells[cells.received] += u32::from(injection.times.is_some() || rules.stamps || pinned.is_some());
        branch.renewed.push((Variable::Stamp(id, nth), Moment::Now));
        self.await_arrival(layout, &mut branch, id);
        let fields = match pinned {
            Some(at) => pins.arrivals[at].1.clone(),
            None => {
                let first_serial = if rules.stamps { nth } else { 0 };
                place
                    .fields
                    .iter()
                    .map(|field| self.draw(layout, &mut branch, &place.name, field, Role::Injected, first_serial))
                    .collect()
            }
        };
        let mut evaluator = self.evaluator(layout, before);
        let allowed = if is_blocked { Term::FALSE } else { evaluator.holds(&injection.when, &fields)? };
        if place.delay.as_ref().is_some_and(Interval::must_end) {
            evaluator.postulate(&fields, allowed, || place.unsatisfiable())?;
        }
        let checks = evaluator.checks;
        let Some(branch) = self.pass(occasion, branch, checks)? else { return Ok(()) };
        let [arrives, missed] = self.split(branch, allowed)?;
        if let Some(missed) = missed.filter(|_| pinned.is_some()) {
            self.settle(&Occasion { event: Event::Miss(id), ..*occasion }, missed, Vec::new(), Vec::new())?;
        }
        let Some(mut branch) = arrives else { return Ok(()) };
        let overflow =
            branch.put(layout, id, &fields, Pace::Usual).err().map(|error| Check::Must(Term::FALSE, error.into()));
        self.settle(occasion, branch, overflow.into_iter().collect(), layout.structure.place_watchers[id].clone())
    }

    /// A symbol for a new value, with a serial that the situation does not use.
    pub(super) fn draw(
        &mut self,
        layout: &Layout,
        branch: &mut Branch,
        owner: &str,
        field: &Field,
        role: Role,
        first_serial: u32,
    ) -> Term {
        let terms = &mut self.solver.terms;
        let mut symbol = Symbol { serial: first_serial, ..Symbol::of(owner, &field.name, &field.ty, role) };
        loop {
            let term = terms.symbol(symbol.clone());
            let mut held = layout.data_cells().map(|cell| Term(branch.cells[cell])).chain([branch.condition()]);
            if !held.any(|held| terms.unknowns(held).contains(&term)) {
                branch.drawn.push(term);
                return term;
            }
            symbol.serial += 1;
        }
    }

    /// Each choice of released tokens that differs in its data, with the guard for it.
    fn bindings(
        &mut self,
        layout: &Layout,
        cells: &[u32],
        id: TransitionId,
        checks: &mut Vec<Check>,
    ) -> Result<Vec<(Binding, Term)>, Stop> {
        let (transition, places) = (&layout.net.transitions[id], &layout.net.places);
        let offered = |place: PlaceId| {
            let in_reach = if places[place].fifo { 1 } else { places[place].room() };
            let released = (0..in_reach).filter(|&slot| layout.is_released(cells, place, slot));
            let look =
                |&slot: &usize| (&cells[layout.places[place].fields(slot)], places[place].overwrite.then_some(slot));
            released.unique_by(look).map(|slot| (place, slot)).collect_vec()
        };
        let bindings = match transition.needs().any(|(place, _)| places[place].room() > 1) {
            true => {
                transition.needs().map(|(place, _)| place).unique().map(offered).multi_cartesian_product().collect()
            }
            false => vec![Binding::new()],
        };
        let mut guarded = Vec::new();
        for binding in bindings {
            let mut evaluator = self.evaluator(layout, cells);
            evaluator.slots = &binding;
            let guard = evaluator.holds(&transition.guard, &[])?;
            checks.append(&mut evaluator.checks);
            guarded.push((binding, guard));
        }
        Ok(guarded)
    }

    pub(super) fn fire(&mut self, occasion: &Occasion, id: TransitionId) -> Result<(), Stop> {
        let bindings = self.bindings(occasion.layout, occasion.before, id, &mut Vec::new())?;
        for (binding, guard) in &bindings {
            // The only binding of an enabled transition is known to satisfy the guard.
            let guard = if bindings.len() == 1 { Term::TRUE } else { *guard };
            if let Some(branch) = self.assume(begin(occasion), guard)? {
                let tokens = binding.iter().map(|(_, slot)| *slot).collect_vec();
                for way in occasion.layout.net.ways(id) {
                    let occasion = Occasion { event: Event::Fire(way), tokens: &tokens, ..*occasion };
                    if let Some(branch) = self.take_way(&occasion, way, &branch) {
                        self.fire_with(&occasion, way, binding, branch)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fire_with(
        &mut self,
        occasion: &Occasion,
        id: TransitionId,
        binding: &Binding,
        mut branch: Branch,
    ) -> Result<(), Stop> {
        let (layout, transition) = (occasion.layout, &occasion.layout.net.transitions[id]);
        let (net, structure) = (&layout.net, &layout.structure);
        for choice in transition.choices().skip(branch.drawn.len()) {
            self.draw(layout, &mut branch, &transition.name, choice, Role::Choice, 0);
        }
        for (at, &(place, weight)) in transition.take.iter().enumerate() {
            match net.places[place].is_counter() {
                true => branch.cells[layout.places[place].count] -= weight,
                false => branch.remove(layout, place, binding.get(at).map_or(0, |(_, slot)| *slot)),
            }
        }
        for &place in &transition.clear {
            match net.places[place].is_counter() {
                true => branch.cells[layout.places[place].count] = 0,
                false => (0..branch.cells[layout.places[place].count] as usize)
                    .rev()
                    .for_each(|slot| branch.remove(layout, place, slot)),
            }
        }
        // On the marking between the taking and the putting, a transition that its arcs do not allow loses its clock.
        let mut affected = transition
            .emptied()
            .flat_map(|place| &structure.place_watchers[place])
            .copied()
            .chain([transition.origin(id)])
            .collect_vec();
        for &other in &affected {
            if other == transition.origin(id) || !layout.arcs_allow(&branch.cells, &net.transitions[other]) {
                branch.cells[layout.statuses + other] = timer::OFF;
            }
        }
        let checks = self.apply_effects(occasion, id, binding, &mut branch)?;
        affected.extend(transition.puts().flat_map(|(place, _)| &structure.place_watchers[place]));
        affected.extend(transition.sets().flat_map(|(var, _)| &structure.variable_watchers[var]));
        affected.retain(|&other| Some(layout.timers[other].region) == occasion.region);
        affected.sort_unstable();
        affected.dedup();
        self.settle(occasion, branch, checks, affected)
    }

    fn apply_effects(
        &mut self,
        occasion: &Occasion,
        id: TransitionId,
        binding: &Binding,
        branch: &mut Branch,
    ) -> Result<Vec<Check>, Stop> {
        let (layout, transition) = (occasion.layout, &occasion.layout.net.transitions[id]);
        let (delays, mut puts) = (self.fixed_delays(occasion, transition), 0..);
        let (mut fullest, choices, mut evaluator) =
            (self.fullest, branch.drawn.clone(), self.evaluator(layout, occasion.before));
        evaluator.slots = binding;
        evaluator.effects(transition, &choices, |checks, (id, weight), fields, pace| {
            let position = puts.next();
            let (place, cells) = (&layout.net.places[id], &layout.places[id]);
            let receiver = layout.rules.regions[place.node];
            if place.is_counter() {
                let count = &mut branch.cells[cells.count];
                *count = count.checked_add(weight).ok_or_else(|| Stop::Growing(place.name.clone()))?;
                fullest = fullest.max((*count, id));
                return Ok(());
            }
            let started = branch.put(layout, id, &fields, pace).unwrap_or_else(|error| {
                checks.push(Check::Must(Term::FALSE, error.into()));
                None
            });
            let Some(timer) = started else { return Ok(()) };
            if let Some((_, fixed)) = delays.iter().find(|(put, _)| Some(*put) == position) {
                branch.struck.push(timer);
                fixed.iter().for_each(|&delay| branch.start(layout, timer, delay));
            }
            if Some(receiver) != occasion.region {
                // A message cannot arrive in its receiver's past.
                branch.orders.push((
                    Moment::Before(Variable::Clock(receiver)),
                    Moment::After(Variable::Due(timer)),
                    false,
                ));
            }
            Ok(())
        })?;
        evaluator.assigned.iter().for_each(|(var, value)| branch.cells[layout.variables + var] = value.0);
        let checks = evaluator.checks;
        self.fullest = fullest;
        Ok(checks)
    }

    /// Finishes an event: its checks, which of the `affected` transitions are enabled now, and the monitors.
    fn settle(
        &mut self,
        occasion: &Occasion,
        branch: Branch,
        checks: Vec<Check>,
        affected: Vec<TransitionId>,
    ) -> Result<(), Stop> {
        let layout = occasion.layout;
        let Some(branch) = self.pass(occasion, branch, checks)? else { return Ok(()) };
        let mut pending = self.normalise(layout, branch)?.into_iter().map(|branch| (branch, 0)).collect_vec();
        while let Some((mut branch, mut next)) = pending.pop() {
            while affected.get(next).is_some_and(|&id| !layout.arcs_allow(&branch.cells, &layout.net.transitions[id])) {
                branch.cells[layout.statuses + affected[next]] = timer::OFF;
                next += 1;
            }
            let Some(&id) = affected.get(next) else {
                self.monitor(occasion, branch)?;
                continue;
            };
            let mut checks = Vec::new();
            let guards = self.bindings(layout, &branch.cells, id, &mut checks)?;
            let guard = self.solver.terms.any(guards.into_iter().map(|(_, guard)| guard));
            let Some(mut branch) = self.pass(occasion, branch, checks)? else { continue };
            branch.tested.extend(
                (layout.rules.follow == Follow::None && self.solver.terms.value(guard).is_none()).then_some(guard),
            );
            let [enabled, disabled] = self.split(branch, guard)?;
            if let Some(mut branch) = disabled {
                branch.cells[layout.statuses + id] = timer::OFF;
                pending.push((branch, next + 1));
            }
            if let Some(mut branch) = enabled {
                if !layout.is_enabled(&branch.cells, id) {
                    branch.start(layout, id, id);
                }
                pending.push((branch, next + 1));
            }
        }
        Ok(())
    }
}

/// An event of its own wakes a region's delays.
fn begin(occasion: &Occasion) -> Branch {
    let (layout, mut branch) = (occasion.layout, Branch::new(occasion.before));
    branch.cells[EVENTS] += u32::from(layout.rules.fuel.is_some());
    for &id in occasion.region.iter().flat_map(|&region| &layout.regions[region]) {
        if layout.status(&branch.cells, id) == timer::ASLEEP {
            branch.cells[layout.statuses + id] = timer::RUNNING;
        }
    }
    branch
}
