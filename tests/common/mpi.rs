//! The MPI libraries that the tests run on, confined to shared memory and loopback.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Scratch, program_source, project_file};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "Open MPI is its name")]
pub enum Mpi {
    Mpich,
    OpenMpi,
    Intel,
    Mpich5,
    /// MPICH 5's library with the ABI of the MPI standard.
    Standard,
    OpenMpi5,
}

impl Mpi {
    /// Those of the default suite.
    pub const ALL: [Self; 3] = [Self::Mpich, Self::OpenMpi, Self::Intel];
    /// Those that `tests/run --full` adds.
    pub const NEWEST: [Self; 3] = [Self::Mpich5, Self::Standard, Self::OpenMpi5];

    /// The folder into which `tests/run` has installed something.
    pub fn installed(name: &str) -> PathBuf {
        let root = dirs::cache_dir().unwrap().join("traceanalyzer-tests").join(name);
        assert!(root.join("complete").exists(), "{name} is missing; tests/run --full installs it");
        root
    }

    /// Where `tests/run` installs Intel MPI.
    pub fn intel_root() -> PathBuf {
        Self::installed(&format!("intel-mpi-{}", include_str!("intel-mpi-version").trim()))
    }

    /// One of this library's programs (`mpirun`, `mpicc`, `mpicxx`, `mpif90`), with the settings it needs.
    pub fn tool(self, name: &str) -> Command {
        let mut command;
        match self {
            Self::Mpich => {
                command = Command::new(format!("{name}.mpich"));
                command.envs([("UCX_TLS", "sm,self"), ("FI_PROVIDER", "shm"), ("HYDRA_IFACE", "lo")]);
            }
            Self::OpenMpi => {
                command = Command::new(format!("{name}.openmpi"));
                command.envs([
                    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
                    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
                    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
                    // Tests run side by side, so even a small job shares its cores.
                    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
                    ("OMPI_MCA_mpi_yield_when_idle", "1"),
                    ("OMPI_MCA_pml", "ob1"),
                    ("OMPI_MCA_btl", "self,vader"),
                    ("OMPI_MCA_oob_tcp_if_include", "lo"),
                ]);
            }
            Self::Mpich5 | Self::Standard => {
                let root = Self::installed("mpich-5");
                let name = if (self, name) == (Self::Standard, "mpicc") { "mpicc_abi" } else { name };
                command = Command::new(root.join("bin").join(name));
                command.envs([("UCX_TLS", "sm,self"), ("FI_PROVIDER", "shm"), ("HYDRA_IFACE", "lo")]);
                command.envs([("MPICH_CC", "gcc"), ("MPICH_CXX", "g++"), ("MPICH_FC", "gfortran")]);
                command.env("LD_RUN_PATH", root.join("lib"));
            }
            Self::OpenMpi5 => {
                command = Command::new(Self::installed("openmpi-5").join("bin").join(name));
                command.envs([
                    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
                    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
                    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
                    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
                    ("PRTE_MCA_if_include", "lo"),
                    ("OMPI_MCA_mpi_yield_when_idle", "1"),
                    ("OMPI_MCA_pml", "ob1"),
                    ("OMPI_MCA_btl", "self,sm"),
                    ("OMPI_MCA_osc", "sm"),
                ]);
                command.envs([("OMPI_CC", "gcc"), ("OMPI_CXX", "g++"), ("OMPI_FC", "gfortran")]);
            }
            Self::Intel => {
                let root = Self::intel_root();
                let name = match name {
                    "mpicc" => "mpigcc",
                    "mpicxx" => "mpigxx",
                    other => other,
                };
                let mut path = OsString::from(root.join("bin"));
                path.push(":");
                path.push(std::env::var_os("PATH").unwrap());
                command = Command::new(root.join("bin").join(name));
                command.env("PATH", path).env("LD_LIBRARY_PATH", root.join("lib")).env("I_MPI_ROOT", root);
                command.envs([("I_MPI_FABRICS", "shm"), ("I_MPI_HYDRA_IFACE", "lo"), ("I_MPI_PIN", "off")]);
            }
        }
        command.env("OMP_NUM_THREADS", "1");
        command
    }

    /// `mpirun -n RANKS`; add the program and its arguments.
    pub fn launch(self, ranks: u32) -> Command {
        let mut command = self.tool("mpirun");
        command.args(["-n", &ranks.to_string()]);
        command
    }

    /// Compiles a program in which each rank seems to the collector to be on a node of its own, with a clock
    /// that is off; see `own_node.c`.
    #[track_caller]
    pub fn compile_for_nodes(self, scratch: &Scratch, source: impl AsRef<Path>) -> PathBuf {
        let hook = program_source("own_node.c");
        self.compile(scratch, source, &[hook.to_str().unwrap(), "-rdynamic", "-pthread"])
    }

    /// Compiles a C, C++ or Fortran file of `tests/programs/`, or one at an absolute path, into a program in
    /// `scratch` that is named after it. `flags` follow the file, so they may name libraries.
    #[track_caller]
    pub fn compile(self, scratch: &Scratch, source: impl AsRef<Path>, flags: &[&str]) -> PathBuf {
        let source = program_source(source);
        let program = scratch.join(source.file_stem().unwrap());
        let compiler = match source.extension().unwrap().to_str().unwrap() {
            "c" => "mpicc",
            "cpp" => "mpicxx",
            "f" | "f90" | "F90" => "mpif90",
            other => panic!("no compiler for .{other}"),
        };
        let mut command = self.tool(compiler);
        command.arg(&source).arg("-o").arg(&program).args(flags);
        match self {
            Self::Intel if compiler == "mpif90" => {
                command.arg("-I").arg(Self::intel_root().join("include/mpi/gfortran/12.4.0"));
            }
            // Linked in, not preloaded, so that LD_PRELOAD is the test's alone.
            Self::Mpich | Self::Mpich5 | Self::Standard => {
                let object = scratch.user_folder("idle_yield.o");
                let source = project_file("tests/common/idle_yield.c");
                scratch
                    .run(Command::new("gcc").args(["-O2", "-fPIC", "-c", "-o"]).args([&object, &source]))
                    .succeeded();
                command.arg(object).arg("-Wl,--export-dynamic-symbol=ucp_worker_progress");
            }
            _ => {}
        }
        scratch.run(&mut command).succeeded();
        program
    }
}
