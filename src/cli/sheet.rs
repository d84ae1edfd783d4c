use std::collections::BTreeMap;
use std::path::PathBuf;

use faultnet::programs::Program;
use faultnet::sheets::{self, Book};
use faultnet::{Limits, report};
use itertools::Itertools;

use super::options::Patience;
use super::{Outcome, Status, files};

#[derive(clap::Args)]
pub struct Sheet {
    /// The test sheet: a .csv or .xlsx file
    sheet: PathBuf,
    /// The command of a component, as in 'Calculator=python3 calculator.py'. No shell sees it
    #[arg(short, long, value_name = "NAME=COMMAND", value_parser = program)]
    program: Vec<(String, Vec<String>)>,
    /// The worksheet to run [default: the first]
    #[arg(long, value_name = "NAME")]
    worksheet: Option<String>,
    /// How often to run it, each time with the next seed
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    repeats: u32,
    /// Drives the profile and the random parameters
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Write the result sheet, as .csv or .xlsx
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    patience: Patience,
}

impl Sheet {
    pub fn run(&self, limits: &Limits) -> Outcome {
        let programs: BTreeMap<String, Program> =
            self.program.iter().map(|(name, command)| (name.clone(), self.patience.program(command))).collect();
        let read = |path: &std::path::Path| {
            self.output.iter().try_for_each(|output| files::check_output(output, path))?;
            files::bytes(path)
        };
        let book = Book::load(
            &self.sheet,
            self.worksheet.as_deref(),
            &programs.keys().map(String::as_str).collect_vec(),
            &read,
        )?;
        let output =
            self.output.as_ref().map(|path| files::sheet_format(path).map(|format| (path, format))).transpose()?;
        let results = sheets::run(&book, &programs, (self.seed, self.repeats as usize), limits)?;
        if let Some((path, format)) = output {
            files::write(path, format.write(&report::sheet::result_sheet(&results))?)?;
        }
        Ok((report::sheet::report(&results), if results.failures() == 0 { Status::Done } else { Status::Failed }))
    }
}

fn program(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, command) = text.split_once('=').ok_or("write it as NAME=COMMAND")?;
    Ok((name.trim().into(), shell_words::split(command).map_err(|error| error.to_string())?))
}
