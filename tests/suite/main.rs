//! One test program, so that the library is linked once.

mod cli;
mod examples;
mod language;
mod method;
mod random_nets;
mod semantics;
mod support;
