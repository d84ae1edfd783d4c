//! Difference-bound matrices over points in time.

use super::Delay;

/// Twice the number of ticks, plus one unless it is strict, so that the tighter of two bounds is the smaller.
pub type Bound = i64;

pub const UNBOUNDED: Bound = 1 << 61;
/// At most zero.
pub const ZERO: Bound = 1;

pub fn bound(ticks: i64, strict: bool) -> Bound {
    2 * ticks + i64::from(!strict)
}

fn add(a: Bound, b: Bound) -> Bound {
    let sum = a + b - ((a | b) & 1);
    if sum > UNBOUNDED / 2 { UNBOUNDED } else { sum }
}

pub type Rivals = smallvec::SmallVec<[u32; 12]>;

/// What one event does to a zone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Passage {
    /// The point at which the event happens.
    pub at: u32,
    /// The event happens at `at` or at any later time.
    pub or_later: bool,
    /// The points that the event cannot come after. Unless `or_later`, `at` is one of them.
    pub rivals: Rivals,
    /// Where each point of the new zone comes from.
    pub columns: Vec<Column>,
    pub orders: Box<[Order]>,
    /// Columns beyond this many serve only the orders.
    pub kept: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Column {
    Old(u32),
    /// The time of the event.
    Now,
    /// The end of a delay, by its number, that starts with the event.
    Starts(u32),
}

/// A constraint between two columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Order {
    pub earlier: u32,
    pub later: u32,
    pub strict: bool,
}

/// Entry `(i, j)` bounds `point i - point j`. Always closed: no bound follows from the others that is tighter.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Zone {
    pub(super) size: usize,
    pub(super) bounds: Vec<Bound>,
}

/// A zone that events leave from, with what they have in common and room to work, so that nothing is allocated.
#[derive(Default)]
pub struct Departure {
    zone: Zone,
    /// The rivals that `since` is for.
    rivals: Option<Rivals>,
    /// For each old point `j`, the bound on `now - j`.
    since: Vec<Bound>,
    /// For each column: the bound on `now - column`, the old point that it keeps, and a floor that hides that point's
    /// bounds if it keeps none.
    row: Vec<(Bound, usize, Bound)>,
}

impl From<Zone> for Departure {
    fn from(zone: Zone) -> Self {
        Self { zone, ..Self::default() }
    }
}

impl Departure {
    pub fn unpack(&mut self, bytes: &[u8]) {
        self.zone.unpack(bytes);
        self.rivals = None;
    }

    /// Whether the event can come before all its rivals.
    pub fn allows(&mut self, passage: &Passage) -> bool {
        let Self { zone, rivals, since, .. } = self;
        if rivals.as_ref().is_none_or(|rivals| !rivals.iter().eq(&passage.rivals)) {
            *rivals = Some(passage.rivals.clone());
            since.clear();
            since.resize(zone.size, UNBOUNDED);
            for &rival in &passage.rivals {
                since.iter_mut().zip(zone.row(rival as usize)).for_each(|(least, &bound)| *least = bound.min(*least));
            }
        }
        since.get(passage.at as usize).is_none_or(|&bound| bound >= ZERO)
    }

    /// Writes the zone after the event to `next`, or returns false if the event cannot happen.
    ///
    /// Every new constraint leaves the one point `now`, so a shortest path uses at most one, and the result is closed
    /// without an all-pairs pass.
    pub fn pass(&mut self, passage: &Passage, delays: &[Delay], next: &mut Zone) -> bool {
        if !self.allows(passage) {
            return false;
        }
        let (Self { zone, since, row, .. }, at) = (self, passage.at as usize);
        row.clear();
        row.extend(passage.columns.iter().map(|column| match *column {
            Column::Old(old) => (since[old as usize], old as usize, Bound::MIN),
            Column::Now => (ZERO, 0, UNBOUNDED),
            Column::Starts(delay) => (delays[delay as usize].shortest, 0, UNBOUNDED),
        }));
        next.size = row.len();
        next.bounds.resize(row.len() * row.len(), ZERO);
        for (i, (column, bounds)) in
            passage.columns.iter().zip(next.bounds.chunks_exact_mut(row.len().max(1))).enumerate()
        {
            let entries = bounds.iter_mut().zip(&*row);
            match *column {
                Column::Old(old) => {
                    let (old_row, until) = (zone.row(old as usize), zone.get(old as usize, at));
                    entries.for_each(|(entry, &(since, old, floor))| {
                        *entry = add(until, since).min(old_row[old].max(floor))
                    });
                }
                Column::Now => entries.for_each(|(entry, (since, ..))| *entry = *since),
                Column::Starts(delay) => {
                    let longest = delays[delay as usize].longest;
                    entries.for_each(|(entry, (since, ..))| *entry = add(longest, *since));
                }
            }
            bounds[i] = ZERO;
        }
        if passage.orders.is_empty() {
            return true;
        }
        let holds =
            |order: &Order| next.constrain(order.earlier as usize, order.later as usize, bound(0, order.strict));
        let possible = passage.orders.iter().all(holds);
        next.truncate(passage.kept as usize);
        possible
    }
}

