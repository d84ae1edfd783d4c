use faultnet::verify::{self, CheckOptions, Method, Verdict};
use faultnet::{Limits, Setup, formats, report};

use super::options::NetOptions;
use super::{Outcome, Status};

#[derive(clap::Args)]
pub struct Check {
    /// Settle every danger, instead of stopping at the first
    #[arg(long)]
    all: bool,
    /// Check every set of up to K faulty nodes, besides those of --faulty
    #[arg(long, value_name = "K")]
    any_faulty: Option<usize>,
    /// The nodes that --any-faulty picks from [default: all]
    #[arg(long, value_name = "A,B", requires = "any_faulty")]
    among: Option<String>,
    /// How to reach the verdict; all give the same one
    #[arg(long, default_value = "auto")]
    method: Method,
    #[command(flatten)]
    net: NetOptions,
}

impl Check {
    pub fn run(&self, limits: &Limits) -> Outcome {
        let (model, setup) = (self.net.model()?, self.net.setup());
        let options = CheckOptions { all: self.all, method: self.method, ..CheckOptions::default() };
        let healthy = || model.build(&setup).map(|net| net.healthy());
        let candidates = self.among.as_deref().map(formats::names).map_or_else(healthy, Ok)?;
        let mut sets = Vec::new();
        for more in verify::faulty_sets(&candidates, self.any_faulty.unwrap_or(0)) {
            let in_context = |error: faultnet::Error| {
                if more.is_empty() { error } else { error.within(format!("with {} faulty", more.join(", "))) }
            };
            let net = model.build(&Setup { faulty: [&setup.faulty[..], &more].concat(), ..setup.clone() });
            let net = net.map_err(|error| {
                if more.is_empty() {
                    error
                } else {
                    in_context(error).more_help("or leave that node out with `--among`")
                }
            })?;
            let checked = verify::check(&net, options, limits).map_err(in_context)?;
            let is_last = limits.check().is_err() || (checked.verdict() == Verdict::Dangerous && !self.all);
            let is_cut_short = is_last && checked.verdict() == Verdict::Safe && self.any_faulty.is_some();
            sets.push((net, checked));
            // After a stop the next set comes back inconclusive, which keeps the whole from counting as safe.
            if is_last && !is_cut_short {
                break;
            }
        }
        let goals =
            verify::goals(&model.build(&Setup { faulty: Vec::new(), variant: None, ..setup.clone() })?, limits)?;
        let status = match report::check::verdict(&sets) {
            Verdict::Dangerous => Status::Failed,
            _ if goals.unreachable().next().is_some() => Status::Failed,
            Verdict::Safe if goals.open().next().is_none() => Status::Done,
            _ => Status::Inconclusive,
        };
        Ok((report::check::report(&sets, setup.variant.as_deref(), &goals), status))
    }
}
