//! AMD's code object manager, which every HIP installation has. The calls are those of `amd_comgr.h`.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;
use std::sync::OnceLock;

use super::{TRIPLE, Tool, first_complaint};
use crate::rocm::{self, function_table};

const SONAMES: [&str; 3] = ["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"];
const KIND_SOURCE: u32 = 1;
const KIND_LOG: u32 = 5;
const KIND_EXECUTABLE: u32 = 8;

/// Data, a data set or an action's settings.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Handle(u64);

function_table!(Api {
    amd_comgr_get_version(*mut usize, *mut usize);
    amd_comgr_create_data(u32, *mut Handle) -> u32;
    amd_comgr_release_data(Handle) -> u32;
    amd_comgr_set_data(Handle, usize, *const c_char) -> u32;
    amd_comgr_set_data_name(Handle, *const c_char) -> u32;
    amd_comgr_get_data(Handle, *mut usize, *mut c_char) -> u32;
    amd_comgr_create_data_set(*mut Handle) -> u32;
    amd_comgr_destroy_data_set(Handle) -> u32;
    amd_comgr_data_set_add(Handle, Handle) -> u32;
    amd_comgr_action_data_get_data(Handle, u32, usize, *mut Handle) -> u32;
    amd_comgr_create_action_info(*mut Handle) -> u32;
    amd_comgr_destroy_action_info(Handle) -> u32;
    amd_comgr_action_info_set_isa_name(Handle, *const c_char) -> u32;
    amd_comgr_action_info_set_option_list(Handle, *const *const c_char, usize) -> u32;
    amd_comgr_action_info_set_logging(Handle, bool) -> u32;
    amd_comgr_do_action(u32, Handle, Handle, Handle) -> u32;
});

#[derive(Clone, Copy)]
struct Comgr {
    api: Api,
    version: (usize, usize),
    assemble_action: u32,
    link_action: u32,
}

pub fn find() -> Result<Box<dyn Tool>, String> {
    static COMGR: OnceLock<Result<Comgr, String>> = OnceLock::new();
    Ok(Box::new(COMGR.get_or_init(Comgr::load).clone()?))
}

/// ASSEMBLE_SOURCE_TO_RELOCATABLE and LINK_RELOCATABLE_TO_EXECUTABLE, which version 3 renumbered.
fn actions(major: usize) -> Option<(u32, u32)> {
    match major {
        2 => Some((10, 9)),
        3 => Some((8, 7)),
        _ => None,
    }
}

fn check(status: u32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        2 => Err("it does not know the target or an option".to_owned()),
        3 => Err("it ran out of memory".to_owned()),
        _ => Err(format!("it failed with status {status}")),
    }
}

/// A handle that is released when dropped.
struct Owned {
    handle: Handle,
    release: unsafe extern "C" fn(Handle) -> u32,
}

