use std::path::{Path, PathBuf};

use faultnet::formats::{self, FaultFile, Scenario};
use faultnet::inject::CampaignResults;
use faultnet::report::{self, Report};
use faultnet::{Limits, Model, Result};
use itertools::Itertools;
use serde_json::Value;

use super::faults::Method;
use super::{Outcome, Status, files};

#[derive(clap::Args)]
pub struct Campaign {
    /// The scenario: a .toml file
    scenario: PathBuf,
    /// Write results.csv, results.json and the fault files to this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Campaign {
    pub fn run(&self, limits: &Limits) -> Outcome {
        let Scenario { net, campaign } =
            Scenario::parse(&self.scenario.display().to_string(), &files::read(&self.scenario)?)?;
        let model = files::model(&self.scenario.with_file_name("").join(net.replace('\\', "/")))?;
        self.output.iter().try_for_each(|folder| files::create_folder(folder))?;
        let results = campaign.run(&model, limits)?;
        let (mut text, json) =
            (report::campaign::text(&results), report::results::json(&results, &formats::fingerprint(model.text())));
        if let Some(folder) = &self.output {
            // A campaign that was cut short must not replace the results of a whole one.
            let is_aside = !results.unfinished.is_empty() && folder.join("results.json").exists();
            let folder = if is_aside { folder.join("partial") } else { folder.clone() };
            write(&folder, &model, &results, &json)?;
            text += &format!("\nResults and fault files are in {}\n", folder.display());
        }
        Ok((Report { text, json }, if results.unfinished.is_empty() { Status::Done } else { Status::Inconclusive }))
    }
}

fn write(folder: &Path, model: &Model, results: &CampaignResults, json: &Value) -> Result<()> {
    let (campaign, mut taken) = (&results.campaign, Vec::new());
    files::create_folder(&folder.join("faults"))?;
    for set in &results.sets {
        let plain = |node: &String| {
            node.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty()).join("_")
        };
        let mut stem =
            if set.net.faulty().is_empty() { "none".into() } else { set.net.faulty().iter().map(plain).join("+") };
        while taken.contains(&stem.to_lowercase()) {
            stem.push('_');
        }
        taken.push(stem.to_lowercase());
        for (&strategy, suite) in campaign.strategies.iter().zip(&set.suites) {
            let method = Method {
                strategy,
                placement: campaign.placement,
                seed: campaign.seed,
                classes: &set.classes,
                sample: suite.sample,
            };
            let file = FaultFile::new(&suite.faults, &set.net, &campaign.setup, Some(method.provenance(model)));
            files::write(&folder.join("faults").join(format!("{stem}.{}.json", strategy.name())), &file.to_text())?;
        }
    }
    files::write(&folder.join("results.csv"), &report::results::csv(results))?;
    files::write(&folder.join("results.json"), &format!("{json:#}\n"))
}
