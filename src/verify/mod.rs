//! Questions about a whole net: is it safe, does it reach its goals, and how large is it.

mod check;
mod formula;
mod reach;
mod size;
mod tokens;
mod tolerance;
mod unused;

pub use check::{CheckOptions, Checked, Judgement, Method, Verdict, check, goals};
pub use size::{Size, size};
pub use tolerance::{Scan, Stretch, check_sets, minimal_sets};
