//! The one table of HIP functions, filled at run time or, under `linked-hip`, by the linker.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use crate::rocm::{self, function_table};

pub const HOST_MALLOC_DEFAULT: c_uint = 0;
pub const HOST_MALLOC_MAPPED: c_uint = 2;
pub const HOST_MALLOC_COHERENT: c_uint = 0x4000_0000;
pub const MEM_ATTACH_GLOBAL: c_uint = 1;

#[cfg(feature = "linked-hip")]
pub use hip_runtime_sys::{
    hipDeviceProp_t as RawProperties, hipFunction_t as Function, hipModule_t as Module,
    hipStream_t as Stream,
};
#[cfg(not(feature = "linked-hip"))]
pub use opaque::{Function, Module, RawProperties, Stream};

#[cfg(not(feature = "linked-hip"))]
mod opaque {
    use std::ffi::c_void;

    pub type RawProperties = c_void;
    pub type Function = *mut c_void;
    pub type Module = *mut c_void;
    pub type Stream = *mut c_void;
}

/// What we read of `hipDeviceProp_t`, in the layout of HIP 5, which the symbol without a version
/// suffix keeps in HIP 6.
#[repr(C, align(8))]
pub struct Properties {
    pub name: [u8; 256],
    pub memory: usize,
    before_clock: [u8; 52 - size_of::<usize>()],
    pub clock_khz: c_int,
    before_target: [u8; 84],
    pub target_id: [u8; 256],
    pub integrated: c_int,
    /// Room for the rest, even if a runtime should write a later, longer layout.
    rest: [u8; 3440],
}

impl Properties {
    pub const ZERO: Self = Self {
        name: [0; 256],
        memory: 0,
        before_clock: [0; 52 - size_of::<usize>()],
        clock_khz: 0,
        before_target: [0; 84],
        target_id: [0; 256],
        integrated: 0,
        rest: [0; 3440],
    };
}

/// Every function returns `u32`: a status that the bindings' enum lacks would be undefined behaviour.
macro_rules! hip_functions {
    ($($name:ident($($argument:ty),*);)*) => {
        function_table!(Api { $($name($($argument),*) -> u32;)* });

        #[cfg(feature = "linked-hip")]
        const LINKED: Api = Api {$(
            // SAFETY: only the result type changes, from a `repr(u32)` enum to `u32`. Arguments
            // that differ from the bindings' do not compile.
            $name: unsafe {
                std::mem::transmute::<
                    unsafe extern "C" fn($($argument),*) -> hip_runtime_sys::hipError_t,
                    unsafe extern "C" fn($($argument),*) -> u32,
                >(hip_runtime_sys::$name)
            },
        )*};
    };
}

// hipMemcpy and hipMemset are left out on purpose: they dispatch kernels of the runtime's own.
hip_functions! {
    hipInit(c_uint);
    hipRuntimeGetVersion(*mut c_int);
    hipGetDeviceCount(*mut c_int);
    hipGetDeviceProperties(*mut RawProperties, c_int);
    hipDeviceGetPCIBusId(*mut c_char, c_int, c_int);
    hipSetDevice(c_int);
    hipMalloc(*mut *mut c_void, usize);
    hipMallocManaged(*mut *mut c_void, usize, c_uint);
    hipHostMalloc(*mut *mut c_void, usize, c_uint);
    hipHostGetDevicePointer(*mut *mut c_void, *mut c_void, c_uint);
    hipFree(*mut c_void);
    hipHostFree(*mut c_void);
    hipModuleLoadData(*mut Module, *const c_void);
    hipModuleGetFunction(*mut Function, Module, *const c_char);
    hipModuleLaunchKernel(
        Function, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Stream,
        *mut *mut c_void, *mut *mut c_void
    );
    hipStreamQuery(Stream);
}

#[cfg(feature = "linked-hip")]
const _: () = {
    use std::mem::offset_of;

    use hip_runtime_sys as sys;

    assert!(HOST_MALLOC_DEFAULT == sys::hipHostMallocDefault);
    assert!(HOST_MALLOC_MAPPED == sys::hipHostMallocMapped);
    assert!(HOST_MALLOC_COHERENT == sys::hipHostMallocCoherent);
    assert!(MEM_ATTACH_GLOBAL == sys::hipMemAttachGlobal);
    assert!(size_of::<sys::hipError_t>() == size_of::<u32>());
    assert!(size_of::<Properties>() >= size_of::<RawProperties>());
    assert!(align_of::<Properties>() >= align_of::<RawProperties>());
    assert!(offset_of!(Properties, name) == offset_of!(RawProperties, name));
    assert!(offset_of!(Properties, memory) == offset_of!(RawProperties, totalGlobalMem));
    assert!(offset_of!(Properties, clock_khz) == offset_of!(RawProperties, clockRate));
    assert!(offset_of!(Properties, target_id) == offset_of!(RawProperties, gcnArchName));
    assert!(offset_of!(Properties, integrated) == offset_of!(RawProperties, integrated));
};

const LIBRARY_VARIABLE: &str = "SETCLASH_HIP_LIBRARY";
const SONAMES: [&str; 4] =
    ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"];
const INSTALL: &str = "install ROCm's `hip-runtime-amd` (or Debian's `libamdhip64-dev`), or set ROCM_PATH to an installation, as `module load rocm` does on most clusters";

impl Api {
    /// The table, or why there is none and what to install.
    pub fn get() -> Result<&'static Self, String> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        #[cfg(feature = "linked-hip")]
        API.get_or_init(|| Ok(LINKED));
        API.get_or_init(Self::open).as_ref().map_err(String::clone)
    }

    fn open() -> Result<Self, String> {
        let library = match std::env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()) {
            Some(path) => rocm::open_file(path.as_ref()).map_err(|fault| {
                format!("the HIP runtime that {LIBRARY_VARIABLE} names cannot be loaded ({fault}); correct or unset the variable, or {INSTALL}")
            })?,
            None => rocm::open(&SONAMES).map_err(|faults| match faults.first() {
                Some(fault) => format!("the HIP runtime cannot be loaded ({fault}); add ROCm's lib folder to LD_LIBRARY_PATH, or {INSTALL}"),
                None => format!("no HIP runtime (libamdhip64, version 5 to 7) is under ROCM_PATH, HIP_PATH or /opt/rocm*, or on the loader's path; {INSTALL}"),
            })?,
        };
        // SAFETY: the `linked-hip` build checks these signatures against the bindings.
        unsafe { Self::load(library) }
            .map_err(|fault| format!("the HIP runtime cannot be used, as {fault}; {INSTALL}"))
    }

    /// Such as `HIP 6.3.42134`.
    pub fn version(&self) -> String {
        let mut number = 0;
        // SAFETY: the pointer is to a live integer.
        match unsafe { (self.hipRuntimeGetVersion)(&raw mut number) } {
            0 => format!(
                "HIP {}.{}.{}",
                number / 10_000_000,
                number / 100_000 % 100,
                number % 100_000
            ),
            _ => "HIP of unknown version".to_owned(),
        }
    }
}
