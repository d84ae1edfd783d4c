//! A concrete run in the user's names, as the simulator confirmed it.

use super::{Fault, Number};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Run {
    /// The inputs and the points of undefined functions that the run rests on, with their values.
    pub given: Vec<(String, String)>,
    /// What a tester would have to fix to make this run possible.
    pub fault: Fault,
    pub events: Vec<RunEvent>,
    /// Injected messages that have not come by the end.
    pub withheld: Vec<String>,
    /// The time at which the record stops.
    pub end: Number,
    /// The first of the events that repeat for ever, if the run is endless.
    pub repeats_from: Option<usize>,
    /// The dangers or goals that the run meets.
    pub met: Vec<String>,
    /// The places and variables that those name, as they stand at the end.
    pub state: Vec<String>,
    /// The error in the net that the run ends in.
    pub error: Option<String>,
}

impl Run {
    /// How many messages the faulty nodes send.
    pub fn injected(&self) -> usize {
        self.events.iter().filter(|event| matches!(event.happening, Happening::Injected { sender: Some(_) })).count()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunEvent {
    pub time: Number,
    pub node: String,
    pub happening: Happening,
    /// The transition, or the place with its token's data.
    pub subject: String,
    /// What a firing chose, set and put.
    pub effects: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Happening {
    Fires,
    /// A delay on one of the node's own places ends.
    Expires,
    Receives {
        sender: String,
    },
    /// A message of a faulty node arrives, or without a sender a stimulus.
    Injected {
        sender: Option<String>,
    },
}
