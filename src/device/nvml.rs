//! What NVIDIA's management library, which comes with the driver, knows and CUDA does not.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;

use crate::rocm::{self, function_table};

function_table!(Api {
    nvmlInit_v2() -> u32;
    nvmlDeviceGetHandleByPciBusId_v2(*const c_char, *mut *mut c_void) -> u32;
    nvmlDeviceGetUtilizationRates(*mut c_void, *mut [u32; 2]) -> u32;
});

/// The percentage of the last second or less in which the GPU at `pci_address` ran a kernel.
pub fn busy_percent(pci_address: &str) -> Option<u32> {
    let library = rocm::open_file("libnvidia-ml.so.1".as_ref()).ok()?;
    // SAFETY: the table follows `nvml.h`.
    let api = unsafe { Api::load(library) }.ok()?;
    let (address, mut device, mut rates) = (CString::new(pci_address).ok()?, null_mut(), [0; 2]);
    // SAFETY: the pointers are to live locals, and the handle is used only if it was given.
    let has_answered = unsafe {
        (api.nvmlInit_v2)() == 0
            && (api.nvmlDeviceGetHandleByPciBusId_v2)(address.as_ptr(), &raw mut device) == 0
            && (api.nvmlDeviceGetUtilizationRates)(device, &raw mut rates) == 0
    };
    has_answered.then_some(rates[0])
}
