use std::path::{Path, PathBuf};

use faultnet::formats::{self, FaultFile, Scenario};
use faultnet::inject::{self, CampaignResults, Shard, Store};
use faultnet::report::programs::Trial;
use faultnet::report::{self, Report, counted};
use faultnet::{Fault, Limits, Model, Result};
use itertools::Itertools;
use serde_json::json;

use super::faults::Method;
use super::store::Cells;
use super::{Outcome, Status, files, note};

#[derive(clap::Args)]
pub struct Campaign {
    /// The scenario, a .toml file; or a net, to run it with the defaults
    scenario: PathBuf,
    /// Write the report, the results and the fault files to this folder, and go on from what an earlier run left there
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also score against automatic mutants [default: if the net has no variants]
    #[arg(long)]
    mutants: bool,
    /// Also write the outcome as JUnit XML; with -o it is in junit.xml anyway
    #[arg(long, value_name = "FILE", conflicts_with = "shard")]
    junit: Option<PathBuf>,
    /// Do only part I of N, counted from 1, and write no results yet
    #[arg(long, value_name = "I/N", value_parser = shard, requires = "output")]
    shard: Option<Shard>,
    /// Also use what shards left in these folders
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "output", conflicts_with = "shard")]
    merge: Vec<PathBuf>,
}

impl Campaign {
    pub fn run(&self, limits: &Limits) -> Outcome {
        let (Scenario { mut campaign, text, .. }, model) = files::scenario(&self.scenario)?;
        campaign.mutants = self.mutants.then_some(true).or(campaign.mutants);
        campaign.explains = self.output.is_some();
        self.junit.iter().try_for_each(|path| files::check_output(path, &self.scenario))?;
        let cells = self.output.as_ref().map(|folder| Cells::new(folder, &self.merge)).transpose()?;
        let store = cells.as_ref().map_or(&() as &dyn Store, |cells| cells);
        let outcome = match self.shard {
            Some(shard) => campaign.run_shard(&model, shard, store, limits).map(|(own, total)| {
                let text =
                    format!("shard {} of {} is done: {own} of {}\n", shard.number, shard.of, counted(total, "pair"));
                (Report { text, json: json!({"shard": shard.number, "shards": shard.of, "pairs": own}) }, Status::Done)
            }),
            None => self.run_whole(&campaign, &model, text.as_deref(), store, limits),
        };
        if let Some([loaded @ (1..), saved]) = cells.as_ref().map(Cells::counts) {
            note(format_args!("reused {}, and worked out {saved}", counted(loaded, "finished cell")));
        }
        outcome
    }

    fn run_whole(
        &self,
        campaign: &inject::Campaign,
        model: &Model,
        scenario: Option<&str>,
        store: &dyn Store,
        limits: &Limits,
    ) -> Outcome {
        let results = campaign.run(model, store, limits)?;
        let mut text = report::campaign::text(&results);
        self.junit.iter().try_for_each(|path| files::write(path, report::junit::campaign(&results)))?;
        if let Some(folder) = &self.output {
            let folder = save(folder, &results, model, scenario, None)?;
            text += &format!("\nThe report, the results and the fault files are in {}\n", folder.display());
        }
        let json = report::results::json(&results, &formats::fingerprint(model.text()));
        Ok((Report { text, json }, if results.unfinished.is_empty() { Status::Done } else { Status::Inconclusive }))
    }
}

/// Runs the scenario's campaign, and saves it with the trial in its report.
pub fn run_into(folder: &Path, scenario: &Scenario, model: &Model, trial: &Trial, limits: &Limits) -> Result<()> {
    let results = inject::Campaign { explains: true, ..scenario.campaign.clone() }.run(
        model,
        &Cells::new(folder, &[])?,
        limits,
    )?;
    save(folder, &results, model, scenario.text.as_deref(), Some(trial)).map(drop)
}

/// Returns the folder that it wrote to.
fn save(
    folder: &Path,
    results: &CampaignResults,
    model: &Model,
    scenario: Option<&str>,
    trial: Option<&Trial>,
) -> Result<PathBuf> {
    // A campaign that was cut short must not replace the results of a whole one.
    let is_aside = !results.unfinished.is_empty() && folder.join("results.json").exists();
    let folder = if is_aside { folder.join("partial") } else { folder.into() };
    write(&folder, model, results)?;
    write_page(&folder, "report.html", report::html::campaign(results, model, scenario, trial)).map(|()| folder)
}

fn write(folder: &Path, model: &Model, results: &CampaignResults) -> Result<()> {
    let campaign = &results.campaign;
    files::create_folder(&folder.join("faults"))?;
    for (at, (set, stem)) in results.sets.iter().zip(report::results::file_stems(results)).enumerate() {
        let write = |name: &str, faults: &[Fault], origin| {
            let path = folder.join("faults").join(format!("{stem}.{name}.json"));
            match faults {
                // An earlier run's file would pass for a result of this one.
                [] => files::remove(&path),
                _ => files::write(&path, FaultFile::new(faults, &set.net, &campaign.setup, origin).to_text()),
            }
        };
        for (&strategy, suite) in campaign.strategies.iter().zip(&set.suites) {
            let method = Method {
                strategy,
                placement: campaign.placement,
                seed: campaign.seed,
                classes: &set.classes,
                sample: suite.sample,
            };
            write(strategy.name(), &suite.faults, Some(method.provenance(model)))?;
        }
        let smallest = results.smallest.faults.iter().filter(|(own, ..)| *own == at).map(|(_, fault, _)| fault.clone());
        write("smallest", &smallest.collect_vec(), None)?;
        write("survivors", &results.remedies(at).into_iter().cloned().collect_vec(), None)?;
    }
    files::write(&folder.join("junit.xml"), report::junit::campaign(results))?;
    files::write(&folder.join("results.csv"), report::results::csv(results))?;
    files::write(
        &folder.join("results.json"),
        format!("{:#}\n", report::results::json(results, &formats::fingerprint(model.text()))),
    )
}

pub fn write_page(folder: &Path, file: &str, page: report::html::Page) -> Result<()> {
    files::create_folder(&folder.join("charts"))?;
    for (name, svg) in page.charts {
        files::write_expendable(&folder.join("charts").join(name + ".svg"), svg.as_bytes())?;
    }
    files::write(&folder.join(file), &page.html)
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let parsed = text
        .split_once('/')
        .and_then(|(number, of)| number.trim().parse::<u32>().ok().zip(of.trim().parse::<u32>().ok()));
    let shard = parsed.map(|(number, of)| Shard { number: number as usize, of: of as usize });
    shard.filter(|shard| (1..=shard.of).contains(&shard.number)).ok_or("write it as I/N, with I from 1 to N")
}
