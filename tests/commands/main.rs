//! The commands as a user runs them, on simulated devices with planted truth.

mod awkward;
mod bad_input;
mod bundle;
mod capture;
mod diagnosis;
mod durability;
mod lab;
mod levels;
mod library;
mod map;
mod map_file;
mod names;
mod operators;
mod pad;
mod planted;
mod probe;
mod seq;
mod stored;
mod sweep;
mod users_files;
mod verdicts;
