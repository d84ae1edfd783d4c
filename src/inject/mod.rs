//! The paper's method: select path classes, solve them into faults, and score those against design errors.

mod campaign;
mod conditions;
mod coverage;
mod distance;
mod endings;
mod merge;
mod place;
mod score;
mod select;
mod statistics;
mod table;

pub use campaign::{Campaign, CampaignResults, Cell, FaultySet, Sizes, Suite, VariantResult};
pub use conditions::{Case, Conditions, Window, conditions};
pub use place::Placement;
pub use score::{Score, Scorer, replay, score, score_admitted};
pub use select::{Amount, Classes, Generator, Selection, Strategy};
pub use statistics::Estimate;
