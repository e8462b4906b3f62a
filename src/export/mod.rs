//! A run as the input of a simulator. Every export starts from a [`card::Card`].

pub mod accel_sim;
mod card;
pub mod device;
mod fit;
mod gem5;
mod graded;
mod lacks;
mod needs;
mod setting;

pub use gem5::{Gem5Export, touch_on_fill};
