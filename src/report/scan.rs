//! The verdicts over the values of a constant.

use itertools::Itertools;
use serde_json::json;

use super::Report;
use super::text::{listed, table};
use crate::base::number::show;
use crate::formats::exact;
use crate::verify::{Scan, Stretch, Verdict};

pub fn report(scan: &Scan, stretches: &[Stretch]) -> Report {
    let values = |stretch: &Stretch| {
        if stretch.first == stretch.last {
            show(&stretch.first)
        } else {
            format!("{} to {}", show(&stretch.first), show(&stretch.last))
        }
    };
    let alike = stretches.chunk_by(|a, b| (a.verdict, &a.dangers) == (b.verdict, &b.dangers));
    let rows = alike.map(|alike| {
        let outcome = match alike[0].verdict {
            Verdict::Safe => "safe".into(),
            Verdict::Inconclusive => "inconclusive".into(),
            Verdict::Dangerous => format!("DANGEROUS: {}", listed(&alike[0].dangers)),
        };
        vec![outcome, alike.iter().map(values).join(", ")]
    });
    let rows = std::iter::once(vec!["verdict".into(), scan.constant.clone()]).chain(rows).collect_vec();
    let text =
        format!("{}\nOnly these values were checked, in steps of {}.\n", table(&rows, |_| false), show(&scan.step));
    let listed = stretches.iter().map(|stretch| {
        json!({"first": exact(&stretch.first), "last": exact(&stretch.last), "verdict": stretch.verdict, "dangers": stretch.dangers})
    });
    let (verdict, dangers) =
        (stretches.iter().map(|stretch| stretch.verdict).max(), stretches.iter().flat_map(|stretch| &stretch.dangers));
    let dangers = dangers.sorted().dedup().collect_vec();
    Report {
        text,
        json: json!({"verdict": verdict, "dangers": dangers, "constant": scan.constant, "step": exact(&scan.step), "stretches": listed.collect_vec()}),
    }
}
