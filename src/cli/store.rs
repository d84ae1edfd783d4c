//! A campaign's cells, as files.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use faultnet::Result;
use faultnet::inject::Store;

use super::files;

pub struct Cells {
    own: PathBuf,
    /// Those of shards, which are copied over as they are needed.
    others: Vec<PathBuf>,
    loaded: AtomicUsize,
    saved: AtomicUsize,
}

impl Cells {
    pub fn new(results: &Path, shards: &[PathBuf]) -> Result<Self> {
        let (own, others) = (results.join("cells"), shards.iter().map(|shard| shard.join("cells")).collect::<Vec<_>>());
        if let Some(missing) = others.iter().find(|other| !other.is_dir()) {
            let error = faultnet::Error::input(format!("there is no folder {}", missing.display()));
            return Err(error.help("give `--merge` the folders that the shards had as `-o`"));
        }
        files::create_folder(&own)?;
        Ok(Self { own, others, loaded: 0.into(), saved: 0.into() })
    }

    /// How many cells were there already, and how many are new.
    pub fn counts(&self) -> [usize; 2] {
        [&self.loaded, &self.saved].map(|count| count.load(Ordering::Relaxed))
    }
}

impl Store for Cells {
    fn load(&self, key: &str) -> Option<Vec<u8>> {
        let borrowed = || {
            let bytes = self.others.iter().find_map(|other| std::fs::read(other.join(key)).ok())?;
            _ = files::write_expendable(&self.own.join(key), &bytes);
            Some(bytes)
        };
        std::fs::read(self.own.join(key))
            .ok()
            .or_else(borrowed)
            .inspect(|_| _ = self.loaded.fetch_add(1, Ordering::Relaxed))
    }

    fn save(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.saved.fetch_add(1, Ordering::Relaxed);
        files::write_expendable(&self.own.join(key), bytes)
    }
}
