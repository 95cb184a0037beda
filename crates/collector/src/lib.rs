//! `libVT.so`: records the MPI calls of the program it is loaded into.
