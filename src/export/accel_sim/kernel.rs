//! One kernel of one warp, in the format of Accel-Sim's tracer, version 3.

use std::fmt::Write;

const LANES: u64 = 32;
const ALL_LANES: u32 = u32::MAX;
/// A flood's loads take turns in so many registers, so that none waits for the last.
const FLOOD_REGISTERS: u64 = 32;
/// No config gives `MUFU` fewer cycles.
const MUFU_CYCLES: u64 = 16;
/// Accel-Sim refuses Hopper's 90, and then exits with status 0.
const BINARY_VERSION: u32 = 80;

/// Each step waits for the one before, through `R2`. One lane makes all but a flood.
#[derive(Clone, Copy)]
pub enum Step {
    Load(u64),
    /// One that passes L1 by.
    L2Load(u64),
    Store(u64),
    Atomic(u64),
    InvalidateL1,
    /// At least so many cycles.
    Wait(u64),
    /// Every lane loads from L2, one word of each line. Accel-Sim may reorder these loads.
    Flood {
        first: u64,
        line: u64,
        lines: u64,
    },
}

pub struct Kernel {
    /// The log repeats it, so it says what the kernel was for.
    pub name: String,
    pub steps: Vec<Step>,
}

impl Kernel {
    /// `notes` must be printable. The log repeats them too.
    pub fn trace(&self, id: usize, notes: &[String]) -> String {
        let mut code = Code::default();
        self.steps.iter().for_each(|&step| code.step(step));
        code.add(ALL_LANES, "0 EXIT 0 0");
        // A line that starts with `#` would end the header.
        let notes = String::from_iter(notes.iter().map(|note| format!("-note = {note}\n")));
        format!(
            "{notes}-kernel name = {}\n-kernel id = {id}\n-grid dim = (1,1,1)\n\
             -block dim = ({LANES},1,1)\n-shmem = 0\n-nregs = {}\n\
             -binary version = {BINARY_VERSION}\n-cuda stream id = 0\n\
             -accelsim tracer version = 3\n\n\
             #traces format = PC mask outputs [registers] opcode inputs [registers] width [mode addresses]\n\n\
             #BEGIN_TB\n\nthread block = 0,0,0\n\nwarp = 0\ninsts = {}\n{}\n#END_TB\n",
            self.name,
            FLOOD_REGISTERS + 8,
            code.count,
            code.text
        )
    }
}

#[derive(Default)]
struct Code {
    text: String,
    count: u64,
}

impl Code {
    fn add(&mut self, lanes: u32, instruction: &str) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{:04x} {lanes:08x} {instruction}", 16 * self.count);
        self.count += 1;
    }

    fn step(&mut self, step: Step) {
        let mut access =
            |opcode, address: u64| self.add(1, &format!("{opcode} 1 R2 4 0 {address:#x}"));
        match step {
            Step::Load(address) => access("1 R2 LDG.E", address),
            Step::L2Load(address) => access("1 R2 LDG.E.STRONG.GPU", address),
            Step::Store(address) => access("0 STG.E", address),
            Step::Atomic(address) => access("1 R2 ATOMG.E.ADD.STRONG.GPU", address),
            // Under the base's `-gpgpu_flush_l1_cache 1`, a fence empties L1.
            Step::InvalidateL1 => self.add(1, "0 MEMBAR.SC.GPU 1 R2 0"),
            Step::Wait(cycles) => {
                (0..cycles.div_ceil(MUFU_CYCLES)).for_each(|_| self.add(1, "1 R2 MUFU.RCP 1 R2 0"))
            }
            Step::Flood { first, line, lines } => {
                for (nth, done) in (0..lines).step_by(LANES as usize).enumerate() {
                    let lanes = ALL_LANES >> (LANES - (lines - done).min(LANES));
                    let (register, start) = (4 + nth as u64 % FLOOD_REGISTERS, first + done * line);
                    let load = format!("1 R{register} LDG.E.STRONG.GPU 1 R2 4 1 {start:#x} {line}");
                    self.add(lanes, &load);
                }
                for register in 4..4 + FLOOD_REGISTERS {
                    self.add(1, &format!("1 R2 MOV 1 R{register} 0"));
                }
            }
        }
    }
}
