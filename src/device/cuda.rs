//! NVIDIA GPUs, through the CUDA driver, which is opened at run time and compiles our PTX.

use std::collections::hash_map::{self, HashMap};
use std::ffi::{CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};

use super::gpu::{Entry, Gpu, Mapped, Runtime, driver_version};
use super::{Device, Listing, nvml};
use crate::cache::{Grade, Target};
use crate::error::{Error, Result};
use crate::kernel::Variant;
use crate::kernel::abi::Arguments;
use crate::pattern::TABLE_WORDS;
use crate::record::{Backend, Description, Figure, L2, Memory};

/// The compute capability that our PTX asks for.
const OLDEST_MAJOR: i32 = 6;

fn failed(action: &str) -> impl Fn(DriverError) -> Error {
    move |cause| {
        Error::device(format!(
            "CUDA could not {action}: {cause}; check the card with `nvidia-smi`, then run `setclash doctor`"
        )).caused_by(cause)
    }
}

/// Every NVIDIA GPU, or why there is none.
pub fn list() -> Result<Vec<Listing>> {
    (0..device_count()?).map(listing).collect()
}

fn device_count() -> Result<usize> {
    // SAFETY: this only opens the vendor's library. Without it, any other call would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::device(
            "the CUDA driver (libcuda) was not found; on a machine with an NVIDIA card, install its driver",
        ));
    }
    match result::init().and_then(|()| result::device::get_count()) {
        Ok(count) if count > 0 => Ok(count as usize),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err(Error::device(
            "the CUDA driver sees no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
        )),
        // A stub library cannot even name its own error.
        Err(DriverError(code)) => Err(Error::device(format!(
            "the CUDA driver does not start (error {}); check `nvidia-smi`, and reinstall the driver if that fails too",
            code as u32
        ))),
    }
}

fn listing(ordinal: usize) -> Result<Listing> {
    let query = failed("describe the device");
    let device = result::device::get(ordinal as i32).map_err(&query)?;
    // SAFETY: `device` was just returned by the driver.
    let attribute =
        |attribute| unsafe { result::device::get_attribute(device, attribute) }.map_err(&query);
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let target = format!(
        "sm_{major}{}",
        attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?
    );
    let (id, name) = (format!("cuda:{ordinal}"), result::device::get_name(device).map_err(&query)?);
    let size = attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as u64;
    let size = Figure::new(size, Grade::Reported, "the CUDA driver");
    let mut version = 0;
    // SAFETY: the pointer is to a live local.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(&query)?;
    let runtime = format!("CUDA driver API {}.{}", version / 1000, version % 1000 / 10);
    let description = Description {
        id: id.clone(),
        name: name.clone(),
        target: target.clone(),
        l2_variant: Variant::l2(Target::nvidia()).to_string(),
        clock_mhz: attribute(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)
            .ok()
            .filter(|&khz| khz > 0)
            .map(|khz| f64::from(khz) / 1e3),
        dies: Some(1),
        compute_units: Some(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32),
        shared_memory: Some(4 * TABLE_WORDS as u64),
        // SAFETY: `device` was just returned by the driver.
        memory: unsafe { result::device::total_mem(device) }.ok().map(|bytes| bytes as u64),
        driver: Some(driver_version("nvidia", &runtime)),
        details: [("runtime".to_owned(), runtime)].into(),
        ..Description::blank(Backend::Cuda, L2 { size, ..Target::nvidia().into() })
    };
    let usable = match major {
        OLDEST_MAJOR.. => Ok(description),
        _ => Err(format!("{target} is not supported; setclash needs sm_{OLDEST_MAJOR}0 or later")),
    };
    Ok(Listing { id, backend: Backend::Cuda, name, target, usable })
}

pub fn open(ordinal: usize) -> Result<Box<dyn Device>> {
    let count = device_count()?;
    if ordinal >= count {
        return Err(Error::input(format!(
            "cuda:{ordinal} does not exist; use cuda:0 to cuda:{}",
            count - 1
        )));
    }
    let mut description = listing(ordinal)?.usable.map_err(Error::device)?;
    let context = CudaContext::new(ordinal).map_err(failed("open the device"))?;
    // Cards before sm_80 have none.
    let set_aside = context.get_limit(sys::CUlimit::CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    description.set_aside = set_aside.ok().map(|bytes| bytes as u64);
    Ok(Box::new(Gpu::new(
        Cuda { context, modules: HashMap::new() },
        description,
        Target::nvidia(),
    )?))
}

/// Raw pointers keep this on the thread to which its context is bound.
struct Cuda {
    context: Arc<CudaContext>,
    /// By their text. They last as long as the context.
    modules: HashMap<String, sys::CUmodule>,
}

impl Cuda {
    fn pinned(bytes: usize) -> Result<*mut c_void, DriverError> {
        // SAFETY: the memory is only handed on, not read. With unified addressing the device uses the same address.
        unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }
    }
}

