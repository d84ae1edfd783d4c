//! The figures of `explore`.

use serde_json::json;

use super::Report;
use super::text::{grouped, table};
use crate::verify::Size;

pub fn report(size: &Size) -> Report {
    let Size { state_classes, edges, markings, path_classes, dangerous_path_classes, stopped } = size;
    // A search that was stopped may not have got as far as counting these.
    let [edges, markings] = [edges, markings].map(|count| (stopped.is_none() || *count > 0).then_some(count));
    let figures = [
        ("state classes", Some(grouped(state_classes))),
        ("edges", edges.map(grouped)),
        ("markings", markings.map(grouped)),
        ("path classes", path_classes.as_ref().map(grouped)),
        ("dangerous path classes", dangerous_path_classes.as_ref().map(grouped)),
    ];
    let rows: Vec<_> = figures.into_iter().filter_map(|(name, figure)| Some(vec![name.into(), figure?])).collect();
    let rows = table(&rows, |column| column == 1);
    let text = match (stopped, path_classes) {
        (Some(stop), _) => format!("inconclusive: {stop}; so far:\n{rows}"),
        (None, None) => format!(
            "{rows}\nThe net has endless runs. Counting path classes takes a --horizon, and cycles that take time.\n"
        ),
        (None, Some(_)) => rows,
    };
    let mut json = json!({
        "state_classes": state_classes,
        "edges": edges,
        "markings": markings,
        "path_classes": path_classes.as_ref().map(ToString::to_string),
        "dangerous_path_classes": dangerous_path_classes.as_ref().map(ToString::to_string),
    });
    if let Some(stop) = stopped {
        (json["verdict"], json["reason"]) = (json!("inconclusive"), json!(stop.to_string()));
    }
    Report { text, json }
}
