//! One test program, so that the library is linked once.

mod cells;
mod cli;
mod corpus;
mod docs;
mod examples;
mod formats;
mod known_results;
mod language;
mod method;
mod milder_faults;
mod mutants;
mod pictures;
mod programs;
mod random_nets;
mod semantics;
mod support;