impl Zone {
    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> Bound) -> Self {
        Self { size, bounds: (0..size * size).map(|at| entry(at / size, at % size)).collect() }
    }

    /// The zone of one point.
    pub fn origin() -> Self {
        Self::from_fn(1, |_, _| ZERO)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn get(&self, i: usize, j: usize) -> Bound {
        self.bounds[i * self.size + j]
    }

    fn row(&self, i: usize) -> &[Bound] {
        &self.bounds[i * self.size..][..self.size]
    }

    /// Adds `point i - point j <= limit`, or returns false if that leaves nothing.
    pub fn constrain(&mut self, i: usize, j: usize, limit: Bound) -> bool {
        if add(self.get(j, i), limit) < ZERO {
            return false;
        }
        if limit < self.get(i, j) {
            for from in 0..self.size {
                let through = add(self.get(from, i), limit);
                for to in 0..self.size {
                    let shorter = add(through, self.get(j, to));
                    let entry = &mut self.bounds[from * self.size + to];
                    *entry = shorter.min(*entry);
                }
            }
        }
        true
    }

    fn truncate(&mut self, size: usize) {
        if size < self.size {
            for i in 1..size {
                self.bounds.copy_within(i * self.size..i * self.size + size, i * size);
            }
            self.size = size;
            self.bounds.truncate(size * size);
        }
    }

    /// The zone over these points alone.
    pub fn project(&self, points: &[usize]) -> Self {
        Self::from_fn(points.len(), |i, j| self.get(points[i], points[j]))
    }

    /// Whether point `last` can lie at least the delay after point `first`.
    pub fn fits_between(&self, first: usize, delay: Option<&Delay>, last: usize) -> bool {
        add(self.get(last, first), delay.map_or(ZERO, |delay| delay.shortest)) >= ZERO
    }

    /// Whether the bound from `i` to `j` says no more than those by way of `via`.
    pub fn is_implied_via(&self, i: usize, via: usize, j: usize) -> bool {
        self.get(i, j) >= add(self.get(i, via), self.get(via, j))
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(wide, narrow)| wide >= narrow)
    }

    /// The union of the two, if that is a zone.
    pub fn union(&self, other: &Self) -> Option<Self> {
        let hull = Self::from_fn(self.size, |i, j| self.get(i, j).max(other.get(i, j)));
        let mut widened = (0..self.size * self.size).filter(|&at| self.bounds[at] < hull.bounds[at]);
        let is_exact = widened.all(|at| {
            let mut outside = hull.clone();
            !outside.constrain(at % self.size, at / self.size, 1 - self.bounds[at]) || other.includes(&outside)
        });
        is_exact.then_some(hull)
    }

    /// Entries from which the rest follow by way of points that are `usable`, preferring those on point 0.
    pub fn essential_via(&self, usable: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
        let pairs = (0..self.size).flat_map(|i| (0..self.size).map(move |j| (i, j)));
        let mut kept: Vec<(usize, usize)> = pairs.filter(|&(i, j)| i != j && self.get(i, j) != UNBOUNDED).collect();
        kept.sort_by_key(|&(i, j)| i != 0 && j != 0);
        for at in (0..kept.len()).rev() {
            let (i, j) = kept[at];
            let implies = |via: usize| {
                usable(via)
                    && kept.contains(&(i, via))
                    && kept.contains(&(via, j))
                    && add(self.get(i, via), self.get(via, j)) <= self.get(i, j)
            };
            if (0..self.size).any(implies) {
                kept.remove(at);
            }
        }
        kept
    }
}
