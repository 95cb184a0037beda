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
        let present = |ranks: &[c_int]| -> Vec<_> {
            (0..ranks.len()).filter(|&block| ranks[block] != self.abi.proc_null).collect()
        };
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
                let sources = present(&ranks.collect::<Vec<_>>());
                Neighbours { targets: sources.clone(), sources }
            } else if kind == graph {
                (queries.Graph_neighbors_count)(communicator, own_rank as c_int, &mut count);
                Neighbours { sources: blocks(count), targets: blocks(count) }
            } else if kind == distributed {
                (queries.Dist_graph_neighbors_count)(communicator, &mut count, &mut targets, &mut 0);
                // Never empty, since a dangling pointer could pass for `MPI_UNWEIGHTED`.
                let mut lists = [count, count, targets, targets]
                    .map(|count| vec![self.abi.proc_null; count as usize + 1]);
                let [from, from_weights, to, to_weights] = lists.each_mut().map(|list| list.as_mut_ptr());
                (queries.Dist_graph_neighbors)(
                    communicator,
                    count,
                    from,
                    from_weights,
                    targets,
                    to,
                    to_weights,
                );
                Neighbours { sources: present(&lists[0]), targets: present(&lists[2]) }
            } else {
                Neighbours::default()
            }
        }
    }
}
