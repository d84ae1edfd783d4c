//! The .apn language: from source text to a flat net.

mod amend;
mod elaborate;
mod mutate;
mod outline;
mod overlay;
mod parse;
mod source;
mod syntax;

pub(crate) use amend::Amendments;
pub(crate) use elaborate::{BUILT_IN, same_name};
pub use mutate::{Change, Mutant};
pub(crate) use outline::Declaration;
pub(crate) use parse::KEYWORDS;
pub use parse::quoted_name;
use source::{Checked, Source};
use syntax::{Item, ItemKind, Name};

use crate::base::{Error, Number, Result, suggestion};
use crate::expr::{Expr, Type};
use crate::net::{Allowance, Field, Net};

/// A parsed net, from which a flat one is built for each choice of constants, variant and faults.
#[derive(Debug, Clone)]
pub struct Model {
    source: Source,
    file: syntax::File,
}

/// Which net to build from a model. The default is the correct net without faults.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Setup {
    /// Nodes to cut out, such as `Lieutenant[0]`.
    pub faulty: Vec<String>,
    /// The milder faults that may strike.
    pub faults: Vec<Allowance>,
    /// The name of a declared variant, or of a mutant.
    pub variant: Option<String>,
    /// Constants to override, each with an expression.
    pub constants: Vec<(String, String)>,
    /// Undefined functions to define, each with its body.
    pub functions: Vec<(String, String)>,
    /// Conditions to add as dangers. Each is named by its text.
    pub dangers: Vec<String>,
    /// The dangers to keep; all if empty.
    pub only: Vec<String>,
    /// How often an injected message may arrive.
    pub injections: Option<usize>,
    pub horizon: Option<Number>,
}

impl Setup {
    pub fn faulty<S: Into<String>>(nodes: impl IntoIterator<Item = S>) -> Self {
        Self { faulty: nodes.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The correct net without any fault, which is the one that goals speak of.
    pub fn fault_free(&self) -> Self {
        Self { faulty: Vec::new(), faults: Vec::new(), variant: None, ..self.clone() }
    }

    pub fn with_variant(&self, variant: Option<&str>) -> Self {
        Self { variant: variant.map(Into::into), ..self.clone() }
    }
}

/// An expression by itself, and its type. It sees the `parameters` by their names, and nothing of any net.
pub(crate) fn formula(name: &str, text: &str, parameters: &[Field]) -> Result<(Expr, Type)> {
    let typed = parse::expression(text, 0).and_then(|written| elaborate::formula(&written, parameters));
    typed.map_err(|problem| problem.locate(&[&Source { name: name.into(), text: text.into() }]))
}

pub(crate) fn require_expression(text: &str) -> Result<()> {
    parse::expression(text, 0)
        .map(drop)
        .map_err(|problem| problem.locate(&[&Source { name: String::new(), text: text.into() }]))
}

impl Model {
    /// `name` is what errors call the text, usually its path.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let source = Source { name: name.into(), text: text.into() };
        let file = parse::file(text).and_then(|file| overlay::reject_repeats(&file.items).map(|()| file));
        Ok(Self { file: file.map_err(|problem| problem.locate(&[&source]))?, source })
    }

    pub fn name(&self) -> &str {
        &self.file.name.text
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The name and description of each variant.
    pub fn variants(&self) -> Vec<(&str, &str)> {
        let described = self.file.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Variant { description, .. } => Some((item.name.text.as_str(), description.as_str())),
            _ => None,
        });
        described.collect()
    }

    pub fn build(&self, setup: &Setup) -> Result<Net> {
        self.build_uncut(setup)?.with_faults()
    }

