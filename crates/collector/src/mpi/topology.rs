//! Whom a rank exchanges data with in a neighbourhood collective.

use std::ffi::c_int;

use super::{Handle, Mpi};

/// The numbers of the blocks in the buffers that belong to a process, and not to `MPI_PROC_NULL`.
#[derive(Debug, Default)]
pub struct Neighbours {
    pub sources: Vec<usize>,
    pub targets: Vec<usize>,
}

impl Mpi {
    /// None if the communicator has no topology.
    pub fn neighbours(&self, communicator: Handle, own_rank: usize) -> Neighbours {
        let (queries, [cartesian, graph, distributed]) = (&self.queries, self.abi.topologies);
        let blocks = |count: c_int| (0..count.max(0) as usize).collect::<Vec<_>>();
        let (mut kind, mut count, mut targets) = (0, 0, 0);
        // SAFETY: the program vouches for the communicator, and each question suits its kind of topology.
        unsafe {
            (queries.Topo_test)(communicator, &mut kind);
            if kind == cartesian {
                (queries.Cartdim_get)(communicator, &mut count);
                let ranks = (0..count).flat_map(|dimension| {
                    let (mut below, mut above) = (0, 0);
                    (queries.Cart_shift)(communicator, dimension, 1, &mut below, &mut above);
                    [below, above]
                });
                let present = ranks.enumerate().filter(|&(_, rank)| rank != self.abi.proc_null);
                let sources: Vec<_> = present.map(|(block, _)| block).collect();
                Neighbours { targets: sources.clone(), sources }
            } else if kind == graph {
                (queries.Graph_neighbors_count)(communicator, own_rank as c_int, &mut count);
                Neighbours { sources: blocks(count), targets: blocks(count) }
            } else if kind == distributed {
                (queries.Dist_graph_neighbors_count)(communicator, &mut count, &mut targets, &mut 0);
                Neighbours { sources: blocks(count), targets: blocks(targets) }
            } else {
                Neighbours::default()
            }
        }
    }
}
