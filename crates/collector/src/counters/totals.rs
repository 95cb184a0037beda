//! What the kernel has counted, and rates from that.

use std::fs;
use std::path::Path;
use std::time::Instant;

/// Since the node was started. `None` for what it does not tell.
pub struct Totals {
    time: Instant,
    /// User, system and idle time.
    cpu: Option<[u64; 3]>,
    disk_bytes: Option<u64>,
    net_bytes: Option<u64>,
}

impl Totals {
    pub fn read() -> Self {
        let text = |path| fs::read_to_string(path).ok();
        // Partitions, arrays and mapped devices repeat what their disks have counted.
        let is_disk =
            |name: &str| Path::new("/sys/block").join(name.replace('/', "!")).join("device").exists();
        Self {
            time: Instant::now(),
            cpu: text("/proc/stat").and_then(|text| cpu_times(&text)),
            disk_bytes: text("/proc/diskstats").map(|text| disk_bytes(&text, is_disk)),
            net_bytes: text("/proc/net/dev").map(|text| net_bytes(&text)),
        }
    }

    pub fn rates_since(&self, before: &Self) -> [Option<f64>; 5] {
        let cpu =
            self.cpu.zip(before.cpu).map(|(now, then)| [0, 1, 2].map(|n| now[n].saturating_sub(then[n])));
        let percent = |n: usize| {
            let total: u64 = cpu?.iter().sum();
            (total > 0).then_some(100.0 * cpu?[n] as f64 / total as f64)
        };
        let seconds = (self.time - before.time).as_secs_f64();
        let rate =
            |now: Option<u64>, then: Option<u64>| Some(now?.checked_sub(then?)? as f64 / 1024.0 / seconds);
        let (disk, net) = (rate(self.disk_bytes, before.disk_bytes), rate(self.net_bytes, before.net_bytes));
        [percent(0), percent(1), percent(2), disk, net]
    }
}

fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map_while(|word| word.parse().ok()).collect()
}

fn cpu_times(stat: &str) -> Option<[u64; 3]> {
    let [user, nice, system, idle, waiting, interrupts, soft_interrupts, stolen, ..] =
        numbers(stat.strip_prefix("cpu ")?)[..]
    else {
        return None;
    };
    Some([user + nice, system + interrupts + soft_interrupts + stolen, idle + waiting])
}

fn disk_bytes(statistics: &str, is_disk: impl Fn(&str) -> bool) -> u64 {
    const SECTOR_BYTES: u64 = 512;
    let sectors = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, name, _, _, read, _, _, _, written, ..] if is_disk(name) => {
            Some(read.parse::<u64>().ok()? + written.parse::<u64>().ok()?)
        }
        _ => None,
    };
    statistics.lines().filter_map(sectors).sum::<u64>() * SECTOR_BYTES
}

fn net_bytes(statistics: &str) -> u64 {
    let bytes = |line: &str| {
        let counts = numbers(line.rsplit_once(':').filter(|(name, _)| name.trim() != "lo")?.1);
        Some(counts.first()? + counts.get(8)?)
    };
    statistics.lines().filter_map(bytes).sum()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn rates_come_from_the_kernels_totals() {
        let disks = "254 0 vda 9 1 4000 5 7 2 96 3 0 1 2\n254 1 vda1 9 1 4000 5 7 2 96 3 0 1 2\n";
        let links = "Inter-| Receive | Transmit\n face |bytes packets\n    lo: 99 1 0 0 0 0 0 0 99 1 0 0 0 0 0 0\n\
                     eth0:4096 3 0 0 0 0 0 0 2048 2 0 0 0 0 0 0\n";
        let before =
            Totals { time: Instant::now(), cpu: Some([10, 0, 0]), disk_bytes: Some(0), net_bytes: Some(0) };
        let now = Totals {
            time: before.time + Duration::from_secs(2),
            cpu: cpu_times("cpu  100 10 20 70 10 0 0 0 5 0\ncpu0 1 2 3\n"),
            disk_bytes: Some(disk_bytes(disks, |name| name == "vda")),
            net_bytes: Some(net_bytes(links)),
        };
        assert_eq!(now.rates_since(&before), [50.0, 10.0, 40.0, 1024.0, 3.0].map(Some));
        let reset = Totals { time: now.time + Duration::from_secs(1), cpu: now.cpu, ..before };
        assert_eq!(reset.rates_since(&now), [None; 5]);
    }
}
