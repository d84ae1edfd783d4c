//! The symbolic engine: state classes, the search over them, and the graph in which each path is one path class.

mod classes;
mod engine;
mod graph;
mod interner;
mod lasso;
mod machine;
mod paths;
mod search;
pub(crate) mod time;
mod trace;

pub(crate) use engine::Engine;
pub(crate) use graph::{Graph, NodeIndex};
pub(crate) use lasso::{Lasso, standstill};
pub(crate) use machine::{Event, Finding, Follow, Machine, Rules, SituationId};
pub(crate) use paths::{Mark, PathGraph};
pub(crate) use search::{Edge, Label, Memory, Sweep, Target};
