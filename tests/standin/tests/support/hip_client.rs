//! Drives a HIP runtime the way the product does, and prints what it sees, one fact a line.
//!
//! Usage: `hip-client LIBRARY CODE_OBJECT VARIANT DEVICE MEMORY STRIDE LINES...`

use std::error::Error;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use libloading::Library;

type Pointer = *mut c_void;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NOT_READY: u32 = 600;
const LAPS: u32 = 10;

/// Calls a HIP function, and gives its status.
macro_rules! status {
    ($hip:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        // SAFETY: each use spells the signature of `hip_runtime_api.h`, and passes live pointers.
        unsafe { $hip.get::<unsafe extern "C" fn($($type),*) -> u32>(stringify!($name))?($($argument),*) }
    };
}

/// As `status!`, but returns an error unless the call succeeds.
macro_rules! call {
    ($hip:expr, $name:ident $arguments:tt) => {
        let status = status!($hip, $name $arguments);
        if status != 0 {
            return Err(format!("{} gave {status}", stringify!($name)).into());
        }
    };
}

fn allocate(hip: &Library, memory: &str, size: usize) -> Result<Pointer> {
    let mut start = null_mut();
    if memory == "device" {
        call!(hip, hipMalloc(&mut start => *mut Pointer, size => usize));
    } else if memory == "managed" {
        call!(hip, hipMallocManaged(&mut start => *mut Pointer, size => usize, 1 => u32));
    } else {
        call!(hip, hipHostMalloc(&mut start => *mut Pointer, size => usize, 0 => u32));
    }
    Ok(start)
}

fn launch(
    hip: &Library,
    module: Pointer,
    name: &str,
    [groups, size]: [u32; 2],
    pointers: [Pointer; 3],
    numbers: [u32; 4],
) -> Result<()> {
    let (name, mut function) = (CString::new(name)?, null_mut());
    call!(hip, hipModuleGetFunction(&mut function => *mut Pointer, module => Pointer, name.as_ptr().cast() => *const u8));
    let addresses = pointers.iter().map(|pointer| (&raw const *pointer).cast());
    let arguments: Vec<*const c_void> =
        addresses.chain(numbers.iter().map(|number| (&raw const *number).cast())).collect();
    call!(hip, hipModuleLaunchKernel(
        function => Pointer, groups => u32, 1 => u32, 1 => u32, size => u32, 1 => u32, 1 => u32, 0 => u32,
        null_mut() => Pointer, arguments.as_ptr() => *const *const c_void, null_mut() => Pointer
    ));
    let patience = match env::var("RING_PATIENCE_SECONDS") {
        Ok(seconds) if name.to_string_lossy().contains("ring") => seconds.parse()?,
        _ => 120,
    };
    let start = Instant::now();
    while status!(hip, hipStreamQuery(null_mut() => Pointer)) == NOT_READY {
        if start.elapsed().as_secs() >= patience {
            return Err(format!("{name:?} is still running").into());
        }
        thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

fn list_devices(hip: &Library) -> Result<()> {
    let mut count = 0;
    call!(hip, hipGetDeviceCount(&mut count => *mut i32));
    for device in 0..count {
        let (mut name, mut bus) = ([0; 256], [0; 256]);
        call!(hip, hipDeviceGetName(name.as_mut_ptr() => *mut u8, 256 => i32, device => i32));
        call!(hip, hipDeviceGetPCIBusId(bus.as_mut_ptr() => *mut u8, 256 => i32, device => i32));
        let [name, bus] = [&name, &bus]
            .map(|text| CStr::from_bytes_until_nul(text).unwrap_or_default().to_string_lossy());
        println!("device {device} at {bus}: {name}");
    }
    Ok(())
}

/// What the product finds with `std::fs`, before any runtime is loaded.
fn list_files() -> Result<()> {
    let nodes = "/sys/devices/virtual/kfd/kfd/topology/nodes";
    println!("nodes: {}", fs::read_dir(nodes)?.count());
    println!("files in /dev/dri: {}", fs::read_dir("/dev/dri")?.count());
    let cache = fs::read_to_string(format!("{nodes}/1/caches/1/properties"))?;
    println!("L2 {}", cache.lines().find(|line| line.starts_with("size")).unwrap_or_default());
    fs::metadata("/dev/kfd")?;
    let opened = fs::File::options().read(true).write(true).open("/dev/kfd");
    println!("/dev/kfd: {:?}", opened.map(drop).map_err(|error| error.kind()));
    Ok(())
}

fn run(arguments: &[String]) -> Result<()> {
    let [library, code, variant, device, memory, stride, rings @ ..] = arguments else {
        return Err("too few arguments".into());
    };
    list_files()?;
    // SAFETY: the HIP runtime's initialisers have no preconditions. It is never unloaded.
    let hip = &*Box::leak(Box::new(unsafe { Library::new(library.as_str()) }?));
    call!(hip, hipInit(0 => u32));
    list_devices(hip)?;
    let (device, stride): (i32, u32) = (device.parse()?, stride.parse()?);
    call!(hip, hipSetDevice(device => i32));
    let (code, mut module) = (fs::read(code)?, null_mut());
    call!(hip, hipModuleLoadData(&mut module => *mut Pointer, code.as_ptr() => *const u8));

    let size = 32 * stride;
    let pointers @ [buffer, table, out] = [
        allocate(hip, memory, size as usize)?,
        allocate(hip, "host", 4096)?,
        allocate(hip, "host", 4096)?,
    ];
    // One of the runtime's own kernels, which the stand-in must pass over.
    call!(hip, hipMemset(buffer => Pointer, 0 => i32, 4096 => usize));
    let shape = [4, 256];
    launch(
        hip,
        module,
        &format!("setclash_fill_{variant}"),
        shape,
        pointers,
        [0, size / 32, shape[0] * shape[1], 0],
    )?;
    for lines in rings {
        let lines: u32 = lines.parse()?;
        let granules: Vec<u32> = (0..lines.min(32)).map(|line| line * stride / 32).collect();
        // SAFETY: the table has room for 1,024 words, and no kernel is running.
        unsafe { table.cast::<u32>().copy_from(granules.as_ptr(), granules.len()) };
        launch(
            hip,
            module,
            &format!("setclash_ring_{variant}"),
            [1, 32],
            pointers,
            [lines, lines, LAPS * lines, 0],
        )?;
        // SAFETY: `out` is host memory of 4 KiB, and the kernel has ended.
        let [checksum, _, cycles] = unsafe { out.cast::<[u32; 3]>().read() };
        let lap =
            granules.iter().fold(0_u32, |sum, granule| sum.wrapping_add(granule + 0x5e7c_1a54));
        let verdict = if checksum == lap.wrapping_mul(LAPS + 1) { "right" } else { "wrong" };
        println!("ring of {lines}: checksum {verdict}, cycles {}", cycles / (LAPS * lines));
    }
    call!(hip, hipFree(buffer => Pointer));
    call!(hip, hipModuleUnload(module => Pointer));
    Ok(())
}

fn main() {
    if let Err(error) = run(&env::args().skip(1).collect::<Vec<_>>()) {
        println!("error: {error}");
        // SAFETY: `_exit` has no preconditions. The runtime's exit handlers may wait for a hung kernel.
        unsafe { libc::_exit(1) };
    }
}
