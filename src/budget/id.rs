//! Fingerprints that let state recognise an event without storing anything of its text.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(pub u32);

/// 64-bit FNV-1a. Stored state and file names depend on it, so it never changes.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Id {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        let hash = fingerprint(text.as_ref());
        Self((hash ^ (hash >> 32)) as u32)
    }
}

/// The last `N` distinct ids, stored as one hexadecimal string to keep a record within a disk page.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recent<const N: usize>(Vec<Id>);

impl<const N: usize> Recent<N> {
    pub fn contains(&self, id: Id) -> bool {
        self.0.contains(&id)
    }

    /// Returns whether `id` is new.
    pub fn insert(&mut self, id: Id) -> bool {
        if self.contains(id) {
            return false;
        }
        if self.0.len() >= N {
            self.0.remove(0);
        }
        self.0.push(id);
        true
    }

    pub fn remove(&mut self, id: Id) {
        self.0.retain(|kept| *kept != id);
    }
}

impl<const N: usize> Serialize for Recent<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digits = self
            .0
            .iter()
            .flat_map(|id| (0..8).rev().filter_map(|place| char::from_digit((id.0 >> (4 * place)) & 15, 16)));
        serializer.serialize_str(&digits.collect::<String>())
    }
}

impl<'de, const N: usize> Deserialize<'de> for Recent<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = String::deserialize(deserializer)?;
        let id = |chunk| u32::from_str_radix(std::str::from_utf8(chunk).ok()?, 16).ok().map(Id);
        Ok(Self(digits.as_bytes().chunks_exact(8).filter_map(id).collect()))
    }
}
