//! Expressions as a flat net holds them: names resolved, families unrolled, constants folded.

use std::sync::Arc;

use super::{Op, Type, Value};

pub type NodeId = usize;
pub type PlaceId = usize;
pub type VarId = usize;
pub type InputId = usize;
pub type FunctionId = usize;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    Const(Value),
    Input(InputId),
    Var(VarId),
    /// A field, by position, of the place's token.
    Field(PlaceId, usize),
    Marked(PlaceId),
    Tokens(PlaceId),
    Deadlock,
    /// A transition's `let` or `choose`, by position.
    Local(usize),
    /// A parameter of the innermost function. In an `ensures` the result follows them, and in an
    /// `injected when` they are the message's fields.
    Parameter(usize),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Count(Vec<Expr>),
    Sum(Vec<Expr>),
    Binary(Op, Box<[Expr; 2]>),
    /// The condition, then the two branches.
    If(Box<[Expr; 3]>),
    /// An undefined function.
    Apply(FunctionId, Vec<Expr>),
    /// A defined function's arguments and body.
    Call(Vec<Expr>, Box<Expr>),
    /// A value that has to lie in a range, with the error that it is if it does not.
    Within(Box<Expr>, Type, Arc<str>),
    /// An error in the net, with a stand-in value of the right type.
    Fail(Arc<str>, Value),
}

impl Expr {
    pub const TRUE: Self = Self::Const(Value::Bool(true));
    pub const FALSE: Self = Self::Const(Value::Bool(false));

    pub fn constant(&self) -> Option<&Value> {
        if let Self::Const(value) = self { Some(value) } else { None }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Const(value) => Self::Const(Value::Bool(!value.is_true())),
            Self::Not(inner) => *inner,
            other => Self::Not(other.into()),
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(parts, false)
    }

    fn junction(parts: impl IntoIterator<Item = Self>, neutral: bool) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Const(value) if value.is_true() == neutral => {}
                Self::Const(_) => return part,
                Self::All(inner) if neutral => kept.extend(inner),
                Self::Any(inner) if !neutral => kept.extend(inner),
                other => kept.push(other),
            }
        }
        match kept.len() {
            0 => Self::Const(Value::Bool(neutral)),
            1 => kept.remove(0),
            _ if neutral => Self::All(kept),
            _ => Self::Any(kept),
        }
    }

    /// A division by a constant zero is left in, as it is an error only if a run reaches it.
    pub fn binary(op: Op, left: Self, right: Self) -> Self {
        let folded = left.constant().zip(right.constant()).and_then(|(a, b)| op.apply(a, b));
        folded.map_or_else(|| Self::Binary(op, [left, right].into()), Self::Const)
    }

    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let (many, one): (&[Self], Option<&Self>) = match self {
            Self::Not(inner) | Self::Within(inner, ..) => (&[], Some(inner)),
            Self::All(parts) | Self::Any(parts) | Self::Count(parts) | Self::Sum(parts) => (parts, None),
            Self::Apply(_, arguments) => (arguments, None),
            Self::Binary(_, parts) => (&parts[..], None),
            Self::If(parts) => (&parts[..], None),
            Self::Call(arguments, body) => (arguments, Some(body)),
            _ => (&[], None),
        };
        many.iter().chain(one)
    }

    /// This expression and everything inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            let from = pending.len();
            pending.extend(next.operands());
            pending[from..].reverse();
            Some(next)
        })
    }

    /// Lets `change` replace each part, from the leaves up.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Self)) {
        let (many, one): (&mut [Self], Option<&mut Self>) = match self {
            Self::Not(inner) | Self::Within(inner, ..) => (&mut [], Some(inner)),
            Self::All(parts) | Self::Any(parts) | Self::Count(parts) | Self::Sum(parts) => (parts, None),
            Self::Apply(_, arguments) => (arguments, None),
            Self::Binary(_, parts) => (&mut parts[..], None),
            Self::If(parts) => (&mut parts[..], None),
            Self::Call(arguments, body) => (arguments, Some(body)),
            _ => (&mut [], None),
        };
        many.iter_mut().chain(one).for_each(|part| part.rewrite(change));
        change(self);
    }

    pub fn move_places(&mut self, to: &impl Fn(PlaceId) -> PlaceId) {
        self.rewrite(&mut |part| {
            if let Self::Field(place, _) | Self::Marked(place) | Self::Tokens(place) = part {
                *place = to(*place);
            }
        });
    }

    /// The place that this very expression looks at.
    pub fn place(&self) -> Option<PlaceId> {
        match *self {
            Self::Field(place, _) | Self::Marked(place) | Self::Tokens(place) => Some(place),
            _ => None,
        }
    }

    /// Whether the value can change in the course of a run.
    pub fn reads_state(&self) -> bool {
        self.walk().any(|part| part.place().is_some() || matches!(part, Self::Var(_) | Self::Deadlock))
    }
}
