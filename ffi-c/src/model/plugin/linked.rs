//! Notices when a plug-in would run with an old version of a library that it is linked with.
//!
//! Such a library cannot be copied as the plug-in is, because the host may use it too. While one is
//! loaded, the system gives it to every plug-in that asks for its name.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::elf;

/// A hash of each library that a plug-in brought into the process, by its name.
static BROUGHT: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

/// Checks the libraries that the plug-in at `path` finds outside the system's folders.
pub(super) fn require_current(code: &[u8], path: &Path) -> Result<(), String> {
    let mut found = BTreeMap::new();
    find(code, path, &mut found);
    let mut brought = BROUGHT.lock().unwrap_or_else(PoisonError::into_inner);
    for (name, (file, hash)) in found {
        if !is_loaded(&name) {
            brought.insert(name, hash);
        } else if brought.get(&name).is_some_and(|&loaded| loaded != hash) {
            return Err(format!(
                "it needs {}, but an earlier plug-in has loaded another version of {name}: link \
                 that library statically, free the earlier models, or use a new process",
                file.display()
            ));
        }
    }
    Ok(())
}

/// The files of those libraries, in the order of their names.
pub fn linked_libraries(code: &[u8], path: &Path) -> Vec<PathBuf> {
    let mut found = BTreeMap::new();
    find(code, path, &mut found);
    found.into_values().map(|(file, _)| file).collect()
}

fn find(code: &[u8], path: &Path, found: &mut BTreeMap<String, (PathBuf, u64)>) {
    let origin = path.parent().unwrap_or(path).to_string_lossy();
    let from_environment = std::env::var("LD_LIBRARY_PATH").ok();
    let lists = from_environment.as_deref().into_iter().chain(elf::run_paths(code));
    let folders: Vec<_> = lists
        .flat_map(|list| list.split(':'))
        .map(|folder| folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin))
        .collect();
    for name in elf::needed(code) {
        // A name with a slash is a path.
        let as_path = name.contains('/').then(|| PathBuf::from(name));
        let in_folders = folders.iter().map(|folder| Path::new(folder).join(name));
        let file = as_path.into_iter().chain(in_folders).find(|file| file.is_file());
        if let Some(file) = file.filter(|_| !found.contains_key(name))
            && let Ok(library) = std::fs::read(&file)
        {
            let mut hasher = DefaultHasher::new();
            library.hash(&mut hasher);
            found.insert(name.into(), (file.clone(), hasher.finish()));
            find(&library, &file, found);
        }
    }
}

#[cfg(target_os = "linux")]
fn is_loaded(name: &str) -> bool {
    use libloading::os::unix::{Library, RTLD_LAZY};
    const RTLD_NOLOAD: i32 = 4;
    // SAFETY: with this flag, nothing is loaded and no code runs.
    unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_NOLOAD) }.is_ok()
}

#[cfg(not(target_os = "linux"))]
fn is_loaded(_: &str) -> bool {
    false
}
