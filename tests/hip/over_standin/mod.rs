mod discovery;
mod doctor;
mod faults;
mod machine;
mod operations;
mod standalone;
mod sweep;
