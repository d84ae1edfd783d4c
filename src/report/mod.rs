//! Results as text for people, and as JSON and CSV for programs.

pub mod campaign;
pub mod catalogue;
pub mod chart;
pub mod check;
pub mod conditions;
mod fault;
pub mod graph;
pub mod html;
pub mod junit;
pub mod mutants;
mod palette;
mod plot;
pub mod programs;
pub mod results;
pub mod scan;
pub mod score;
pub mod sheet;
pub mod size;
mod text;
pub mod wrappers;

pub use text::{counted, grouped};

/// A result in both of its forms.
#[derive(Debug, Clone)]
pub struct Report {
    pub text: String,
    pub json: serde_json::Value,
}

impl Report {
    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { json: serde_json::json!({"text": text}), text }
    }
}
