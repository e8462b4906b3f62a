//! Finds ROCm's installations and opens their libraries at run time, so that building needs none.

use std::error::Error as _;
use std::path::{Path, PathBuf};

use libloading::Library;

/// Declares a struct of C functions, and `load`, which fills it from a library by the fields' names.
macro_rules! function_table {
    ($table:ident { $($name:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            /// # Safety
            ///
            /// The library's functions of these names must have these signatures.
            unsafe fn load(library: &'static libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self {$(
                    // SAFETY: the caller vouches for the signature, and the library is never unloaded.
                    $name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it has no function ", stringify!($name)))?,
                )*})
            }
        }
    };
}
pub(crate) use function_table;

/// Folders that may hold an installation, the preferred one first.
pub fn roots() -> Vec<PathBuf> {
    let named = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(std::env::var_os);
    let mut roots: Vec<PathBuf> =
        named.filter(|path| !path.is_empty()).map(PathBuf::from).collect();
    roots.push("/opt/rocm".into());
    roots.extend(newest_first(Path::new("/opt"), "rocm-"));
    roots.into_iter().flat_map(with_cores).collect()
}

/// From ROCm 7.14 on the files lie in `core-VERSION`, and only a meta package links them to the root.
fn with_cores(root: PathBuf) -> Vec<PathBuf> {
    let (current, versions) = (root.join("core"), newest_first(&root, "core-"));
    [root].into_iter().chain(current.is_dir().then_some(current)).chain(versions).collect()
}

/// The entries of `folder` that are named `prefix` and a version.
pub fn newest_first(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let versioned = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let parts = name.strip_prefix(prefix)?.split(['.', '-']);
        let version: Vec<u32> = parts.map_while(|part| part.parse().ok()).collect();
        (!version.is_empty()).then(|| (version, entry.path()))
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(versioned).collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// Opens the first of `sonames` that the process already has, else the first in [`roots`], else the
/// first on the loader's path. The error lists the files that exist and cannot be loaded.
pub fn open(sonames: &[&str]) -> Result<&'static Library, Vec<String>> {
    // Two copies of one ROCm library in a process would each claim the driver.
    if let Some(library) = sonames.iter().find_map(|soname| resident(soname)) {
        return Ok(library);
    }
    let folders = roots().into_iter().flat_map(|root| [root.join("lib"), root.join("lib64")]);
    let installed = folders.flat_map(|folder| sonames.iter().map(move |name| folder.join(name)));
    let mut faults = Vec::new();
    for path in installed.filter(|path| path.exists()).chain(sonames.iter().map(PathBuf::from)) {
        match open_file(&path) {
            Ok(library) => return Ok(library),
            Err(fault) if fault.starts_with(&format!("{}: cannot open", path.display())) => {}
            Err(fault) if path.exists() => faults.push(format!("{}: {fault}", path.display())),
            // Other loaders word a missing file in their own ways.
            Err(fault) if cfg!(target_env = "gnu") => faults.push(fault),
            Err(_) => {}
        }
    }
    Err(faults)
}

/// Opens one library for good: ROCm's start threads and register exit handlers.
pub fn open_file(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: the initialisers of ROCm's libraries have no preconditions.
    match unsafe { Library::new(path) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(error.source().map_or(error.to_string(), ToString::to_string)),
    }
}

/// A library that the process has loaded already.
#[cfg(target_os = "linux")]
pub fn resident(soname: &str) -> Option<&'static Library> {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
    // SAFETY: RTLD_NOLOAD loads nothing, so no initialiser runs.
    let library = unsafe { libloading::os::unix::Library::open(Some(soname), flags) };
    Some(Box::leak(Box::new(library.ok()?.into())))
}

#[cfg(not(target_os = "linux"))]
pub fn resident(_soname: &str) -> Option<&'static Library> {
    None
}

/// The text of a fixed-size C string, which may lack its terminator.
pub fn c_text(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_numbers() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["rocm-6.2.4", "rocm-6.10.0", "rocm-5.7.1", "rocm-docs", "cuda-12"] {
            std::fs::create_dir(folder.path().join(name)).unwrap();
        }
        let expected = ["rocm-6.10.0", "rocm-6.2.4", "rocm-5.7.1"];
        assert_eq!(
            newest_first(folder.path(), "rocm-"),
            expected.map(|name| folder.path().join(name))
        );
    }

    #[test]
    fn a_root_is_followed_by_its_cores() {
        let root = tempfile::tempdir().unwrap();
        for name in ["core-7.14", "core-10.0", "core", "lib"] {
            std::fs::create_dir(root.path().join(name)).unwrap();
        }
        let expected = ["", "core", "core-10.0", "core-7.14"].map(|name| root.path().join(name));
        assert_eq!(with_cores(root.path().to_owned()), expected);
    }

    #[test]
    fn an_absent_library_is_no_fault() {
        assert_eq!(open(&["libsetclash-absent.so.1"]).unwrap_err(), [""; 0]);
    }
}
