use faultnet::{Limits, report, verify};

use super::options::NetOptions;
use super::{Outcome, Status};

#[derive(clap::Args)]
pub struct Explore {
    #[command(flatten)]
    net: NetOptions,
}

impl Explore {
    pub fn run(&self, limits: &Limits) -> Outcome {
        let size = verify::size(&self.net.build()?, limits)?;
        Ok((report::size::report(&size), if size.stopped.is_some() { Status::Inconclusive } else { Status::Done }))
    }
}
