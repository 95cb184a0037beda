//! Whether the data that one datatype sends is what another expects.

use super::findings::Severity;
use crate::model::{Count, Elements, printable};

/// Two signatures that are equal have shown it long before. The collector writes at most 64 runs.
const MOST_STEPS: usize = 1024;

/// Compares the first `bytes` of the two, each repeated. Where the bits mean the same, it is only a warning.
pub(super) fn mismatch(a: &[Elements], b: &[Elements], mut bytes: u64) -> Option<Severity> {
    if a.iter().chain(b).any(|run| run.name == "MPI_PACKED") {
        return None;
    }
    let (mut runs, mut worst) = ([endless(a), endless(b)], None);
    let mut current = [runs[0].next()?, runs[1].next()?];
    for _ in 0..MOST_STEPS {
        let [(a, a_left), (b, b_left)] = current;
        if bytes == 0 {
            break;
        } else if a.name != b.name {
            if a.name != "MPI_BYTE" && b.name != "MPI_BYTE" && meaning(a) != meaning(b) {
                return Some(Severity::Error);
            }
            worst = Some(Severity::Warning);
        }
        let step = a_left.min(b_left).min(bytes);
        bytes -= step;
        for (run, later) in current.iter_mut().zip(&mut runs) {
            *run = if run.1 == step { later.next()? } else { (run.0, run.1 - step) };
        }
    }
    worst
}

/// Each run with its bytes.
fn endless(signature: &[Elements]) -> impl Iterator<Item = (&Elements, u64)> {
    let bytes = |run: &Elements| run.count.saturating_mul(run.size.into());
    signature.iter().cycle().map(move |run| (run, if signature.len() == 1 { u64::MAX } else { bytes(run) }))
}

/// Types that are equal in this differ only in name or language.
fn meaning(run: &Elements) -> (&'static str, u32) {
    let has = |words: &[&str]| words.iter().any(|word| run.name.contains(word));
    let kind = match () {
        () if has(&["COMPLEX"]) => "complex",
        () if has(&["FLOAT", "DOUBLE", "REAL"]) => "real",
        () if has(&["UNSIGNED", "UINT"]) && run.size > 1 => "unsigned",
        () => "integer",
    };
    (kind, run.size)
}

/// `MPI_INT`, or `{2 × MPI_INT, MPI_DOUBLE}`.
pub(super) fn describe(signature: &[Elements]) -> String {
    const LISTED: usize = 8;
    let describe = |run: &Elements| match run.count {
        1 => printable(&run.name).into_owned(),
        count => format!("{} × {}", Count(count), printable(&run.name)),
    };
    let more = (signature.len() > LISTED).then(|| "…".to_owned());
    let list = signature.iter().take(LISTED).map(describe).chain(more).collect::<Vec<_>>().join(", ");
    if signature.len() == 1 { list } else { format!("{{{list}}}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TYPES: [(&str, u32); 4] = [("MPI_INT", 4), ("MPI_FLOAT", 4), ("MPI_INT32_T", 4), ("MPI_BYTE", 1)];

    #[test]
    fn the_verdict_is_that_of_comparing_byte_by_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let [a, b]: [Vec<Elements>; 2] = [(); 2].map(|()| {
                let runs = (0..random.usize(1..4)).map(|_| (TYPES[random.usize(..4)], random.u64(1..4)));
                runs.map(|((name, size), count)| Elements { name: name.into(), size, count }).collect()
            });
            let bytes = random.usize(..100);
            let [of_a, of_b] = [&a, &b].map(|runs| {
                runs.iter()
                    .flat_map(|it| vec![it.name.as_str(); it.size as usize * it.count as usize])
                    .cycle()
            });
            let verdicts = of_a.zip(of_b).take(bytes).filter(|(a, b)| a != b).map(|(a, b)| {
                let is_error = [a, b].contains(&"MPI_FLOAT") && ![a, b].contains(&"MPI_BYTE");
                if is_error { Severity::Error } else { Severity::Warning }
            });
            assert_eq!(mismatch(&a, &b, bytes as u64), verdicts.min(), "{a:?} {b:?} {bytes}");
        }
    }
}
