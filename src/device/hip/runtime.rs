//! Allocations, modules and launches on one HIP device.

use std::collections::HashMap;
use std::ffi::{CString, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use super::api::{self, Api, Function, Module};
use super::discovery::Sighting;
use super::kfd;
use super::status::Status;
use crate::cache::Target;
use crate::device::gpu::{Entry, Mapped, Runtime};
use crate::error::{Error, Result};
use crate::kernel::abi::Arguments;
use crate::kernel::{Assembler, Index, code_object};
use crate::record::Memory;

pub struct Hip {
    api: Api,
    ordinal: c_int,
    render_minor: Option<u64>,
    target: &'static Target,
    /// The device's own name for it, with features: `gfx906:sramecc+:xnack-`.
    target_id: String,
    assembler: Assembler,
    /// Never unloaded: they are small, and unloading would wait for a kernel that has hung.
    modules: Index<Module>,
    /// The pointer that frees each live allocation, by its device address.
    allocations: HashMap<u64, *mut c_void>,
    last_launched: Option<Entry>,
}

impl Hip {
    pub fn new(
        api: Api,
        sighting: &Sighting,
        target: &'static Target,
        assembler: Assembler,
    ) -> Self {
        Self {
            api,
            ordinal: sighting.ordinal as c_int,
            render_minor: sighting.kfd.as_ref().and_then(|kfd| kfd.render_minor),
            target,
            target_id: sighting.target_id.clone(),
            assembler,
            modules: Index::default(),
            allocations: HashMap::new(),
            last_launched: None,
        }
    }

    /// HIP keeps one current device for each thread, and another may have been opened since.
    fn select(&self) -> Result<()> {
        // SAFETY: it takes no pointer, and refuses a wrong ordinal.
        Status(unsafe { (self.api.hipSetDevice)(self.ordinal) }).check("hipSetDevice")
    }

    fn device_address(&self, host: *mut c_void) -> Result<u64> {
        let mut device = null_mut();
        // SAFETY: `host` came from hipHostMalloc, and `device` is a live pointer.
        let status = unsafe { (self.api.hipHostGetDevicePointer)(&raw mut device, host, 0) };
        Status(status).check("hipHostGetDevicePointer").map(|()| device as u64)
    }
}

/// The cause and the remedy of a refused code object.
fn refusal(object: &[u8], symbol: &str, target_id: &str, status: Status) -> String {
    let missing = || {
        (!code_object::has_kernel(object, symbol))
            .then(|| "the code object lacks its descriptor".to_owned())
    };
    match code_object::fault(object, target_id).or_else(missing) {
        Some(fault) => {
            format!("{fault}; try the other assembler, with SETCLASH_ASSEMBLER=comgr or llvm")
        }
        None if status == Status::OUT_OF_MEMORY => status.remedy().to_owned(),
        None => format!(
            "the code object is linked, has version 4 and its metadata, and suits {target_id}, so the runtime is the likely cause; check that libamdhip64, libhsa-runtime64 and libamd_comgr come from one ROCm release that supports this GPU, or {}",
            status.remedy()
        ),
    }
}

// SAFETY: `map_host` returns coherent memory of the size asked for, which only `free` frees.
// Every kernel goes to the null stream, which `idle` asks.
unsafe impl Runtime for Hip {
    type Function = Function;

    fn allocate(&mut self, bytes: u64, memory: Memory) -> Result<Option<u64>> {
        self.select()?;
        let Ok(bytes) = usize::try_from(bytes) else { return Ok(None) };
        let (api, mut pointer) = (&self.api, null_mut());
        let out = &raw mut pointer;
        // SAFETY: each call writes one pointer to `out`.
        let (call, status) = unsafe {
            match memory {
                Memory::Device => ("hipMalloc", (api.hipMalloc)(out, bytes)),
                Memory::Managed => {
                    ("hipMallocManaged", (api.hipMallocManaged)(out, bytes, api::MEM_ATTACH_GLOBAL))
                }
                Memory::Host => {
                    ("hipHostMalloc", (api.hipHostMalloc)(out, bytes, api::HOST_MALLOC_DEFAULT))
                }
            }
        };
        if Status(status) != Status::OUT_OF_MEMORY {
            Status(status).check(call)?;
        }
        if Status(status) == Status::OUT_OF_MEMORY || pointer.is_null() {
            return Ok(None);
        }
        let address =
            if memory == Memory::Host { self.device_address(pointer)? } else { pointer as u64 };
        self.allocations.insert(address, pointer);
        Ok(Some(address))
    }

    unsafe fn free(&mut self, address: u64, memory: Memory) {
        let free = if memory == Memory::Host { self.api.hipHostFree } else { self.api.hipFree };
        if let Some(pointer) = self.allocations.remove(&address) {
            // SAFETY: it came from the matching allocator, and the caller does not use it again.
            unsafe { free(pointer) };
        }
    }

    fn map_host(&mut self, bytes: usize) -> Result<Mapped> {
        self.select()?;
        let (mut pointer, flags) =
            (null_mut(), api::HOST_MALLOC_MAPPED | api::HOST_MALLOC_COHERENT);
        // SAFETY: the call writes one pointer.
        Status(unsafe { (self.api.hipHostMalloc)(&raw mut pointer, bytes, flags) })
            .check("hipHostMalloc")?;
        let host = NonNull::new(pointer.cast()).ok_or_else(|| {
            Error::device(format!(
                "hipHostMalloc gave no memory; {}",
                Status::OUT_OF_MEMORY.remedy()
            ))
        })?;
        let device = self.device_address(pointer)?;
        self.allocations.insert(device, pointer);
        Ok(Mapped { host, device })
    }

    fn load(&mut self, entry: &Entry) -> Result<Function> {
        self.select()?;
        let text = entry.source(self.target);
        let symbol = entry.symbol();
        let object = self.assembler.assemble(&text)?;
        let check = |status| match Status(status) {
            Status::SUCCESS => Ok(()),
            status => Err(Error::device(format!(
                "{} refused the kernel {symbol}, built by {}, with {status}: {}",
                self.api.version(),
                self.assembler.version(),
                refusal(&object, &symbol, &self.target_id, status)
            ))),
        };
        let module = self.modules.get_or_build(self.assembler.key(&text), || {
            let mut module = null_mut();
            // SAFETY: the image is a whole ELF file, which the assembler keeps for the life of the process.
            check(unsafe { (self.api.hipModuleLoadData)(&raw mut module, object.as_ptr().cast()) })
                .map(|()| module)
        })?;
        let name = CString::new(&*symbol).map_err(|cause| Error::system(cause.to_string()))?;
        let mut function = null_mut();
        // SAFETY: the module is loaded, and the name is a C string.
        check(unsafe {
            (self.api.hipModuleGetFunction)(&raw mut function, module, name.as_ptr())
        })?;
        Ok(function)
    }

    unsafe fn launch(
        &mut self,
        entry: &Entry,
        function: Function,
        mut arguments: Arguments,
    ) -> Result<()> {
        self.select()?;
        if self.last_launched.as_ref() != Some(entry) {
            self.last_launched = Some(entry.clone());
        }
        let [[groups, ..], [lanes, ..]] = arguments.shape(entry.kernel.gcn_workgroup());
        let mut pointers = arguments.pointers();
        let launch = self.api.hipModuleLaunchKernel;
        // SAFETY: the pointers match the kernel's metadata and are read before the call returns.
        // The caller vouches for what the kernel touches.
        let status = unsafe {
            launch(
                function,
                groups,
                1,
                1,
                lanes,
                1,
                1,
                0,
                null_mut(),
                pointers.as_mut_ptr(),
                null_mut(),
            )
        };
        Status(status).check(format_args!("the launch of {}", entry.symbol()))
    }

    fn busy_percent(&self) -> Option<u32> {
        kfd::busy_percent(self.render_minor?)
    }

    fn idle(&mut self) -> Result<bool> {
        // SAFETY: the null stream always exists.
        match Status(unsafe { (self.api.hipStreamQuery)(null_mut()) }) {
            Status::SUCCESS => Ok(true),
            Status::NOT_READY => Ok(false),
            status => {
                let symbol = self.last_launched.as_ref().map(Entry::symbol).unwrap_or_default();
                status.check(format_args!("the kernel {symbol}")).map(|()| false)
            }
        }
    }
}
