//! What is known about the library's protocols, from their papers or from a separate exhaustive check.

use faultnet::{Limits, Setup, inject};
use itertools::Itertools;
use serde_json::json;

use crate::cli::{folder, run, run_json};
use crate::support::{dangers, library, path};

/// `constants` is written `A=1 B=2`.
fn reached(net: &str, faulty: &[&str], variant: Option<&str>, constants: &str) -> Vec<String> {
    let constants = constants
        .split(' ')
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    dangers(&library(net).build(&Setup { constants, ..Setup::faulty(faulty.to_vec()).with_variant(variant) }).unwrap())
        .unwrap()
}

#[test]
fn signatures_let_three_nodes_tolerate_a_traitor() {
    let under_any =
        |variant| ["General", "Lieutenant[0]"].map(|node| reached("signed_messages", &[node], variant, "")).concat();
    assert_eq!(under_any(None), [""; 0]);
    assert_eq!(under_any(Some("trusting")), ["disobeyed"]);
    assert_eq!(under_any(Some("silent")), ["disagreement"]);
}

#[test]
fn reliable_broadcast_needs_each_of_its_thresholds() {
    let under_any = |[n, echoes, join, deliver]: [usize; 4]| {
        let constants = format!("N={n} ECHOES={echoes} JOIN={join} DELIVER={deliver}");
        ["Peer[0]", "Peer[1]"]
            .map(|node| reached("reliable_broadcast", &[node], None, &constants))
            .concat()
            .into_iter()
            .unique()
            .collect_vec()
    };
    for sound in [[4, 3, 2, 3], [5, 4, 2, 3]] {
        assert_eq!(under_any(sound), [""; 0]);
    }
    for only_partial in [[4, 2, 2, 3], [4, 3, 2, 2], [4, 3, 5, 3]] {
        assert_eq!(under_any(only_partial), ["partial"]);
    }
    for (thresholds, danger) in [
        ([4, 3, 1, 3], "forged"),
        ([4, 4, 2, 3], "undelivered"),
        ([5, 3, 2, 3], "disagreement"),
        ([3, 2, 2, 2], "disagreement"),
    ] {
        assert!(under_any(thresholds).contains(&danger.into()), "{thresholds:?}");
    }
}

#[test]
fn the_middle_value_stays_in_range_but_voters_differ_by_the_spread() {
    let with = |variant, constants| reached("mid_value_select", &["Sensor[0]"], variant, constants);
    assert_eq!(with(None, ""), [""; 0]);
    assert_eq!(with(None, "TOLERANCE=0.999"), ["apart"]);
    assert!(with(Some("averages"), "").contains(&"out_of_range".into()));
}

#[test]
fn receivers_disagree_exactly_on_a_frame_in_one_window_only() {
    assert_eq!(reached("slightly_off_specification", &["Sender"], None, ""), [""; 0]);
    let net =
        library("slightly_off_specification").build(&Setup::faulty(["Sender"]).with_variant(Some("skewed"))).unwrap();
    let conditions = inject::conditions(&net, &Limits::default()).unwrap();
    let windows = conditions.cases().remove(0).1.into_iter().map(|case| case.arrives[0].window.clone());
    assert_eq!(windows.sorted().collect_vec(), ["[10, 11]", "[14, 15]"]);
}

#[test]
fn a_scan_finds_where_fischer_becomes_safe() {
    let here = folder(&[]);
    let stretches = |scan: &str| {
        run_json(&here, &format!("check @nets/fischer.apn --scan {scan}")).1["stretches"].as_array().unwrap().clone()
    };
    let brief = stretches("WAIT=1..=3:0.25")
        .iter()
        .map(|stretch| json!([stretch["first"], stretch["last"], stretch["verdict"]]))
        .collect_vec();
    assert_eq!(json!(brief), json!([[1, 2, "dangerous"], [2.25, 3, "safe"]]));
    let sampled = stretches("WAIT=0..=1000000");
    assert!(sampled.len() < 64 && sampled.iter().find(|stretch| stretch["verdict"] == "safe").unwrap()["first"] == 3);
}

#[test]
fn the_minimal_faulty_sets_of_oral_messages_are_pairs() {
    let (_, json) = run_json(&folder(&[]), "check @nets/oral_messages.apn --any-faulty 3 --all");
    let pairs = |first: &[&str]| {
        first
            .iter()
            .cartesian_product(0..3)
            .map(|(a, b)| vec![a.to_string(), format!("Lieutenant[{b}]")])
            .filter(|pair| pair[0] < pair[1])
            .collect_vec()
    };
    assert_eq!(
        json["minimal"],
        json!({"disagreement": pairs(&["General"]), "disobeyed": pairs(&["Lieutenant[0]", "Lieutenant[1]"])})
    );
}

#[test]
fn a_saved_counterexample_is_a_regression_test() {
    let here = folder(&[]);
    for (net, faulty, variant) in [("two_node_agreement", "A", "b"), ("reliable_broadcast", "Peer[0]", "hasty")] {
        assert_eq!(
            run(&here, &format!("check @nets/{net}.apn --faulty {faulty} --variant {variant} -o bug.json")).status,
            1
        );
        let succeeds = |options: &str| {
            run_json(&here, &format!("score @nets/{net}.apn bug.json{options}")).1["results"][0]["success"].clone()
        };
        assert_eq!([succeeds(&format!(" --variant {variant}")), succeeds("")], [json!(true), json!(false)]);
    }
}

#[test]
fn every_scenario_runs_and_its_correct_design_is_safe() {
    for entry in std::fs::read_dir(path("scenarios")).unwrap() {
        let output = run(&folder(&[]), &format!("campaign @scenarios/{}", entry.unwrap().file_name().display()));
        assert!(
            output.status == 0 && output.out.contains("The correct design is safe"),
            "{}{}",
            output.out,
            output.err
        );
    }
}
