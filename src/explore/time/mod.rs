//! Dense time: zones for the search, and timelines for a single path.

mod packing;
mod timeline;
mod zone;

pub(crate) use packing::includes;
pub(crate) use timeline::Timeline;
pub(crate) use zone::{Bound, Column, Departure, Order, Passage, UNBOUNDED, ZERO, Zone};

use dashu_base::Gcd;
use dashu_int::UBig;

use crate::base::{Error, Number, Result, number};
use crate::net::Interval;

/// Sums of a million such bounds still fit.
const MOST_TICKS: i64 = 1 << 40;

/// An interval in whole ticks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Delay {
    /// Bounds `start - end`.
    pub shortest: Bound,
    /// Bounds `end - start`.
    pub longest: Bound,
}

impl Delay {
    pub fn between(low: i64, high: Option<i64>) -> Self {
        Self { shortest: zone::bound(-low, false), longest: high.map_or(UNBOUNDED, |high| zone::bound(high, false)) }
    }

    /// With so many ticks more at its upper end.
    pub fn longer(self, ticks: i64) -> Self {
        Self { longest: if self.longest == UNBOUNDED { UNBOUNDED } else { self.longest + 2 * ticks }, ..self }
    }
}

/// The delays of one search, on the coarsest grid that holds them all.
#[derive(Debug, Clone)]
pub(crate) struct Grid {
    pub tick: Number,
    pub delays: Vec<Delay>,
}

impl Grid {
    pub fn new<'a>(intervals: impl Iterator<Item = &'a Interval> + Clone) -> Result<Self> {
        let tick = Self::tick(intervals.clone());
        let bound = |duration: Number, open: bool| -> Result<Bound> {
            let ticks =
                number::small(&(&duration / &tick)).filter(|ticks| ticks.abs() <= MOST_TICKS).ok_or_else(|| {
                    let (long, fine) = (number::show(&number::abs(&duration)), number::show(&tick));
                    Error::input(format!(
                        "the time {long} is more than 2^40 times the resolution {fine} that other times need"
                    ))
                    .help("round the times, or write `inf` for a bound that does not matter")
                })?;
            Ok(zone::bound(ticks, open))
        };
        let delays = intervals.map(|interval| {
            let longest = interval.high.clone().map_or(Ok(UNBOUNDED), |high| bound(high, interval.high_open))?;
            Ok(Delay { shortest: bound(-&interval.low, interval.low_open)?, longest })
        });
        Ok(Self { delays: delays.collect::<Result<_>>()?, tick })
    }

    /// The longest duration that divides every bound.
    pub fn tick<'a>(intervals: impl Iterator<Item = &'a Interval> + Clone) -> Number {
        let bounds = intervals.flat_map(|interval| [Some(&interval.low), interval.high.as_ref()]).flatten();
        let scale = number::common_denominator(bounds.clone());
        let whole =
            bounds.filter(|bound| !bound.is_zero()).filter_map(|bound| UBig::try_from((bound * &scale).trunc()).ok());
        Number::from(whole.reduce(|a, b| a.gcd(&b)).unwrap_or(UBig::ONE)) / scale
    }

    /// The values that one point less another can have, such as `(3, inf)`.
    pub fn window(&self, zone: &Zone, later: usize, earlier: usize) -> String {
        let (high, high_open) =
            self.read(zone.get(later, earlier)).map_or((None, true), |(high, open)| (Some(high), open));
        let (low, low_open) = self.read(zone.get(earlier, later)).unzip();
        let window = Interval {
            low: -low.unwrap_or_default(),
            low_open: low_open.unwrap_or(true),
            high,
            high_open,
            eventually: false,
        }
        .to_string();
        if low_open.is_some() { window } else { window.replacen("(0", "(-inf", 1) }
    }

    /// A bound as a time and whether it is strict, or `None` if it is none.
    pub fn read(&self, bound: Bound) -> Option<(Number, bool)> {
        (bound != UNBOUNDED).then(|| (Number::from(bound >> 1) * &self.tick, bound & 1 == 0))
    }
}
