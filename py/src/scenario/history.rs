//! Which events of a run happen before which, by vector clocks, and which of them race.
//!
//! Two events *conflict* if they touch the same thing and one writes it. They *race* if nothing but
//! that conflict orders them, so that another run could have them the other way round.

use std::sync::Arc;

use foldhash::HashMap;

/// A read or write of an object, or of one of its attributes or items.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    pub object: u32,
    pub key: Option<u64>,
    pub writes: bool,
}

impl Access {
    pub fn conflicts_with(self, other: Self) -> bool {
        self.object == other.object
            && (self.writes || other.writes)
            && self.key.zip(other.key).is_none_or(|(a, b)| a == b)
    }
}

/// How many events of each thread are known to have happened.
#[derive(Clone, Default)]
pub struct Clock(Arc<[u32]>);

impl Clock {
    pub fn of(&self, thread: u32) -> u32 {
        self.0.get(thread as usize).copied().unwrap_or(0)
    }

    /// A thread's own entry is not kept up to date, so that its events can share one clock.
    pub fn join(&mut self, event: &Event) {
        let len = self.0.len().max(event.clock.0.len()).max(event.thread as usize + 1) as u32;
        let own =
            |thread| if thread == event.thread { event.number } else { event.clock.of(thread) };
        self.0 = (0..len).map(|thread| self.of(thread).max(own(thread))).collect();
    }
}

#[derive(Clone)]
pub struct Event {
    pub thread: u32,
    /// Its place among its thread's events, from 1.
    pub number: u32,
    pub clock: Clock,
    pub step: u32,
    pub site: u32,
}

impl Event {
    pub fn knows(&self, earlier: &Self) -> bool {
        self.thread == earlier.thread || self.clock.of(earlier.thread) >= earlier.number
    }
}

/// The last write, and each thread's last read since.
#[derive(Default)]
struct Location {
    write: Option<Event>,
    reads: Vec<Event>,
}

#[derive(Default)]
struct Object {
    whole: Location,
    keys: HashMap<u64, usize>,
    parts: Vec<Location>,
    /// For a lock or the like, whether a thread that waits for it can go on.
    is_ready: Option<bool>,
    /// The last write before which it was ready.
    last_taking: Option<Event>,
}

#[derive(Default)]
pub struct History(Vec<Object>);

impl History {
    fn object(&mut self, id: u32) -> &mut Object {
        if self.0.len() <= id as usize {
            self.0.resize_with(id as usize + 1, Object::default);
        }
        &mut self.0[id as usize]
    }

    pub fn is_ready(&self, object: u32) -> bool {
        self.0.get(object as usize).is_some_and(|own| own.is_ready == Some(true))
    }

    pub fn set_ready(&mut self, object: u32, is_ready: bool) {
        self.object(object).is_ready = Some(is_ready);
    }

    /// Does nothing if the run has seen the object before.
    pub fn set_ready_at_first(&mut self, object: u32, is_ready: bool) {
        self.object(object).is_ready.get_or_insert(is_ready);
    }

    pub fn forget(&mut self, object: u32) {
        *self.object(object) = Object::default();
    }

    /// Gives `visit` the last events that conflict with an access, and whether each could race with
    /// it. One that `waits` for a lock cannot come before the release, but could before the last
    /// taking.
    pub fn conflicts(&self, access: Access, waits: bool, mut visit: impl FnMut(&Event, bool)) {
        let Some(object) = self.0.get(access.object as usize) else { return };
        let parts = match access.key {
            Some(key) => object.keys.get(&key).map_or(&[][..], |&at| &object.parts[at..=at]),
            None => &object.parts,
        };
        for location in std::iter::once(&object.whole).chain(parts) {
            location.write.iter().for_each(|write| visit(write, !waits));
            location.reads.iter().filter(|_| access.writes).for_each(|read| visit(read, true));
        }
        object.last_taking.iter().filter(|_| waits).for_each(|taking| visit(taking, true));
    }

    pub fn record(&mut self, access: Access, event: &Event) {
        let object = self.object(access.object);
        if access.writes && access.key.is_none() {
            object.keys.clear();
            object.parts.clear();
            if object.is_ready == Some(true) {
                object.last_taking = Some(event.clone());
            }
        }
        let location = match access.key {
            None => &mut object.whole,
            Some(key) => {
                let at = *object.keys.entry(key).or_insert(object.parts.len());
                if at == object.parts.len() {
                    object.parts.push(Location::default());
                }
                &mut object.parts[at]
            }
        };
        if access.writes {
            location.reads.clear();
            location.write = Some(event.clone());
        } else if let Some(own) = location.reads.iter_mut().find(|own| own.thread == event.thread) {
            own.clone_from(event);
        } else {
            location.reads.push(event.clone());
        }
    }
}
