//! The `setclash` command.

fn main() -> std::process::ExitCode {
    setclash::main()
}
