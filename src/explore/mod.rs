//! The symbolic engine: state classes, the search over them, and the graph in which each path is one path class.

mod classes;
mod dive;
mod engine;
mod evaluate;
mod graph;
mod growth;
mod interner;
mod lasso;
mod machine;
mod one_shot;
mod paths;
mod search;
mod store;
pub(crate) mod time;
mod tokens;
mod trace;

pub(crate) use engine::Engine;
pub(crate) use graph::{Graph, NodeIndex};
pub(crate) use growth::Growth;
pub(crate) use lasso::{Lasso, standstill};
pub(crate) use machine::{Aspect, Event, Finding, Follow, Machine, Rules, SituationId};
pub(crate) use one_shot::{OneShot, Question};
pub(crate) use paths::{Mark, PathGraph};
pub(crate) use search::{Edge, Label, Memory, Search, Sweep, Target};
pub(crate) use tokens::{Play, TokenGame};
