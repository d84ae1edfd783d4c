//! Questions about a whole net: is it safe, does it reach its goals, and how large is it.

mod check;
mod formula;
mod graph;
mod reach;
mod scan;
mod size;
mod tokens;
mod tolerance;
mod unroll;
mod unused;

pub use check::{CheckOptions, Checked, Judgement, Method, Verdict, check, goals};
pub use graph::{State, StateGraph, Step, View};
pub use scan::{Scan, Stretch};
pub use size::{Size, size};
pub use tolerance::{Combinations, minimal_sets};
