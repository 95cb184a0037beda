//! The analysis against a simulator of MPI programs, which knows each wait and can run the program again.

mod program;
mod properties;
