//! Finds the collector on disk, or unpacks the copy that this executable carries.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

const LIBRARY: &str = "slib/libVT.so";
/// A symbolic link, so that a program which asks for both names loads one collector.
const CHECKING_LIBRARY: &str = "slib/libVTmc.so";
const LINK_SCRIPT: &str = "lib/libVT.a";
const RANK_STARTER: &str = "libexec/start-rank";

/// A file that `build.rs` has built.
macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("COLLECTOR_FOLDER"), "/", $name))
    };
}

/// All that goes into `$VT_ROOT`.
const CARRIED: &[(&str, &[u8])] = &[
    // Libraries
    (LIBRARY, built!("libVT.so")),
    ("slib/libVTnull.so", built!("libVTnull.so")),
    // Headers
    ("include/VT.h", include_bytes!("../../assets/include/VT.h")),
    ("include/VT.inc", include_bytes!("../../assets/include/VT.inc")),
    // What the linker takes for `-lVT`, `-lVTmc` and `-lVTnull`
    (LINK_SCRIPT, built!("libVT.a")),
    ("lib/libVT-stubs.o", built!("libVT-stubs.o")),
    ("lib/libVT-imports.so", built!("libVT-imports.so")),
    ("lib/libVTmc.a", built!("libVTmc.a")),
    ("lib/libVTmc-imports.so", built!("libVTmc-imports.so")),
    ("lib/libVTnull.a", b"INPUT(../slib/libVTnull.so)\n"),
    // Scripts
    (RANK_STARTER, include_bytes!("start-rank")),
];

/// A folder that holds the collector: `$VT_ROOT`. Its path is fit for `LD_PRELOAD`.
pub struct Installation {
    root: PathBuf,
    /// Why it lies in this node's temporary folder, where other nodes will not find it.
    pub confined_because: Option<String>,
}

impl Installation {
    pub fn find() -> anyhow::Result<Self> {
        let executable = std::env::current_exe().unwrap_or_default();
        let mut beside = executable.ancestors().skip(1).take(2);
        match beside.find(|root| root.join(LIBRARY).is_file() && is_plain(root)) {
            Some(root) => Ok(Self { root: root.to_owned(), confined_because: None }),
            None => Self::unpacked(),
        }
    }

    fn unpacked() -> anyhow::Result<Self> {
        let in_data_folder = || {
            let data = dirs::data_dir().context("there is no home folder")?;
            unpack(&data.join("traceanalyzer"))
        };
        match in_data_folder() {
            Ok(root) => Ok(Self { root, confined_because: None }),
            Err(cause) => match private_temporary_folder().and_then(|folder| unpack(&folder)) {
                Ok(root) => Ok(Self { root, confined_because: Some(format!("{cause:#}")) }),
                Err(second) => bail!("{cause:#}, and {second:#}; set XDG_DATA_HOME to another folder"),
            },
        }
    }

    /// Writes the carried files that `root` lacks.
    pub fn write(root: &Path) -> anyhow::Result<()> {
        for &(name, content) in CARRIED {
            let path = root.join(name);
            if !fs::read(&path).is_ok_and(|found| found == content) {
                let mode = if name == RANK_STARTER || name.ends_with(".so") { 0o755 } else { 0o644 };
                write_atomically(&path, content, mode)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        let checking = root.join(CHECKING_LIBRARY);
        link(Path::new("libVT.so"), &checking).with_context(|| format!("cannot write {}", checking.display()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn library(&self) -> PathBuf {
        self.root.join(LIBRARY)
    }

    pub fn library_folder(&self) -> PathBuf {
        self.root.join("slib")
    }

    pub fn header_folder(&self) -> PathBuf {
        self.root.join("include")
    }

    /// For `-L`. The library itself will do for a shared MPI.
    pub fn link_folder(&self) -> PathBuf {
        if self.root.join(LINK_SCRIPT).is_file() { self.root.join("lib") } else { self.library_folder() }
    }

    /// A folder for `-L`, in which `libVT.so` can be preloaded too.
    ///
    /// No plain folder is both. The linker would take a `libVT.so` in it for `-lVT`, and the functions of a static MPI
    /// overrule those of any shared library. But `LD_PRELOAD` is a list, so the name has a colon:
    /// `…/libVT.so:$VT_ROOT/slib` leads to the link folder, and with `/libVT.so` after it names the collector twice.
    pub fn shared_library_folder(&self) -> PathBuf {
        let make = |base: &Path| -> io::Result<PathBuf> {
            // Nodes may reach one folder by different paths.
            let own =
                format!("paths/{:08x}/libVT.so", crc32fast::hash(self.root.as_os_str().as_encoded_bytes()));
            let library = base.join(own);
            let folder = PathBuf::from(format!("{}:{}", library.display(), self.library_folder().display()));
            link(&self.library(), &library)?;
            link(&self.link_folder(), &folder).map(|()| folder)
        };
        let has_link_files = self.link_folder() != self.library_folder();
        let made =
            has_link_files.then(|| make(&self.root).ok().or_else(|| make(&Self::unpacked().ok()?.root).ok()));
        made.flatten().unwrap_or_else(|| self.link_folder())
    }

    /// The script through which Open MPI starts each rank.
    pub fn rank_starter(&self) -> anyhow::Result<PathBuf> {
        let own = self.root.join(RANK_STARTER);
        Ok(if own.is_file() { own } else { Self::unpacked()?.root.join(RANK_STARTER) })
    }
}

/// The loader splits paths at spaces, colons and semicolons and expands `$`, with no way to quote them.
/// Launchers and compiler wrappers hand them to shells unquoted, and `-Wl` splits at commas.
fn is_plain(path: &Path) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
    path.is_absolute() && path.to_str().is_some_and(|path| path.chars().all(is_plain))
}

/// Named by content, so that a new version never replaces the library under a running job.
fn unpack(folder: &Path) -> anyhow::Result<PathBuf> {
    ensure!(is_plain(folder), "the loader cannot take a path like {}", folder.display());
    let mut hasher = crc32fast::Hasher::new();
    CARRIED.iter().for_each(|(_, content)| hasher.update(content));
    let root = folder.join(format!("collector-{}-{:08x}", env!("CARGO_PKG_VERSION"), hasher.finalize()));
    Installation::write(&root)?;
    Ok(root)
}

fn link(target: &Path, name: &Path) -> io::Result<()> {
    fs::create_dir_all(name.parent().expect("links lie in a folder"))?;
    symlink(target, name).or_else(|error| if name.exists() { Ok(()) } else { Err(error) })
}

fn write_atomically(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let folder = path.parent().expect("carried files lie in a folder");
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    // Of jobs that start together the first wins. On NFS, replacing its file would crash its ranks.
    match file.persist_noclobber(path) {
        Ok(_) => Ok(()),
        Err(_) if fs::read(path).is_ok_and(|found| found == content) => Ok(()),
        Err(refused) => Ok(refused.file.persist(path).map(drop)?),
    }
}

fn private_temporary_folder() -> anyhow::Result<PathBuf> {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    let folder = std::env::temp_dir().join(format!("traceanalyzer-{user}"));
    let metadata = (DirBuilder::new().recursive(true).mode(0o700).create(&folder))
        .and_then(|()| folder.symlink_metadata())
        .with_context(|| format!("cannot create {}", folder.display()))?;
    // Whoever can write there could run code in this user's jobs.
    let is_private = metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o022 == 0;
    ensure!(is_private, "others can write to {}", folder.display());
    Ok(folder)
}
