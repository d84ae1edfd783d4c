//! Pages that need nothing but themselves: no script, no font and no network.

mod campaign;
mod coverage;
mod matrix;
mod programs;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use campaign::{Page, campaign};
pub use programs::programs;

pub(super) fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// Sentences in a box, the first of them the verdict.
fn conclusion(sentences: &[String], is_bad: bool) -> Markup {
    html! { section.conclusion.bad[is_bad] { @for sentence in sentences { p { (sentence) } } } }
}
