mod discovery;
mod doctor;
mod faults;
mod machine;
mod standalone;
mod sweep;
