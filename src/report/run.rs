//! A concrete run, step by step.

use itertools::Itertools;
use serde_json::{Value, json};

use super::Report;
use super::text::{listed, table};
use crate::base::{FaultKind, Happening, Mishap, Run, RunEvent, number};
use crate::formats::exact;

pub fn report(run: &Run) -> Report {
    Report { text: text(run), json: json(run) }
}

fn told(event: &RunEvent) -> String {
    let mishaps = event.mishaps.iter().map(|Mishap { kind, receiver, message }| match (kind, &event.happening) {
        (FaultKind::Crash, _) => format!("CRASHES before it sends {receiver}.{message}"),
        (_, Happening::Fires) => format!("{receiver}.{message} {}", kind.participle().to_uppercase()),
        _ => kind.participle().to_uppercase(),
    });
    if event.mishaps.is_empty() {
        happening(event)
    } else {
        format!("{}  ← {}", happening(event), mishaps.format(", "))
    }
}

fn happening(event: &RunEvent) -> String {
    let subject = &event.subject;
    match &event.happening {
        Happening::Fires if event.effects.is_empty() => subject.clone(),
        Happening::Fires => format!("{subject} → {}", event.effects.join(", ")),
        Happening::Expires => format!("{subject} runs out"),
        Happening::Receives { sender } if sender.is_empty() => format!("gets {subject}"),
        Happening::Receives { sender } => format!("gets {subject} from {sender}"),
        Happening::Injected { sender: Some(sender) } => format!("gets {subject} from {sender}  ← INJECTED"),
        Happening::Injected { sender: None } => format!("gets {subject}  ← INPUT"),
        Happening::Struck(FaultKind::Crash) => "CRASHES".into(),
        Happening::Struck(FaultKind::Restart) => "LOSES POWER".into(),
        Happening::Struck(_) => format!("{subject}  ← UPSET"),
    }
}

pub fn text(run: &Run) -> String {
    let mut text = String::new();
    if !run.given.is_empty() {
        text += &format!("  given {}\n", run.given.iter().map(|(name, value)| format!("{name} = {value}")).join(", "));
    }
    if !run.withheld.is_empty() {
        text += &format!("  not sent: {}\n", listed(&run.withheld));
    }
    let has_nodes = run.events.iter().any(|event| !event.node.is_empty());
    let mut rows = vec![["time", if has_nodes { "node" } else { "" }, "event"].map(String::from).to_vec()];
    for (at, event) in run.events.iter().enumerate() {
        rows.extend(
            (run.repeats_from == Some(at))
                .then(|| vec![String::new(), String::new(), "── from here on, again and again ──".into()]),
        );
        rows.push(vec![number::show(&event.time), event.node.clone(), told(event)]);
    }
    let ending = match (&run.error, run.repeats_from) {
        (Some(error), _) => format!("ERROR: {error}"),
        _ if !run.met.is_empty() => format!("DANGER: {}", listed(&run.met)),
        (None, Some(_)) => "no danger".into(),
        (None, None) => "the run ends, with no danger".into(),
    };
    rows.push(vec![number::show(&run.end), String::new(), ending]);
    rows.extend(run.state.iter().map(|fact| vec![String::new(), String::new(), format!("  {fact}")]));
    text + &table(&rows, |column| column == 0)
}

pub fn json(run: &Run) -> Value {
    let events = run.events.iter().map(|event| {
        let (kind, sender) = match &event.happening {
            Happening::Fires => ("fires", None),
            Happening::Expires => ("expires", None),
            Happening::Receives { sender } => ("receives", Some(sender)),
            Happening::Injected { sender } => ("injected", sender.as_ref()),
            Happening::Struck(_) => ("struck", None),
        };
        let own = if let Happening::Struck(kind) = event.happening { Some(json!({"kind": kind})) } else { None };
        let mishaps = event
            .mishaps
            .iter()
            .map(|mishap| json!({"kind": mishap.kind, "receiver": mishap.receiver, "message": mishap.message}));
        json!({
            "time": exact(&event.time), "node": event.node, "kind": kind, "subject": event.subject, "sender": sender,
            "effects": event.effects, "faults": own.into_iter().chain(mishaps).collect_vec(), "cause": event.cause,
        })
    });
    json!({
        "given": run.given.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<serde_json::Map<_, _>>(),
        "events": events.collect_vec(),
        "not_sent": run.withheld,
        "end": exact(&run.end),
        "repeats_from": run.repeats_from,
        "dangers": run.met,
        "state": run.state,
        "error": run.error,
    })
}
