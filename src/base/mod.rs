//! What every stage shares: exact numbers and values, errors, limits, and the records of a fault and a run.

mod error;
mod fault;
mod limits;
pub mod number;
mod run;
mod value;

use sha2::{Digest, Sha256};

pub use error::{Diagnostic, Error, Result, line_at, suggestion};
pub use fault::{Arrival, Fault, FaultKind, Point, Site, Strike};
pub use limits::{Limits, Stop};
pub use number::Number;
pub use run::{Datum, Happening, Mishap, Run, RunEvent};
pub use value::Value;

/// A short list. Unlike an empty `Vec` an empty one has a real address, without which comparing it is very slow.
pub(crate) type Few<T> = smallvec::SmallVec<[T; 2]>;
pub(crate) type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::FixedState>;
pub(crate) type Set<K> = hashbrown::HashSet<K, foldhash::fast::FixedState>;
pub(crate) type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::FixedState>;
pub(crate) type IndexSet<K> = indexmap::IndexSet<K, foldhash::fast::FixedState>;

/// A hash that is the same in every process, so that seeded choices may depend on it.
pub(crate) fn stable_hash(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), value)
}

/// The same for two values only if they are equal.
pub(crate) fn fingerprint(value: impl std::hash::Hash) -> [u8; 32] {
    struct Feed(Sha256);
    impl std::hash::Hasher for Feed {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }
        fn finish(&self) -> u64 {
            unreachable!("the whole digest is taken")
        }
    }
    let mut feed = Feed(Sha256::new());
    value.hash(&mut feed);
    feed.0.finalize().into()
}

/// The SHA-256 of the bytes, in hexadecimal.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The generator behind every seeded choice. Its stream does not change between platforms or versions.
pub(crate) type Random = rand_chacha::ChaCha8Rng;
