//! The files that users store, to and from text.

mod faults;
mod scenario;

pub use faults::{FaultFile, Provenance, exact, fingerprint};
pub use scenario::Scenario;

use crate::base::{Error, suggestion};

/// Serde's message as an error, with the nearest known word where it complains of an unknown one.
fn from_serde(message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown")) {
        Some(word) => {
            let kind = if message.starts_with("unknown field") { "key" } else { "choice" };
            Error::input(format!("unknown {kind} `{word}`")).help(suggestion(word, quoted))
        }
        None => Error::input(message),
    }
}

/// Splits `A, B[1,2]` into names.
pub fn names(list: &str) -> Vec<String> {
    let mut depth = 0;
    let parts = list.split(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
}
