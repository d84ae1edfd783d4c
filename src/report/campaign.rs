//! A campaign's results, for reading.

use itertools::Itertools;

use super::text::{counted, fault_list, grouped, listed, table, under_faults, with_faulty};
use crate::base::{Number, number};
use crate::inject::{Amount, CampaignResults, Cell, Estimate, FaultySet, VariantResult};
use crate::verify::Verdict;

pub fn text(results: &CampaignResults) -> String {
    let mut paragraphs = vec![heading(results), conclusion(results)];
    if !results.variants.is_empty() && !results.sets.is_empty() {
        paragraphs.push(revealed(results));
    }
    if results.harmful().next().is_some() {
        paragraphs.extend([ratios(results), first_successes(results)]);
    }
    paragraphs.push(notes(results));
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).join("\n")
}

fn heading(results: &CampaignResults) -> String {
    let sets = results.sets.len() + results.unfinished.len();
    let sizes = [
        (sets, "faulty set"),
        (results.variants.len(), "design error"),
        (results.campaign.strategies.len(), "strategy"),
        (results.campaign.repeats, "seed"),
    ];
    format!("{}: {}\n", results.net, sizes.map(|(count, noun)| counted(count, noun)).join(", "))
}

fn conclusion(results: &CampaignResults) -> String {
    let dangerous = results.sets.iter().filter(|set| set.correct.verdict() == Verdict::Dangerous).map(|set| {
        format!(
            "THE CORRECT DESIGN IS DANGEROUS {}: {}.",
            under_faults(&set.net),
            listed(set.correct.reached().map(|(name, _)| name))
        )
    });
    let mut lines = dangerous.collect_vec();
    lines.extend(
        results.unfinished.iter().map(|(faulty, stop)| format!("Inconclusive {}: {stop}.", with_faulty(faulty))),
    );
    let names = |test: fn(&[&VariantResult]) -> bool| {
        let variants = results.variants.iter().enumerate();
        listed(
            variants
                .filter(|(id, _)| test(&results.sets.iter().map(|set| &set.variants[*id]).collect_vec()))
                .map(|(_, (name, _))| name),
        )
    };
    let harmless = names(|each| each.iter().all(|variant| variant.is_harmless()));
    let missed = names(|each| {
        each.iter().any(|variant| !variant.is_harmless()) && !each.iter().any(|variant| variant.is_revealed())
    });
    lines.extend(lines.is_empty().then(|| "The correct design is safe under every faulty set.".to_owned()));
    if results.unfinished.is_empty() && !results.variants.is_empty() {
        lines.extend((harmless.is_empty() && missed.is_empty()).then(|| "Every design error is revealed.".to_owned()));
        lines.extend((!missed.is_empty()).then(|| format!("Dangerous, but revealed by no test: {missed}.")));
        lines.extend((!harmless.is_empty()).then(|| format!("Harmless under every faulty set: {harmless}.")));
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn size(amount: &Amount) -> String {
    match amount {
        Amount::Count(count) => grouped(count),
        Amount::Gamma(gamma) => format!("{}%", number::show(&(gamma * Number::from(100)))),
    }
}

fn revealed(results: &CampaignResults) -> String {
    let strategies = 0..results.campaign.strategies.len();
    let best = |set: &FaultySet, variant: &VariantResult| {
        let cells = strategies.clone().filter_map(|strategy| variant.cell(strategy, *set.counts.iter().max()?));
        match cells.map(|cell| cell.success.mean).reduce(f64::max) {
            None => "·".into(),
            Some(_) if !variant.is_revealed() => "missed".into(),
            Some(ratio) => format!("{ratio:.3}"),
        }
    };
    let header =
        ["faulty", "n"].map(String::from).into_iter().chain(results.variants.iter().map(|(name, _)| name.clone()));
    let rows = results.sets.iter().map(|set| {
        [fault_list(&set.net), set.classes.n().map_or("too many".into(), grouped)]
            .into_iter()
            .chain(set.variants.iter().map(|variant| best(set, variant)))
            .collect()
    });
    let legend = results
        .variants
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| vec![format!("{name}:"), text.clone()]);
    let rows = std::iter::once(header.collect()).chain(rows).collect_vec();
    format!(
        "Which faulty set reveals which error (best K at the largest size; · is harmless)\n{}\n{}",
        table(&rows, |column| column > 0),
        table(&legend.collect_vec(), |_| false)
    )
    .trim_end()
    .to_owned()
        + "\n"
}

fn ratios(results: &CampaignResults) -> String {
    let shown = |estimate: Estimate| {
        format!("{:.3}{}", estimate.mean, estimate.margin().map_or(String::new(), |margin| format!(" ±{margin:.3}")))
    };
    let strategies = &results.campaign.strategies;
    let by_size = |pick: fn(Cell) -> Estimate| {
        let first = if matches!(results.amounts[0], Amount::Count(_)) { "k" } else { "γ" };
        let header =
            std::iter::once(first).chain(strategies.iter().map(|strategy| strategy.name())).map(String::from).collect();
        let rows = results.amounts.iter().enumerate().map(|(at, amount)| {
            let cells = (0..strategies.len())
                .filter_map(|strategy| results.overall(strategy, at))
                .map(|cell| shown(pick(cell)));
            std::iter::once(size(amount)).chain(cells).collect()
        });
        table(&std::iter::once(header).chain(rows).collect_vec(), |_| true)
    };
    let pairs = counted(results.harmful().count(), "harmful pair");
    format!(
        "K, the share of tests that can succeed (mean of {pairs}, 95% interval)\n{}\nK_sure, the share that always do\n{}",
        by_size(|cell| cell.success),
        by_size(|cell| cell.sure)
    )
}

fn first_successes(results: &CampaignResults) -> String {
    let rows = results.campaign.strategies.iter().enumerate().map(|(id, strategy)| {
        let tries = results.harmful().flat_map(|(_, variant)| variant.first_successes(id)).collect_vec();
        let mean = super::results::mean_tests(&tries).map_or("-".into(), |mean| format!("{mean:.1}"));
        vec![
            strategy.name().into(),
            mean,
            format!("({} of {} suites succeed)", tries.iter().flatten().count(), tries.len()),
        ]
    });
    format!("Mean tests until the first success\n{}", table(&rows.collect_vec(), |column| column == 1))
}

fn notes(results: &CampaignResults) -> String {
    let sampled = results.sets.iter().flat_map(|set| {
        let suites = set.suites.iter().zip(&results.campaign.strategies);
        suites.filter_map(|(suite, strategy)| {
            Some(format!(
                "{} worked from a sample of {} {}.\n",
                strategy.name(),
                counted(suite.sample?, "class"),
                under_faults(&set.net)
            ))
        })
    });
    let partial = results.sets.iter().filter(|set| !set.classes.is_all).map(|set| {
        format!(
            "The classes {} were too many to count, so strategies picked from a random part of them.\n",
            under_faults(&set.net)
        )
    });
    let left_out = (!results.uncuttable.is_empty()).then(|| {
        format!("Never made faulty, because a danger names it or it shares state: {}.\n", listed(&results.uncuttable))
    });
    partial.chain(sampled).chain(left_out).collect()
}
