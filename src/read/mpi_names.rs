//! MPI functions go by the name of the C binding, however another tool spelt them.

/// `MPI_Send` for `MPI_Send`, TAU's `MPI_Send() C`, and Fortran's `mpi_send_` or `MPI_SEND`. `None` for a name
/// that is no MPI function's, such as a program's own `mpi_setup`.
pub fn c_binding_name(name: &str) -> Option<String> {
    let name = name.split_once('(').map_or(name, |(name, _)| name).trim_end();
    let rest = match name.strip_prefix("MPI_") {
        Some(rest) if rest.contains(|c: char| c.is_ascii_lowercase()) => {
            return is_identifier(rest).then(|| name.into());
        }
        Some(capitals) => capitals,
        None => name.strip_prefix("mpi_")?.strip_suffix('_')?,
    };
    let rest = rest.trim_end_matches('_').to_ascii_lowercase();
    let (first, others) = rest.split_at_checked(1).filter(|_| is_identifier(&rest))?;
    let family = rest.split('_').next()?;
    is_family(family).then(|| format!("MPI_{}{others}", first.to_ascii_uppercase()))
}

fn is_identifier(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether the standard has functions that begin with this word. Fortran programs name their own routines
/// `mpi_something` too, and only this tells them apart.
fn is_family(word: &str) -> bool {
    const FAMILIES: &str = "abort accumulate add aint allgather alloc allreduce alltoall attr barrier bcast bsend buffer \
        cancel cart cartdim close comm compare dims dist errhandler error exscan fetch file finalize finalized free gather \
        get graph graphdims grequest group info init initialized intercomm is keyval lookup mprobe mrecv neighbor op open \
        pack parrived pcontrol pready precv probe psend publish put query raccumulate recv reduce register request rget \
        rput rsend scan scatter send sendrecv session ssend start status test topo type unpack unpublish wait win wtick wtime";
    let known = |word: &str| {
        let stems =
            ["", "v", "w", "all", "any", "some"].into_iter().filter_map(|ending| word.strip_suffix(ending));
        stems.into_iter().any(|stem| FAMILIES.split(' ').any(|family| family == stem))
    };
    known(word) || word.strip_prefix('i').is_some_and(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_become_the_c_name() {
        for (spelt, expected) in [
            ("MPI_T_init_thread", Some("MPI_T_init_thread")),
            ("MPI_Send() C", Some("MPI_Send")),
            ("mpi_iallgatherv_", Some("MPI_Iallgatherv")),
            ("MPI_COMM_RANK", Some("MPI_Comm_rank")),
            ("mpi_waitall__", Some("MPI_Waitall")),
            ("mpi_setup_", None),
            ("mpi_send", None),
            ("MPI_Helper::run", None),
            ("MPI_", None),
        ] {
            assert_eq!(c_binding_name(spelt).as_deref(), expected, "{spelt}");
        }
    }
}