// SAFETY: `map_host` returns pinned memory of the size asked for, and `idle` asks the stream that `launch` uses.
unsafe impl Runtime for Cuda {
    type Function = sys::CUfunction;

    fn allocate(&mut self, bytes: u64, memory: Memory) -> Result<Option<u64>> {
        let allocation = self.context.bind_to_thread().and_then(|()| match memory {
            // SAFETY: the new memory is filled before it is read.
            Memory::Device => unsafe { result::malloc_sync(bytes as usize) },
            // Managed memory can be oversubscribed, and that can hang the card.
            Memory::Managed if bytes as usize > result::mem_get_info()?.0 => {
                Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY))
            }
            // SAFETY: as for device memory.
            Memory::Managed => unsafe {
                result::malloc_managed(bytes as usize, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL)
            },
            Memory::Host => Self::pinned(bytes as usize).map(|host| host as u64),
        });
        match allocation {
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            other => other.map(Some).map_err(failed("allocate the buffer")),
        }
    }

    unsafe fn free(&mut self, address: u64, memory: Memory) {
        // SAFETY: the caller passes what `allocate` or `map_host` returned. A failure leaves nothing to do but leak.
        let _ = unsafe {
            match memory {
                Memory::Device | Memory::Managed => result::free_sync(address),
                Memory::Host => result::free_host(address as *mut c_void),
            }
        };
    }

    fn map_host(&mut self, bytes: usize) -> Result<Mapped> {
        let host = Self::pinned(bytes).map_err(failed("pin host memory"))?;
        let mapped =
            NonNull::new(host.cast()).map(|words| Mapped { host: words, device: host as u64 });
        mapped
            .ok_or_else(|| Error::device("CUDA returned no pinned host memory; check `ulimit -l`"))
    }

    fn load(&mut self, entry: &Entry) -> Result<sys::CUfunction> {
        self.context.bind_to_thread().map_err(failed("select the device"))?;
        let c_text =
            |text: String| CString::new(text).map_err(|cause| Error::system(cause.to_string()));
        let text = entry.source(Target::nvidia());
        if let hash_map::Entry::Vacant(vacant) = self.modules.entry(text.clone()) {
            let ptx = c_text(text.clone())?;
            // SAFETY: the image is PTX that ends in a NUL and outlives the call.
            let module = unsafe { result::module::load_data(ptx.as_ptr().cast()) };
            let action = match text.contains(".target sm_80") {
                true => {
                    "compile the kernels for these operations, which need sm_80 and CUDA 11.4 or later"
                }
                false => "compile the kernels",
            };
            vacant.insert(module.map_err(failed(action))?);
        }
        // SAFETY: the module was loaded in this context, and is never unloaded.
        let function =
            unsafe { result::module::get_function(self.modules[&text], c_text(entry.symbol())?) }
                .map_err(failed("find a kernel"))?;
        // L1 gets what shared memory leaves. Left alone, the driver makes room for as many workgroups as
        // could run, and an H200 then keeps about a hundred lines in L1, or 1,500, depending on the kernel.
        if entry.kernel.keeps_to_one_unit() {
            let split =
                sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
            // SAFETY: the function was just returned by the driver.
            unsafe { result::function::set_function_attribute(function, split, 0) }
                .map_err(failed("give L1 the most room"))?;
        }
        Ok(function)
    }

    unsafe fn launch(
        &mut self,
        entry: &Entry,
        function: sys::CUfunction,
        mut arguments: Arguments,
    ) -> Result<()> {
        self.context.bind_to_thread().map_err(failed("select the device"))?;
        let [grid, block] = arguments.shape(entry.kernel.ptx_workgroup()).map(<(_, _, _)>::from);
        // SAFETY: the pointers match the kernel's parameters, and the caller vouches for their values.
        unsafe {
            result::launch_kernel(
                function,
                grid,
                block,
                0,
                ptr::null_mut(),
                &mut arguments.pointers(),
            )
        }
        .map_err(failed("launch a kernel"))
    }

    fn busy_percent(&self) -> Option<u32> {
        let [domain, bus, device] = [
            Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
            Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
            Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        ]
        .map(|attribute| self.context.attribute(attribute).ok());
        nvml::busy_percent(&format!("{:08x}:{:02x}:{:02x}.0", domain?, bus?, device?))
    }

    fn idle(&mut self) -> Result<bool> {
        // SAFETY: the null stream always exists.
        match unsafe { sys::cuStreamQuery(ptr::null_mut()) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => status.result().map(|()| true).map_err(failed("finish a kernel")),
        }
    }
}
