//! Judges a log, one entry at a time and in bounded memory.
//!
//! All that passes between nodes is in the log, so each program is held against its own part of the net alone. Dangers
//! are judged on what the nodes report, so they are still seen after a program has left the net behind.

mod follower;
mod oracle;
mod scene;
mod story;

use std::collections::BTreeSet;

use itertools::Itertools;

pub(super) use scene::Backdrop;

use self::follower::Follower;
use self::oracle::Oracle;
use self::scene::Scene;
use self::story::Story;
use super::log::{Entry, Event};
use super::part::Signal;
use super::stage::{Stage, Ticks};
use crate::base::{Error, Limits, Result, Run, number};
use crate::explore::time::Delay;
use crate::expr::{PlaceId, Value};
use crate::formats::load_fields;
use crate::net::{FaultKind, PlaceKind};
use crate::simulate::{Refusal, World};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Inconclusive,
    Failed,
}

/// What the programs surely did.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    pub transitions: BTreeSet<String>,
    /// Places, each with an activity.
    pub activities: BTreeSet<(String, u8)>,
}

#[derive(Debug, Clone)]
pub struct Judgement {
    pub outcome: Outcome,
    /// Empty if it passed.
    pub reason: String,
    /// Whether every program did only what the net allows.
    pub conforms: bool,
    pub dangers: Vec<String>,
    /// The last events up to the failure, or the end.
    pub run: Run,
    pub coverage: Coverage,
    pub entries: usize,
}

pub(super) struct Judge<'a> {
    stage: &'a Stage,
    world: &'a World,
    scene: Scene<'a>,
    followers: Vec<Follower<'a>>,
    story: Story,
    /// The number of entries and the run, as they stood when the first thing went wrong.
    frozen: Option<(usize, Run)>,
    first_danger: Option<Ticks>,
    time: Ticks,
    last_source: String,
    entries: usize,
}

pub(super) fn refusal(refusal: Refusal) -> Error {
    let (Refusal::Error(why) | Refusal::Illegal(why) | Refusal::Unmet(why)) = refusal;
    Error::input(why)
}

impl<'a> Judge<'a> {
    pub fn new(stage: &'a Stage, backdrop: &'a Backdrop, world: &'a World) -> Result<Self> {
        let followers =
            stage.real.iter().map(|part| Follower::new(stage, part.nodes[0], Oracle::new(stage, part))).collect();
        let (scene, (story, frozen, first_danger, time, last_source, entries)) =
            (Scene::new(backdrop, world).map_err(refusal)?, Default::default());
        Ok(Self { stage, world, scene, followers, story, frozen, first_danger, time, last_source, entries })
    }

    pub fn has_departed(&self) -> bool {
        self.followers.iter().any(|follower| follower.departure.is_some())
    }

    /// Whether the verdict is a failure, and reading on would not put it better.
    fn is_decided(&self) -> bool {
        // A signal that is overdue gets a while in which to turn up.
        const PATIENCE: usize = 100;
        let is_open = self
            .followers
            .iter()
            .filter_map(|follower| follower.departure.as_ref())
            .any(|departure| departure.is_overdue());
        self.frozen.as_ref().is_some_and(|(entries, _)| !is_open || self.entries > entries + PATIENCE)
    }

