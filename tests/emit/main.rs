//! `setclash emit`, with what it writes held against LLVM's disassembly.

mod header;
mod kernels;
mod nearest;
mod operations;
mod standalone;
mod targets;
mod tools;
