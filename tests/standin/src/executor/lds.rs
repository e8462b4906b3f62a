//! A workgroup's local data share, with a record of who touched each word since the last barrier.

use crate::fault::{Fault, Result, Rule, require};

/// The last three fields have one bit for each wave.
#[derive(Clone, Copy, Default)]
struct Word {
    value: Option<u32>,
    /// How many barriers had passed when the waves below touched it.
    barriers: u32,
    readers: u32,
    writers: u32,
    adders: u32,
}

/// Every LDS instruction that the decoder knows moves whole words.
pub(super) struct Lds {
    words: Vec<Word>,
    barriers: u32,
}

impl Lds {
    pub fn new(size: u32) -> Self {
        Self { words: vec![Word::default(); size as usize / 4], barriers: 0 }
    }

    pub fn pass_barrier(&mut self) {
        self.barriers += 1;
    }

    /// The word at `address`, provided that `rivals` names no wave but this one.
    fn claim(&mut self, address: u64, wave: u32, rivals: fn(&Word) -> u32) -> Result<&mut Word> {
        let size = 4 * self.words.len() as u64;
        require!(address < size, UndeclaredLds, "byte {address} lies beyond the {size} declared");
        let word = &mut self.words[address as usize / 4];
        if word.barriers != self.barriers {
            *word = Word { value: word.value, barriers: self.barriers, ..Word::default() };
        }
        let others = rivals(word) & !(1 << wave);
        require!(
            others == 0,
            LdsRace,
            "waves {} and {wave} touch LDS byte {address} with no barrier between",
            others.trailing_zeros()
        );
        Ok(word)
    }

    pub fn read(&mut self, address: u64, wave: u32) -> Result<u32> {
        let word = self.claim(address, wave, |word| word.writers | word.adders)?;
        word.readers |= 1 << wave;
        word.defined_value(address)
    }

    pub fn write(&mut self, address: u64, wave: u32, value: u32) -> Result<()> {
        let word = self.claim(address, wave, |word| word.readers | word.writers | word.adders)?;
        word.writers |= 1 << wave;
        word.value = Some(value);
        Ok(())
    }

    /// Atomic, so the additions of several waves do not race with each other.
    pub fn add(&mut self, address: u64, wave: u32, value: u32) -> Result<()> {
        let word = self.claim(address, wave, |word| word.readers | word.writers)?;
        word.adders |= 1 << wave;
        word.value = Some(word.defined_value(address)?.wrapping_add(value));
        Ok(())
    }
}

impl Word {
    fn defined_value(&self, address: u64) -> Result<u32> {
        self.value.ok_or_else(|| {
            Fault::new(Rule::NeverWritten, format!("LDS byte {address} holds no defined value"))
        })
    }
}