impl Owned {
    fn new(
        create: impl FnOnce(*mut Handle) -> u32,
        release: unsafe extern "C" fn(Handle) -> u32,
    ) -> Result<Self, String> {
        let mut handle = Handle(0);
        check(create(&raw mut handle))?;
        Ok(Self { handle, release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is live, `release` is the call for its kind, and this is its last use.
        unsafe { (self.release)(self.handle) };
    }
}

impl Comgr {
    fn load() -> Result<Self, String> {
        let library = rocm::open(&SONAMES).map_err(|faults| match faults.first() {
            Some(fault) => format!("libamd_comgr cannot be loaded: {fault}"),
            None => "libamd_comgr was not found".to_owned(),
        })?;
        // SAFETY: the table follows `amd_comgr.h`.
        let api =
            unsafe { Api::load(library) }.map_err(|fault| format!("libamd_comgr: {fault}"))?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe { (api.amd_comgr_get_version)(&raw mut major, &raw mut minor) };
        let (assemble_action, link_action) =
            actions(major).ok_or(format!("comgr {major}.{minor} is neither version 2 nor 3"))?;
        Ok(Self { api, version: (major, minor), assemble_action, link_action })
    }

    fn new_set(&self) -> Result<Owned, String> {
        // SAFETY: `out` points to a live handle.
        let create = |out| unsafe { (self.api.amd_comgr_create_data_set)(out) };
        Owned::new(create, self.api.amd_comgr_destroy_data_set)
    }

    fn source_set(&self, text: &str) -> Result<Owned, String> {
        let api = &self.api;
        // SAFETY: `out` points to a live handle.
        let create = |out| unsafe { (api.amd_comgr_create_data)(KIND_SOURCE, out) };
        let (data, set) = (Owned::new(create, api.amd_comgr_release_data)?, self.new_set()?);
        // SAFETY: the handles are live, comgr copies the text and the name, and the set keeps its own reference.
        unsafe {
            check((api.amd_comgr_set_data)(data.handle, text.len(), text.as_ptr().cast()))?;
            check((api.amd_comgr_set_data_name)(data.handle, c"kernels.s".as_ptr()))?;
            check((api.amd_comgr_data_set_add)(set.handle, data.handle))?;
        }
        Ok(set)
    }

    fn act(
        &self,
        action: u32,
        target: &str,
        options: &[*const c_char],
        input: &Owned,
    ) -> Result<Owned, String> {
        let api = &self.api;
        let isa = CString::new(format!("{TRIPLE}--{target}")).map_err(|cause| cause.to_string())?;
        // SAFETY: `out` points to a live handle.
        let create = |out| unsafe { (api.amd_comgr_create_action_info)(out) };
        let (info, output) =
            (Owned::new(create, api.amd_comgr_destroy_action_info)?, self.new_set()?);
        // SAFETY: the handles are live, and the name and the options are C strings that comgr copies.
        let status = unsafe {
            check((api.amd_comgr_action_info_set_isa_name)(info.handle, isa.as_ptr()))?;
            check((api.amd_comgr_action_info_set_option_list)(
                info.handle,
                options.as_ptr(),
                options.len(),
            ))?;
            check((api.amd_comgr_action_info_set_logging)(info.handle, true))?;
            (api.amd_comgr_do_action)(action, info.handle, input.handle, output.handle)
        };
        check(status).map_err(|fault| {
            let log = self.bytes(&output, KIND_LOG).unwrap_or_default();
            first_complaint(&String::from_utf8_lossy(&log)).unwrap_or(fault)
        })?;
        Ok(output)
    }

    /// The first item of a kind in a set.
    fn bytes(&self, set: &Owned, kind: u32) -> Result<Vec<u8>, String> {
        let api = &self.api;
        // SAFETY: the set is live, and `out` points to a live handle.
        let fetch = |out| unsafe { (api.amd_comgr_action_data_get_data)(set.handle, kind, 0, out) };
        let data = Owned::new(fetch, api.amd_comgr_release_data)?;
        let mut size = 0;
        // SAFETY: with no buffer, the call only writes the size.
        check(unsafe { (api.amd_comgr_get_data)(data.handle, &raw mut size, null_mut()) })?;
        let mut bytes = vec![0u8; size];
        // SAFETY: the buffer holds `size` bytes.
        check(unsafe {
            (api.amd_comgr_get_data)(data.handle, &raw mut size, bytes.as_mut_ptr().cast())
        })?;
        Ok(bytes)
    }
}

impl Tool for Comgr {
    fn version(&self) -> String {
        format!("comgr {}.{}", self.version.0, self.version.1)
    }

    fn build(&self, target: &str, text: &str) -> Result<Vec<u8>, String> {
        let options = [c"-mcode-object-version=4".as_ptr()];
        let relocatable =
            self.act(self.assemble_action, target, &options, &self.source_set(text)?)?;
        self.bytes(&self.act(self.link_action, target, &[], &relocatable)?, KIND_EXECUTABLE)
    }
}
