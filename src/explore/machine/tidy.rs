//! Brings a situation's data into a normal form, so that equal futures merge: forgets what is gone, renames the rest.

use itertools::Itertools;

use super::Machine;
use super::branch::Branch;
use super::layout::{CONDITION, Layout};
use crate::base::{Map, Set, Stop};
use crate::expr::{Node, Op, Role, Sort, Symbol, Term, Type};
use crate::net::Field;

impl Machine {
    /// Returns the old and new name of each symbol that was renamed.
    pub(super) fn tidy(&mut self, layout: &Layout, cells: &mut [u32]) -> Vec<(Term, Term)> {
        if cells[CONDITION] != Term::TRUE.0 {
            cells[CONDITION] = self.forget(layout, cells).0;
        }
        if layout.may_be_endless { self.rename(layout, cells) } else { Vec::new() }
    }

    /// Splits the branch until each stored value has a form that a loop can come back to: a constant if its type is
    /// small, and otherwise nothing with an `if` in it or with arithmetic on passing symbols.
    pub(super) fn normalise(&mut self, layout: &Layout, branch: Branch) -> Result<Vec<Branch>, Stop> {
        let (mut pending, mut done) = (vec![branch], Vec::new());
        'branches: while let Some(mut branch) = pending.pop() {
            for (cell, values) in &layout.normalised {
                let (held, terms) = (Term(branch.cells[*cell]), &mut self.solver.terms);
                if terms.value(held).is_some() {
                    continue;
                }
                let parts = terms.parts([held]);
                let conditional = parts.iter().find_map(|part| {
                    if let Node::If([condition, ..]) = terms.node(*part) { Some(*condition) } else { None }
                });
                let is_linear =
                    !parts.iter().any(|part| matches!(terms.node(*part), Node::Nonlinear(..) | Node::Apply(..)));
                if let Some(values) = values {
                    for value in values.iter().map(|value| terms.constant(value.clone())).collect_vec() {
                        let is_value = self.solver.terms.binary(Op::Equal, held, value);
                        let [case, _] = self.split(branch.clone(), is_value)?;
                        pending.extend(case.map(|case| case.holding(*cell, value)));
                    }
                    continue 'branches;
                } else if let Some(condition) = conditional {
                    for (case, truth) in self.split(branch, condition)?.into_iter().zip([Term::TRUE, Term::FALSE]) {
                        pending.extend(
                            case.map(|case| case.holding(*cell, self.solver.terms.replace(held, condition, truth))),
                        );
                    }
                    continue 'branches;
                } else if is_linear && parts.len() > 1 && parts.iter().any(|&part| self.is_passing(part)) {
                    let ty = if self.solver.terms.sort(held) == Sort::Int { Type::Int } else { Type::Real };
                    let symbol = self.draw(
                        layout,
                        &mut branch,
                        "",
                        &Field { name: format!("<{ty} {cell}>"), ty },
                        Role::Choice,
                        0,
                    );
                    let defined = self.solver.terms.binary(Op::Equal, symbol, held);
                    self.add_condition(&mut branch, defined);
                    branch.cells[*cell] = symbol.0;
                }
            }
            done.push(branch);
        }
        Ok(done)
    }

    /// Whether a symbol matters only while some cell holds it. What is known of inputs and functions always does.
    fn is_passing(&self, unknown: Term) -> bool {
        let role = self.solver.terms.as_symbol(unknown).map(|symbol| symbol.role);
        role == Some(Role::Choice) || (role == Some(Role::Injected) && !self.rules().stamps)
    }

    fn forget(&mut self, layout: &Layout, cells: &[u32]) -> Term {
        let (condition, terms) = (Term(cells[CONDITION]), &self.solver.terms);
        let is_held =
            |symbol: &Term| layout.data_cells().any(|cell| terms.unknowns(Term(cells[cell])).contains(symbol));
        let (dead, live): (Vec<Term>, Vec<Term>) =
            terms.unknowns(condition).iter().partition(|&u| self.is_passing(*u) && !is_held(u));
        if dead.is_empty() {
            return condition;
        }
        let key = (condition, dead);
        if let Some(&known) = self.projections.get(&key) {
            return known;
        }
        let mut kept = self.solver.terms.relevant(condition, live.into_iter().collect::<Set<Term>>());
        // Elimination is slow, and only a net that loops needs it to converge.
        if layout.may_be_endless {
            let dead = key.1.iter().copied().sorted_by_key(|&symbol| self.solver.terms.rank(symbol)).collect_vec();
            kept = self.solver.exists(&dead, kept);
            kept = self.solver.canonical(kept).unwrap_or(kept);
        }
        self.projections.insert(key, kept);
        kept
    }

    /// Numbers the symbols of each origin in the order in which the cells hold them.
    fn rename(&mut self, layout: &Layout, cells: &mut [u32]) -> Vec<(Term, Term)> {
        let held =
            layout.data_cells().chain([CONDITION]).flat_map(|cell| self.solver.terms.unknowns(Term(cells[cell])));
        let passing = held.copied().filter(|&unknown| self.is_passing(unknown)).unique().collect_vec();
        let (mut serials, mut renamed) = (Map::default(), Vec::new());
        for old in passing {
            let Some(symbol) = self.solver.terms.as_symbol(old).cloned() else { continue };
            let serial = *serials.entry(symbol.name.clone()).and_modify(|last| *last += 1).or_insert(0);
            if serial != symbol.serial {
                renamed.push((old, self.solver.terms.symbol(Symbol { serial, ..symbol })));
            }
        }
        if !renamed.is_empty() {
            let replacements = renamed.iter().copied().collect();
            layout
                .data_cells()
                .chain([CONDITION])
                .for_each(|cell| cells[cell] = self.solver.terms.substitute(Term(cells[cell]), &replacements).0);
        }
        renamed
    }
}
