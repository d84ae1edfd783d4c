use std::path::PathBuf;

use faultnet::formats::{self, FaultFile};
use faultnet::report::counted;
use faultnet::verify::{self, CheckOptions, Checked, Combinations, Method, Scan, Verdict};
use faultnet::{Limits, Model, Net, Number, Result, Setup, number, report};
use itertools::Itertools;

use super::options::{Charts, NetOptions};
use super::{Outcome, Status, files};

#[derive(clap::Args)]
pub struct Check {
    /// Settle every danger, instead of stopping at the first
    #[arg(long)]
    all: bool,
    /// Check every set of up to K faulty nodes, besides those of --faulty; with --all, list the minimal dangerous ones
    #[arg(long, value_name = "K")]
    any_faulty: Option<usize>,
    /// Also try each --fault with smaller budgets, and list the least combinations that reach each danger
    #[arg(long)]
    minimal: bool,
    /// The nodes that --any-faulty picks from [default: all]
    #[arg(long, value_name = "A,B", requires = "any_faulty")]
    among: Option<String>,
    /// Find the values of a constant for which the net is safe, such as TIMEOUT=1..=30 or GAP=0..=2:0.1
    #[arg(long, value_name = "NAME=FIRST..=LAST[:STEP]", value_parser = scan, conflicts_with_all = ["output", "chart"])]
    scan: Option<Scan>,
    /// Save the dangerous runs as a fault file, for `score` and `replay`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE", conflicts_with = "scan")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    charts: Charts,
    /// How to reach the verdict; all give the same one
    #[arg(long, default_value = "auto")]
    method: Method,
    #[command(flatten)]
    net: NetOptions,
}

impl Check {
    pub fn run(&self, limits: &Limits) -> Outcome {
        let (model, setup) = (self.net.model()?, self.net.setup());
        if let Some(scan) = &self.scan {
            return self.run_scan(scan, &model, &setup, limits);
        }
        self.output.iter().chain(&self.junit).try_for_each(|output| files::check_output(output, &self.net.net))?;
        self.charts.check(&self.net.net)?;
        let sets = self.sets(&model, &setup, limits)?;
        let goals = verify::goals(&model.build(&setup.fault_free())?, limits)?;
        let mut report = report::check::report(&sets, setup.variant.as_deref(), &goals);
        if let Some((output, (net, checked))) =
            self.output.as_ref().zip(sets.iter().find(|(_, checked)| checked.verdict() == Verdict::Dangerous))
        {
            let (endless, finite): (Vec<_>, Vec<_>) = checked.reached().partition(|(_, run)| run.has_endless_fault());
            let faults = finite.into_iter().map(|(_, run)| run.fault.clone()).unique().collect_vec();
            let correct = model.build(&Setup {
                faulty: net.faulty(),
                faults: net.allowances.clone(),
                variant: None,
                ..setup.clone()
            })?;
            files::write(output, FaultFile::new(&faults, &correct, &setup, None).to_text())?;
            report.text += &format!("\nsaved {} in {}\n", counted(faults.len(), "fault"), output.display());
            for (danger, _) in endless {
                report.text += &format!(
                    "not saved: the run to {danger} needs faults without end; with a --horizon it has a last one\n"
                );
            }
        }
        self.charts.write(sets.iter().flat_map(|(_, checked)| checked.reached()).map(|(_, run)| run).next())?;
        self.junit.iter().try_for_each(|path| files::write(path, report::junit::check(&sets, &goals)))?;
        let status = match report::check::verdict(&sets) {
            _ if goals.unreachable().next().is_some() => Status::Failed,
            Verdict::Safe if goals.open().next().is_some() => Status::Inconclusive,
            verdict => verdict.into(),
        };
        Ok((report, status))
    }

    fn sets(&self, model: &Model, setup: &Setup, limits: &Limits) -> Result<Vec<(Net, Checked)>> {
        let options =
            CheckOptions { all: self.all || self.minimal, thorough: self.scan.is_none(), method: self.method };
        let healthy = || self.any_faulty.map_or(Ok(Vec::new()), |_| model.build(setup).map(|net| net.healthy()));
        let candidates = self.among.as_deref().map(formats::names).map_or_else(healthy, Ok)?;
        let combinations =
            Combinations { candidates, most_faulty: self.any_faulty.unwrap_or(0), lowers_budgets: self.minimal };
        combinations.check(model, setup, options, limits)
    }

    fn run_scan(&self, scan: &Scan, model: &Model, setup: &Setup, limits: &Limits) -> Outcome {
        let stretches = scan.run(|constant| {
            let sets = self.sets(
                model,
                &Setup { constants: [&setup.constants[..], &[constant]].concat(), ..setup.clone() },
                limits,
            )?;
            Ok((report::check::verdict(&sets), verify::minimal_sets(&sets).into_keys().map(Into::into).collect()))
        })?;
        let worst = stretches.iter().map(|stretch| stretch.verdict).max().unwrap_or(Verdict::Inconclusive);
        Ok((report::scan::report(scan, &stretches), worst.into()))
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Safe => Self::Done,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Dangerous => Self::Failed,
        }
    }
}

fn scan(text: &str) -> Result<Scan, &'static str> {
    let parsed = text.split_once('=').and_then(|(constant, values)| {
        let (range, step) = values
            .split_once(':')
            .map_or(Some((values, Number::ONE)), |(range, step)| Some((range, number::parse(step)?)))?;
        let (first, last) = range.split_once("..=")?;
        Some(Scan { constant: constant.trim().into(), first: number::parse(first)?, last: number::parse(last)?, step })
    });
    parsed.ok_or("write it as NAME=FIRST..=LAST, or NAME=FIRST..=LAST:STEP")
}
