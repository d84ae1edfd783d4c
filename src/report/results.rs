//! A campaign's results, for programs: one row for each faulty set, variant, strategy and size.

use itertools::{Itertools, iproduct};
use serde_json::{Map, Value, json};

use crate::base::Number;
use crate::formats::exact;
use crate::inject::{Amount, CampaignResults, Estimate, FaultySet};

const COLUMNS: [&str; 14] = [
    "faulty",
    "variant",
    "strategy",
    "gamma",
    "k",
    "n",
    "K",
    "K_sure",
    "K_low",
    "K_high",
    "K_sure_low",
    "K_sure_high",
    "first_success",
    "revealing_seeds",
];

/// Six decimals are more than any number of seeds supports.
fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// The mean over the suites that succeed at all.
pub(super) fn mean_tests(tries: &[Option<usize>]) -> Option<f64> {
    let successes = tries.iter().flatten();
    successes.clone().next().map(|_| successes.clone().sum::<usize>() as f64 / successes.count() as f64)
}

/// Each in the order of `COLUMNS`.
fn rows<'a>(results: &'a CampaignResults, set: &'a FaultySet) -> impl Iterator<Item = [Value; 14]> {
    let cells = iproduct!(0..set.variants.len(), 0..results.campaign.strategies.len(), 0..results.amounts.len());
    cells.map(move |(variant, strategy, amount)| {
        let (scored, count) = (&set.variants[variant], set.counts[amount]);
        let gamma = match &results.amounts[amount] {
            Amount::Gamma(gamma) => exact(gamma),
            Amount::Count(_) => {
                json!(set.classes.n().map(|n| (Number::from(count) / Number::from(n.clone())).to_f64().value()))
            }
        };
        let cell = scored.cell(strategy, count);
        let [success, sure] = [cell.map(|cell| cell.success), cell.map(|cell| cell.sure)].map(|estimate| {
            let interval = estimate.and_then(|estimate: Estimate| estimate.interval).unzip();
            [estimate.map(|estimate| estimate.mean), interval.0, interval.1].map(|figure| json!(figure.map(rounded)))
        });
        let tries = scored.first_successes(strategy).map(|first| first.filter(|first| *first <= count)).collect_vec();
        let ([k, k_low, k_high], [k_sure, sure_low, sure_high]) = (success, sure);
        let (name, strategy) = (&results.variants[variant].0, results.campaign.strategies[strategy]);
        let (first, revealing) = (mean_tests(&tries).map(rounded), cell.map(|_| tries.iter().flatten().count()));
        [
            json!(set.net.faulty().join(",")),
            json!(name),
            json!(strategy),
            gamma,
            json!(count),
            json!(set.classes.n().map(ToString::to_string)),
            k,
            k_sure,
            k_low,
            k_high,
            sure_low,
            sure_high,
            json!(first),
            json!(revealing),
        ]
    })
}

pub fn csv(results: &CampaignResults) -> String {
    let field = |value: Value| match value {
        Value::Null => String::new(),
        // A spreadsheet would take these for the start of a formula.
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in std::iter::once(COLUMNS.map(String::from))
        .chain(results.sets.iter().flat_map(|set| rows(results, set)).map(|row| row.map(field)))
    {
        writer.write_record(record).expect("writing to memory cannot fail");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// `sha256` is the fingerprint of the net's text.
pub fn json(results: &CampaignResults, sha256: &str) -> Value {
    let campaign = &results.campaign;
    let sets = results.sets.iter().map(|set| {
        let variants = set.variants.iter().zip(&results.variants).map(|(scored, (name, _))| {
            json!({"name": name, "harmless": scored.is_harmless(), "revealed": scored.is_revealed(), "dangers": scored.dangers})
        });
        let samples = campaign.strategies.iter().zip(&set.suites).filter_map(|(strategy, suite)| Some((strategy.name().to_owned(), json!(suite.sample?))));
        json!({
            "faulty": set.net.faulty(),
            "n": set.classes.n().map(ToString::to_string),
            "verdict": set.correct.verdict(),
            "dangers": set.correct.reached().map(|(name, _)| name).collect_vec(),
            "variants": variants.collect_vec(),
            "samples": samples.collect::<Map<_, _>>(),
        })
    });
    let rows = results
        .sets
        .iter()
        .flat_map(|set| rows(results, set))
        .map(|row| COLUMNS.map(String::from).into_iter().zip(row).collect::<Map<_, _>>());
    json!({
        "format": "faultnet-results/1",
        "net": results.net,
        "sha256": sha256,
        "constants": campaign.setup.constants.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>(),
        "fault": campaign.setup.faults,
        "injections": campaign.setup.injections,
        "horizon": campaign.setup.horizon.as_ref().map(exact),
        "only": campaign.setup.only,
        "placement": campaign.placement,
        "seed": campaign.seed,
        "repeats": campaign.repeats,
        "inconclusive": results.unfinished.iter().map(|(faulty, stop)| json!({"faulty": faulty, "reason": stop.to_string()})).collect_vec(),
        "sets": sets.collect_vec(),
        "rows": rows.collect_vec(),
    })
}
