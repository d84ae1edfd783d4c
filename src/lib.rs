//! Proves agreement protocols safe, or finds the messages that break them and turns those into tests.
//!
//! ```
//! use faultnet::inject::{self, Amount, Generator, Placement, Strategy};
//! use faultnet::verify::{self, CheckOptions, Verdict};
//! use faultnet::{Limits, Model, Setup};
//!
//! let model = Model::parse("oral_messages.apn", include_str!("../nets/oral_messages.apn"))?;
//! let (setup, limits) = (Setup::faulty(["General"]), Limits::default());
//!
//! let net = model.build(&setup)?;
//! assert_eq!(verify::check(&net, CheckOptions::default(), &limits)?.verdict(), Verdict::Safe);
//!
//! let mut generator = Generator::new(&net, &limits)?;
//! let selection = generator.select(Strategy::Coverage, &Amount::Count(20), 1)?;
//! let faults = generator.place(&selection, Placement::Centre, 1)?;
//!
//! let flawed = model.build(&setup.with_variant(Some("no_default")))?;
//! assert!(inject::score(&net, &flawed, &faults, &limits)?.iter().any(|score| score.success));
//! # Ok::<(), faultnet::Error>(())
//! ```
//!
//! Each module below uses only those before it.

mod base;

pub mod expr;

pub mod net;

mod lang;

mod solver;

pub mod simulate;

mod explore;

pub mod verify;

pub mod inject;

pub mod wrappers;

pub mod formats;

pub mod programs;

pub mod sheets;

pub mod catalogue;

pub mod report;

pub use base::{Datum, Diagnostic, Error, Happening, Limits, Mishap, Number, Result, Run, RunEvent, Stop, number};
pub use lang::{Change, Model, Mutant, Setup};
pub use net::{Allowance, Fault, FaultKind, Net};
