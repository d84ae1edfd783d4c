//! One test case: what a tester controls.

use std::collections::BTreeMap;

use super::{Number, Value};

/// Everything goes by name, so that a fault made for one net applies to its variants.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Fault {
    /// An input that is left out is free.
    pub inputs: BTreeMap<String, Value>,
    /// The arrivals on each place, in order of time. A message that is left out never comes.
    pub messages: BTreeMap<String, Vec<Arrival>>,
    pub functions: Vec<Point>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Arrival {
    pub at: Number,
    /// A field that is left out is free.
    pub data: BTreeMap<String, Value>,
}

/// The value of an undefined function at one point.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    pub function: String,
    pub arguments: Vec<Value>,
    pub value: Value,
}
