//! The plain, concrete meaning of a net, which checks every run that the search finds.
//!
//! It shares no logic with the search: values are concrete, and time is a clock that is read, not a zone.

mod evaluate;
mod marking;
mod narrate;
mod play;
mod steer;
mod watch;

pub use marking::{Action, Marking, Timer};
pub use play::{Ending, Script, confirm};
pub(crate) use steer::steer;

use std::collections::BTreeMap;

use crate::expr::{Expr, Value};
use crate::net::Net;

/// The values that a run takes from outside the net.
#[derive(Debug, Clone, Default)]
pub struct World {
    pub inputs: Vec<Value>,
    /// Undefined functions, by name and arguments. Elsewhere they have their type's simplest value.
    pub points: BTreeMap<(String, Vec<Value>), Value>,
}

/// Why a step was not taken.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    /// The step runs into an error in the net.
    Error(String),
    /// The net does not allow the step.
    Illegal(String),
    /// A `choose`, an `ensures` or an `injected when` does not hold for the values given. It is this error if no values satisfy it.
    Unmet(String),
}

/// The truth of a condition that names nothing of any net.
pub(crate) fn holds(condition: &Expr) -> Result<bool, Refusal> {
    Marking::initial(&Net::default(), &World::default())?.holds(condition)
}