    fn follower(&mut self, id: &str) -> Option<&mut Follower<'a>> {
        let node = self.stage.wire.node(id)?;
        self.followers.iter_mut().find(|follower| follower.node == node)
    }

    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        let Entry { time, event, envelope, .. } = entry;
        if *time < self.time {
            return Err(Error::input("time runs backwards").help("sort the log by time"));
        }
        // What one node reports at one instant counts as one change.
        if *time > self.time || envelope.src != self.last_source {
            self.look(Some(*time));
        }
        (self.last_source, self.entries) = (envelope.src.clone(), self.entries + 1);
        let (decoded, dest) = (self.stage.wire.decode(envelope), self.stage.wire.node(&envelope.dest));
        let signal = decoded.clone().ok().flatten();
        if self.frozen.is_none() && (decoded != Ok(None) || entry.is_start() || envelope.body.is_empty()) {
            self.story.add(self.stage, entry, signal.as_ref());
        }
        match (event, dest) {
            (Event::End, _) => {}
            (Event::Crash | Event::PowerOff, node) => {
                node.into_iter().for_each(|node| {
                    self.scene.strike(node, if *event == Event::Crash { FaultKind::Crash } else { FaultKind::Restart })
                });
                if let Some(follower) = self.follower(&envelope.dest) {
                    follower.advance(*time);
                    follower.is_up = false;
                }
            }
            (_, Some(node)) if entry.is_start() => self.start(node, *time)?,
            _ if envelope.src == envelope.dest => {}
            _ => self.message(entry, decoded)?,
        }
        self.freeze();
        Ok(())
    }

    pub fn start(&mut self, node: usize, time: Ticks) -> Result<()> {
        self.scene.restart(node);
        let mut own =
            self.followers.iter_mut().filter(|follower| follower.node == node && follower.departure.is_none());
        own.try_for_each(|follower| {
            follower.oracle.start(self.world, time).map(|()| follower.is_up = true).map_err(refusal)
        })
    }

    fn message(&mut self, entry: &Entry, decoded: Result<Option<Signal>, String>) -> Result<()> {
        let Entry { time, event, envelope, fault, .. } = entry;
        let (stage, is_sent) = (self.stage, *event != Event::Deliver);
        let signal = match (decoded, self.follower(&envelope.src).filter(|follower| is_sent && follower.is_followed()))
        {
            (Ok(Some(signal)), _) => signal,
            (Err(wrong), Some(follower)) => {
                let at = number::show(&stage.shown(*time));
                follower.depart(*time, format!("{wrong}, at {at}"), None);
                return Ok(());
            }
            // A program has to ignore a message that the net has no place for.
            _ => return Ok(()),
        };
        let is_no_news = self.scene.show(&signal);
        self.follower(&envelope.src)
            .filter(|_| is_sent)
            .into_iter()
            .for_each(|follower| follower.observe(*time, &signal, is_no_news));
        match signal {
            Signal::Message(place, _) if *event == Event::Send => {
                fault.filter(|kind| kind.removes()).into_iter().for_each(|_| self.scene.settle(place, true))
            }
            Signal::Message(place, values) => self.arrive(entry, place, &values)?,
            _ => {}
        }
        Ok(())
    }

    fn arrive(&mut self, entry: &Entry, id: PlaceId, values: &[Value]) -> Result<()> {
        let (stage, place) = (self.stage, &self.stage.written.places[id]);
        self.scene.settle(id, false);
        let is_unsure = entry.event == Event::Seen && matches!(place.kind, PlaceKind::Message { .. });
        let may = |kind: FaultKind| {
            is_unsure && stage.net.allowances.iter().any(|allowance| allowance.covers(kind, &place.name))
        };
        if let Some(kind) = [FaultKind::Corrupt, FaultKind::Repeat].into_iter().find(|&kind| may(kind)) {
            return Err(Error::input(format!("under `{kind}` a log has to say what was delivered"))
                .help("record \"send\" and \"deliver\" events"));
        }
        let (low, high) = place.delay.as_ref().filter(|_| is_unsure).map_or((0, Some(0)), |delay| stage.span(delay));
        let transit = if may(FaultKind::Delay) {
            Delay::between(0, None)
        } else {
            Delay::between(low, high).longer(stage.latency)
        };
        if let Some(follower) = self.follower(&entry.envelope.dest) {
            follower.advance(entry.time);
            follower.is_followed().then(|| follower.oracle.offer(id, values, transit, may(FaultKind::Lose)));
        }
        Ok(())
    }

    fn look(&mut self, until: Option<Ticks>) {
        let later = until.filter(|until| *until > self.time).map(|until| self.stage.time(until));
        let (now, deadline) = (self.stage.time(self.time), self.scene.deadline());
        self.scene.look(&now, later.as_ref());
        if self.first_danger.is_none() && !self.scene.met().is_empty() {
            self.first_danger = Some(deadline.map_or(self.time, |deadline| {
                self.stage.ticks(&deadline).clamp(self.time, until.unwrap_or(self.time))
            }));
        }
        self.time = until.unwrap_or(self.time);
        self.freeze();
    }

    fn freeze(&mut self) {
        if self.frozen.is_none() && (self.first_danger.is_some() || self.has_departed()) {
            self.frozen = Some((
                self.entries,
                Run { state: self.scene.state(), met: self.scene.met(), ..self.story.run(self.stage) },
            ));
        }
    }

    /// Lets time pass, and says until when something may still have to happen if no more messages come.
    pub fn busy_until(&mut self, now: Ticks) -> Option<Ticks> {
        self.look(Some(now.max(self.time)));
        self.followers.iter_mut().for_each(|follower| follower.advance(self.time));
        let followed = self.followers.iter().filter(|follower| follower.is_followed());
        followed
            .filter_map(|follower| follower.oracle.busy_until())
            .chain(self.scene.deadline().map(|deadline| self.stage.ticks(&deadline)))
            .max()
    }

    /// Only a run that `has_ended` can meet a `finally`.
    pub fn finish(mut self, has_ended: bool) -> Judgement {
        self.busy_until(self.time);
        if has_ended {
            self.scene.finish();
        }
        self.look(None);
        let (stage, dangers) = (self.stage, self.scene.met());
        let departures = self.followers.iter().filter_map(|follower| follower.departure.as_ref());
        let first = departures.min_by_key(|departure| (departure.is_doubtful, departure.time));
        let met = self
            .first_danger
            .map(|time| format!("the danger {} is met at {}", dangers.join(" and "), number::show(&stage.shown(time))));
        let outcome = match first {
            Some(first) if first.is_doubtful && met.is_none() => Outcome::Inconclusive,
            None if met.is_none() => Outcome::Passed,
            _ => Outcome::Failed,
        };
        let mut run = self.frozen.take().map_or_else(|| self.story.run(stage), |(_, run)| run);
        let failed_at = first.map(|first| first.time).into_iter().chain(self.first_danger).min();
        run.end = stage
            .shown(failed_at.unwrap_or(self.time))
            .max(run.events.last().map(|event| event.time.clone()).unwrap_or_default());
        run.remark = first.map(|first| first.reason.clone());
        run.given = stage
            .written
            .inputs
            .iter()
            .zip(&self.world.inputs)
            .map(|(input, value)| (input.name.clone(), input.ty.show(value)))
            .collect();
        let reason = run.remark.iter().chain(&met).join("; ");
        Judgement {
            outcome,
            reason,
            conforms: first.is_none(),
            dangers,
            run,
            coverage: self.coverage(),
            entries: self.entries,
        }
    }

    fn coverage(&self) -> Coverage {
        let (net, mut coverage) = (&self.stage.written, Coverage::default());
        for (follower, part) in
            self.followers.iter().zip(&self.stage.real).filter(|(follower, _)| !follower.oracle.states.is_empty())
        {
            let states = &follower.oracle.states;
            let fired =
                part.transitions.iter().enumerate().filter(|(own, _)| states.iter().all(|state| state.fired[*own]));
            coverage.transitions.extend(fired.map(|(_, &id)| net.transitions[id].name.clone()));
            let places =
                net.places.iter().enumerate().filter(|(_, place)| place.node == follower.node && !place.is_added);
            coverage.activities.extend(places.filter_map(|(id, place)| {
                Some((place.name.clone(), states.iter().map(|state| state.activities[id]).all_equal_value().ok()?))
            }));
        }
        coverage
    }
}

