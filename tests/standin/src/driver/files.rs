//! Replacements for the C library's functions that take a path. A path that belongs to the GPU
//! driver is led into the invented tree; any other passes through untouched.
//!
//! `open` is variadic in C. On x86-64 and AArch64 Linux its mode arrives as a fixed argument would.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::settings::{if_active, settings};
use super::{allocations, drm, fatal, topology};

const DRIVER_PATHS: [&str; 6] = [
    "/dev/kfd",
    "/dev/dri",
    "/sys/devices/virtual/kfd",
    "/sys/class/kfd",
    "/sys/class/drm",
    "/sys/module/amdgpu",
];

/// A path that the stand-in answers for.
struct Planted {
    path: CString,
    device: Option<Device>,
}

#[derive(Clone, Copy)]
enum Device {
    Kfd,
    /// Of the card with this index.
    RenderNode(usize),
}

impl Device {
    fn at(path: &[u8], cards: usize) -> Option<Self> {
        if path == b"/dev/kfd" {
            return Some(Self::Kfd);
        }
        let minor: usize =
            str::from_utf8(path.strip_prefix(b"/dev/dri/renderD")?).ok()?.parse().ok()?;
        minor
            .checked_sub(topology::FIRST_RENDER_MINOR)
            .filter(|&card| card < cards)
            .map(Self::RenderNode)
    }

    fn is_denied(self) -> bool {
        match self {
            Self::Kfd => settings().faults.no_kfd_permission,
            Self::RenderNode(_) => settings().faults.no_render_permission,
        }
    }
}

/// # Safety
/// `path` must be null or a C string.
unsafe fn planted(path: *const c_char) -> Option<Planted> {
    // SAFETY: the caller's promise.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?.to_bytes();
    let is_under = |folder: &&str| {
        path.strip_prefix(folder.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    };
    DRIVER_PATHS.into_iter().find(is_under)?;
    let device = Device::at(path, if_active()?.cards.len());
    let path = CString::new([topology::root().as_os_str().as_bytes(), path].concat()).ok()?;
    Some(Planted { path, device })
}

/// The definition that this library hides. No lock guards `cache`: allocators open files too.
pub(super) fn next_definition(cache: &AtomicPtr<c_void>, name: &str) -> *mut c_void {
    assert!(name.ends_with('\0'));
    let mut function = cache.load(Ordering::Relaxed);
    if function.is_null() {
        // SAFETY: `name` is terminated.
        function = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) };
        if function.is_null() {
            fatal(format!("the C library has no {name}"));
        }
        cache.store(function, Ordering::Relaxed);
    }
    function
}

pub(super) fn fail_with(errno: c_int) -> c_int {
    // SAFETY: the pointer is to this thread's `errno`.
    unsafe { *libc::__errno_location() = errno };
    -1
}

/// Defines functions that swap `$path` for its planted twin and call the hidden definition.
/// For a planted path, `$intercept` may give the answer instead.
macro_rules! redirect {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, $path:ident, $intercept:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            let next = next_definition(&NEXT, concat!(stringify!($name), "\0"));
            // SAFETY: the hidden definition has this signature.
            let next: unsafe extern "C" fn($($type),*) -> $result = unsafe { std::mem::transmute(next) };
            // SAFETY: the caller owes the C library a C string here.
            let planted = unsafe { planted($path) };
            if let Some(answer) = planted.as_ref().and_then($intercept) {
                return answer;
            }
            let $path = planted.as_ref().map_or($path, |planted| planted.path.as_ptr());
            // SAFETY: these are the caller's arguments, but for a path that outlives the call.
            unsafe { next($($argument),*) }
        }
    )*};
}

fn open_device(planted: &Planted) -> Option<c_int> {
    let device = planted.device?;
    if device.is_denied() {
        return Some(fail_with(libc::EACCES));
    }
    let descriptor = allocations::open_backing_file();
    if let Device::RenderNode(card) = device {
        drm::note_render_node(descriptor, card);
    }
    Some(descriptor)
}

fn deny(planted: &Planted, mode: c_int) -> Option<c_int> {
    (mode != libc::F_OK && planted.device?.is_denied()).then(|| fail_with(libc::EACCES))
}

type Text = *const c_char;
type Opaque = *mut c_void;

redirect! {
    fn open(path: Text, flags: c_int, mode: c_uint) -> c_int, path, open_device;
    fn open64(path: Text, flags: c_int, mode: c_uint) -> c_int, path, open_device;
    fn __open_2(path: Text, flags: c_int) -> c_int, path, open_device;
    fn __open64_2(path: Text, flags: c_int) -> c_int, path, open_device;
    fn openat(folder: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int, path, open_device;
    fn openat64(folder: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int, path, open_device;
    fn access(path: Text, mode: c_int) -> c_int, path, |planted| deny(planted, mode);
    fn eaccess(path: Text, mode: c_int) -> c_int, path, |planted| deny(planted, mode);
    fn faccessat(folder: c_int, path: Text, mode: c_int, flags: c_int) -> c_int, path, |planted| deny(planted, mode);
    fn fopen(path: Text, mode: Text) -> Opaque, path, |_| None;
    fn fopen64(path: Text, mode: Text) -> Opaque, path, |_| None;
    fn opendir(path: Text) -> Opaque, path, |_| None;
    fn realpath(path: Text, resolved: Opaque) -> Opaque, path, |_| None;
    fn getxattr(path: Text, name: Text, value: Opaque, size: usize) -> isize, path, |_| None;
    fn lgetxattr(path: Text, name: Text, value: Opaque, size: usize) -> isize, path, |_| None;
    fn stat(path: Text, status: Opaque) -> c_int, path, |_| None;
    fn stat64(path: Text, status: Opaque) -> c_int, path, |_| None;
    fn lstat(path: Text, status: Opaque) -> c_int, path, |_| None;
    fn lstat64(path: Text, status: Opaque) -> c_int, path, |_| None;
    fn fstatat(folder: c_int, path: Text, status: Opaque, flags: c_int) -> c_int, path, |_| None;
    fn fstatat64(folder: c_int, path: Text, status: Opaque, flags: c_int) -> c_int, path, |_| None;
    fn statx(folder: c_int, path: Text, flags: c_int, mask: c_uint, status: Opaque) -> c_int, path, |_| None;
}