    /// The net as it is written, with its faulty nodes only marked. It is for drawing, not for analysis.
    pub fn build_uncut(&self, setup: &Setup) -> Result<Net> {
        let correct = self.build_with(setup, &[], None)?;
        let Some(variant) = &setup.variant else { return Ok(correct) };
        if let Some(changes) = self.changes(variant) {
            return self.build_with(setup, changes, Some(&correct));
        }
        let mutant = self.mutant(variant).ok_or_else(|| {
            let names = self.variants().into_iter().map(|(name, _)| name);
            Error::input(format!("the net has no variant `{variant}`")).help(suggestion(variant, names))
        })?;
        self.build_uncut_mutant(&mutant, setup, &correct)
    }

    fn changes(&self, variant: &str) -> Option<&[Item]> {
        self.file.items.iter().find_map(|item| match &item.kind {
            ItemKind::Variant { items, .. } if item.name.text == variant => Some(&items[..]),
            _ => None,
        })
    }

    fn build_with(&self, setup: &Setup, changes: &[Item], correct: Option<&Net>) -> Result<Net> {
        let overrides = setup.constants.iter().map(|(name, text)| (format!("the value given for {name}"), text));
        let added = setup.dangers.iter().map(|text| ("the added danger".to_owned(), text));
        let bodies = setup.functions.iter().map(|(name, text)| (format!("the body given for {name}"), text));
        let given: Vec<Source> =
            overrides.chain(added).chain(bodies).map(|(name, text)| Source { name, text: text.clone() }).collect();
        let sources: Vec<&Source> = std::iter::once(&self.source).chain(&given).collect();
        self.reject_unknown_overrides(setup)?;
        let flat =
            self.items(setup, changes).and_then(|items| elaborate::net(&self.file.name.text, &items, setup, correct));
        let net = flat.map_err(|problem| problem.locate(&sources))??;
        setup.faults.iter().filter(|_| correct.is_none()).try_for_each(|allowance| allowance.require_match(&net))?;
        Ok(net)
    }

    fn reject_unknown_overrides(&self, setup: &Setup) -> Result<()> {
        let check = |given: &[(String, String)], noun: &str, is_one: fn(&ItemKind) -> bool| {
            let known: Vec<&String> =
                self.file.items.iter().filter(|item| is_one(&item.kind)).map(|item| &item.name.text).collect();
            let unknown = given.iter().find(|(name, _)| !known.contains(&name));
            unknown.map_or(Ok(()), |(name, _)| {
                Err(Error::input(format!("the net has no {noun} `{name}`")).help(suggestion(name, known)))
            })
        };
        check(&setup.constants, "constant", |kind| matches!(kind, ItemKind::Const(_)))?;
        check(&setup.functions, "function", |kind| matches!(kind, ItemKind::Function(_)))
    }

    /// The file's items with the setup's constants, then the variant, then the added dangers laid over them.
    fn items(&self, setup: &Setup, changes: &[Item]) -> Checked<Vec<Item>> {
        let mut items = self.file.items.clone();
        let item = |name: &str, value: &syntax::Expr, kind| Item {
            name: Name { text: name.into(), span: value.span },
            span: value.span,
            family: Vec::new(),
            kind,
        };
        for ((name, text), source) in setup.constants.iter().zip(1..) {
            let value = parse::expression(text, source)?;
            overlay::apply(&mut items, &[item(name, &value, ItemKind::Const(value.clone()))])?;
        }
        for ((name, text), source) in setup.functions.iter().zip(1 + setup.constants.len() + setup.dangers.len()..) {
            if let Some(Item { kind: ItemKind::Function(function), .. }) =
                items.iter_mut().find(|item| item.value_name() == Some(name))
            {
                (function.body, function.ensures) = (Some(parse::expression(text, source)?), None);
            }
        }
        overlay::apply(&mut items, changes)?;
        for (text, source) in setup.dangers.iter().zip(1 + setup.constants.len()..) {
            let condition = parse::expression(text, source)?;
            let property = syntax::Property { finally: false, lasts: None, stages: vec![condition.clone()] };
            items.push(item(text.trim(), &condition, ItemKind::Danger(property)));
        }
        Ok(items)
    }
}
