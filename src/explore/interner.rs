//! Gives each distinct row of bytes a number, at little more than the cost of the bytes.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

#[derive(Default, Clone)]
pub struct Interner {
    rows: Rows,
    table: HashTable<u32>,
}

#[derive(Default, Clone)]
struct Rows {
    bytes: Vec<u8>,
    count: usize,
    /// The length of every row, for as long as they agree. After that `ends` is kept.
    width: usize,
    ends: Vec<usize>,
}

impl Rows {
    fn get(&self, id: u32) -> &[u8] {
        let id = id as usize;
        match id {
            _ if self.ends.is_empty() => &self.bytes[id * self.width..][..self.width],
            0 => &self.bytes[..self.ends[0]],
            _ => &self.bytes[self.ends[id - 1]..self.ends[id]],
        }
    }

    fn push(&mut self, row: &[u8]) -> u32 {
        if self.count == 0 {
            self.width = row.len();
        } else if self.ends.is_empty() && row.len() != self.width {
            self.ends = (1..=self.count).map(|rows| rows * self.width).collect();
        }
        self.bytes.extend_from_slice(row);
        if !self.ends.is_empty() {
            self.ends.push(self.bytes.len());
        }
        self.count += 1;
        (self.count - 1) as u32
    }
}

pub fn hash(row: &[u8]) -> u64 {
    foldhash::fast::FixedState::default().hash_one(row)
}

impl Interner {
    pub fn len(&self) -> usize {
        self.rows.count
    }

    pub fn get(&self, id: u32) -> &[u8] {
        self.rows.get(id)
    }

    /// The row's number, and whether it is new.
    pub fn insert(&mut self, row: &[u8]) -> (u32, bool) {
        let rows = &mut self.rows;
        match self.table.entry(hash(row), |&id| rows.get(id) == row, |&id| hash(rows.get(id))) {
            Entry::Occupied(entry) => (*entry.get(), false),
            Entry::Vacant(entry) => (*entry.insert(rows.push(row)).get(), true),
        }
    }
}
