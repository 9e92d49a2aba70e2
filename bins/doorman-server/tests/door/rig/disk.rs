//! A disk that fails and forgets, and a clock that moves, for the real binaries.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, process::Command, sync::LazyLock};

use tempfile::TempDir;

use super::Home;

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faulty_disk.so");
    let draft = library.with_extension(std::process::id().to_string());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/door/rig/faulty_disk.c");
    let mut compile = Command::new("cc");
    compile.args(["-Wall", "-Werror", "-shared", "-fPIC", source, "-ldl", "-o"]).arg(&draft);
    assert!(compile.status().unwrap().success());
    fs::rename(draft, &library).unwrap();
    library
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Error,
    Kill,
}

/// What one process did to a home's files.
pub(crate) struct Disk {
    shadow: TempDir,
    root: u64,
}

impl Disk {
    /// Has `fault` strike at the file operation with this number, in what is run in `home`.
    pub(crate) fn under(home: &mut Home, fault: Fault, operation: usize) -> Self {
        let (shadow, root) = (TempDir::new().unwrap(), fs::canonicalize(home.path("")).unwrap());
        home.with_own_clock();
        home.env.extend([
            ("DISK_ROOT", root.display().to_string()),
            ("DISK_SHADOW", shadow.path().display().to_string()),
            ("DISK_FAULT", format!("{fault:?}")),
            ("DISK_FAULT_AT", operation.to_string()),
        ]);
        Self { shadow, root: fs::metadata(root).unwrap().ino() }
    }

    /// The operation that was struck, unless there were too few.
    pub(crate) fn struck(&self) -> Option<String> {
        fs::read_to_string(self.shadow.path().join("0")).ok()
    }

    /// A home with only the names and the contents that were synced.
    pub(crate) fn after_power_loss(&self) -> Home {
        let home = Home::empty();
        self.restore(&self.root.to_string(), &home.path(""));
        home
    }

    fn restore(&self, folder: &str, to: &Path) {
        let synced = |inode: &str| fs::read(self.shadow.path().join(inode)).unwrap_or_default();
        fs::create_dir_all(to).unwrap();
        for line in String::from_utf8(synced(folder)).unwrap().lines() {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["d", inode, name] => self.restore(inode, &to.join(name)),
                [_, inode, name] => fs::write(to.join(name), synced(inode)).unwrap(),
                _ => panic!("{line}"),
            }
        }
    }
}

impl Home {
    /// Lets [`Home::shift_clock`] work on what is started from now on.
    pub(crate) fn with_own_clock(&mut self) {
        let shift = self.aside.path().join("shift");
        self.env.extend([
            ("LD_PRELOAD", LIBRARY.display().to_string()),
            ("CLOCK_SHIFT", shift.display().to_string()),
        ]);
    }

    /// Sets its clock so many days from the real one.
    pub(crate) fn shift_clock(&self, days: i64) {
        // A link's text is read in one call, and replaced in one.
        let [next, shift] = ["next", "shift"].map(|name| self.aside.path().join(name));
        symlink((days * 86_400).to_string(), &next).unwrap();
        fs::rename(next, shift).unwrap();
    }
}
