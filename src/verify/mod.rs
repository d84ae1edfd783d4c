//! Questions about a whole net: is it safe, does it reach its goals, and how large is it.

mod check;
mod formula;
mod reach;
mod size;
mod untimed;
mod unused;

pub use check::{CheckOptions, Checked, Judgement, Method, Verdict, check, faulty_sets, goals};
pub use size::{Size, size};
