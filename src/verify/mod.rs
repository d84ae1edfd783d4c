//! Questions about a whole net: is it safe, does it reach its goals, and how large is it.

mod check;
mod reach;
mod size;
mod unused;

pub use check::{CheckOptions, Checked, Judgement, Verdict, check, faulty_sets, goals};
pub use size::{Size, size};
