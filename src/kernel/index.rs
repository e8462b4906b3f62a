//! The kernel index: finds what was built from a text, so that each is assembled and loaded once a run.
//!
//! `benches/index.rs` includes this file, so it uses nothing else of the crate.

use std::collections::HashMap;
use std::hash::Hasher;

use fnv::FnvHasher;

/// All that decides a code object's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub text: &'a str,
    pub target: &'a str,
    /// The assembler's name and version.
    pub assembler: &'a str,
}

impl Key<'_> {
    fn parts(&self) -> [&str; 3] {
        [self.text, self.target, self.assembler]
    }

    /// FNV-1a over every byte: variants differ by one word, far into the text.
    fn hash(&self) -> u64 {
        let mut hasher = FnvHasher::default();
        for part in self.parts() {
            hasher.write(part.as_bytes());
            // No UTF-8 text holds this byte, so parts cannot run into each other.
            hasher.write_u8(0xff);
        }
        hasher.finish()
    }
}

pub struct Index<T> {
    buckets: HashMap<u64, Vec<([String; 3], T)>>,
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { buckets: HashMap::new() }
    }
}

impl<T: Clone> Index<T> {
    /// What `build` gave for an equal key before, else what it gives now. A failure is not kept.
    pub fn get_or_build<E>(
        &mut self,
        key: Key,
        build: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let bucket = self.buckets.entry(key.hash()).or_default();
        if let Some((_, value)) = bucket.iter().find(|(parts, _)| *parts == key.parts()) {
            return Ok(value.clone());
        }
        let value = build()?;
        bucket.push((key.parts().map(str::to_owned), value.clone()));
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_distinct_key_is_built_once() {
        let [glc, slc] = ["glc", "slc"].map(|bits| "s_nop 0\n".repeat(10_000) + bits);
        let first = super::Key { text: &glc, target: "gfx908", assembler: "comgr 2.8" };
        let keys = [
            first,
            super::Key { text: &slc, ..first },
            super::Key { target: "gfx906", ..first },
            super::Key { assembler: "comgr 3.0", ..first },
            super::Key { target: "gfx908c", assembler: "omgr 2.8", ..first },
        ];
        let mut index = super::Index::default();
        assert_eq!(index.get_or_build(first, || Err("no assembler")), Err("no assembler"));
        for (number, key) in keys.into_iter().enumerate() {
            assert_eq!(index.get_or_build(key, || Ok::<_, ()>(number)), Ok(number));
        }
        assert_eq!(index.buckets.len(), keys.len(), "a part of the key is not hashed");
        for (number, key) in keys.into_iter().enumerate() {
            assert_eq!(index.get_or_build(key, || Err("built twice")), Ok(number));
        }
    }

    #[test]
    fn an_equal_hash_alone_is_no_match() {
        let key = super::Key { text: "glc", target: "gfx908", assembler: "comgr 2.8" };
        let mut index = super::Index::default();
        let impostor = ["slc", key.target, key.assembler].map(str::to_owned);
        index.buckets.insert(key.hash(), vec![(impostor, "impostor")]);
        assert_eq!(index.get_or_build(key, || Ok::<_, ()>("own")), Ok("own"));
    }
}
