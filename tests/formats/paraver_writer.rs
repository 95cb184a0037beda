//! A small Paraver trace, written as Extrae writes them.

use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::common::Scratch;

pub const PCF: &str = "\
STATES
0    Idle
1    Running
2    Not created
12    I/O
14    Tracing Disabled

STATES_COLOR
1    {0,0,255}

EVENT_TYPE
9   50000001    MPI Point-to-point
VALUES
1   MPI_Send
4   MPI_Irecv
5   MPI_Wait

EVENT_TYPE
9   50000002    MPI Collective Comm
VALUES
7   MPI_Bcast
8   MPI_Barrier

EVENT_TYPE
7  42000050 PAPI_TOT_INS [Instr completed]
0  1000 Iteration

EVENT_TYPE
0    70000001    Caller at level 1
0    70000002    Caller at level 2
0    70000003    Caller at level 3
0    60000018    Executed OpenMP parallel function
0    60000019    User function
VALUES
1 Unresolved
3 exchange..halo_now [exchange_the_halo_now]
4 main
5 sweep

EVENT_TYPE
0    80000001    Caller line at level 1
0    80000002    Caller line at level 2
0    80000003    Caller line at level 3
VALUES
1 0 (Unresolved)
3 71 (halo_exc..ange.f90) [71 (halo_exchange.f90, app)]
4 main.c:9 [src/main.c:9, app]
";

pub const ROW: &str = "\
LEVEL NODE SIZE 2
alpha
beta

LEVEL THREAD SIZE 3
THREAD 1.1.1
THREAD 1.2.1
Worker
";

/// Rank 0 sends from a function of its own and then writes. Rank 1 receives, and opens a parallel region.
pub const PRV: &str = "\
#Paraver (01/02/2026 at 10:30):1000_ns:2(1,2):1:2(1:1,2:2),1
c:1:1:2:1:2
1:1:1:1:1:0:100:1
1:2:1:2:1:0:20:2
1:3:1:2:2:0:410:2
1:2:1:2:1:20:30:11
2:2:1:2:1:20:50000001:4
1:2:1:2:1:30:60:1
2:2:1:2:1:30:50000001:0
2:1:1:1:1:50:60000019:3:1000:7
1:2:1:2:1:60:400:8
2:2:1:2:1:60:50000001:5
1:1:1:1:1:100:200:4
2:1:1:1:1:100:50000001:1:42000050:555
3:1:1:1:1:100:200:2:1:2:1:30:400:5000000000:17
2:1:1:1:1:100:70000002:4:80000002:4:70000001:3:80000001:3:70000003:1:80000003:1
1:1:1:1:1:200:260:12
2:1:1:1:1:200:50000001:0
1:1:1:1:1:260:800:1
2:1:1:1:1:300:60000019:0
1:2:1:2:1:400:420:7
2:2:1:2:1:400:50000001:0:60000001:3
1:3:1:2:2:410:600:1
2:3:1:2:2:410:60000018:5
1:2:1:2:1:420:500:1
2:2:1:2:1:420:60000018:5
1:2:1:2:1:500:510:5
2:2:1:2:1:500:60000006:3
1:2:1:2:1:510:550:1
2:2:1:2:1:510:60000006:6
1:2:1:2:1:550:555:5
2:2:1:2:1:550:60000006:5
1:2:1:2:1:555:700:1
2:2:1:2:1:555:60000006:0
2:3:1:2:2:600:60000018:0
2:2:1:2:1:650:60000018:0
1:2:1:2:1:700:710:7
2:2:1:2:1:710:60000001:0
1:1:1:1:1:800:1000:13
2:1:1:1:1:800:50000002:7:50100001:64:50100002:0:50100004:1
2:1:1:1:1:800:50100003:1
1:2:1:2:1:900:990:13
2:2:1:2:1:900:50000002:7:50100001:0:50100002:64:50100004:1
2:2:1:2:1:990:50000002:0
2:1:1:1:1:1000:50000002:0
";

pub fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// Writes a trace with the labels above.
pub fn write(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let stem = name.split('.').next().unwrap();
    scratch.write(format!("{stem}.pcf"), PCF);
    scratch.write(format!("{stem}.row"), ROW);
    scratch.write(name, content)
}