/// Judges a recorded log, and stops reading at its first failure. `name` is what errors call it.
pub fn monitor(
    stage: &Stage,
    name: &str,
    lines: impl Iterator<Item = Result<String>>,
    limits: &Limits,
) -> Result<Judgement> {
    let at = |line: usize| move |error: Error| error.within(format!("{name}, line {line}"));
    let filled = lines.zip(1..).filter(|(line, _)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let mut entries = filled.map(|(line, number)| {
        line.and_then(|line| Entry::parse(&line, stage)).map(|entry| (entry, number)).map_err(at(number))
    });
    let first = entries
        .by_ref()
        .find(|entry| !entry.as_ref().is_ok_and(|(entry, _)| ["init", "init_ok"].contains(&entry.envelope.kind())));
    let (first, line) =
        first.ok_or_else(|| Error::input(format!("{name} has no entries, so there is nothing to judge")))??;
    let given = first.envelope.body.get("inputs").and_then(|inputs| inputs.as_object()).filter(|_| first.is_start());
    let inputs = load_fields(&given.cloned().unwrap_or_default(), &stage.written.inputs, "input").map_err(at(line))?;
    let missing = |input: &str| {
        Error::input(format!("{name} does not give the input `{input}`")).help("begin it with the `start` messages")
    };
    let inputs = stage
        .written
        .inputs
        .iter()
        .map(|input| inputs.get(&input.name).cloned().ok_or_else(|| missing(&input.name)))
        .try_collect()?;
    let (world, backdrop) = (World { inputs, ..World::default() }, Backdrop::of(&stage.written));
    let (mut judge, mut has_ended) = (Judge::new(stage, &backdrop, &world)?, false);
    stage.real.iter().filter(|_| !first.is_start()).try_for_each(|part| judge.start(part.nodes[0], 0))?;
    for entry in std::iter::once(Ok((first, line))).chain(entries) {
        let (entry, line) = entry?;
        limits.check()?;
        judge.add(&entry).map_err(at(line))?;
        has_ended = entry.event == Event::End;
        if judge.is_decided() {
            break;
        }
    }
    Ok(judge.finish(has_ended))
}
