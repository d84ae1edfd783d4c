//! Times faultnet beside its peers in one run, and prints the table of docs/performance.md.
//!
//! `cargo bench` runs every part, and `cargo bench -- verdicts scoring` only those named. It needs g++, spin and GNU
//! time, and the corpus and baseline in `../shared` or wherever `FAULTNET_SHARED` says.

mod nets;
mod scoring;
mod untimed;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

struct Bench {
    shared: PathBuf,
    scratch: TempDir,
    /// The baseline's seconds on plant.net.
    unit: f64,
}

struct Measured {
    seconds: f64,
    bytes: f64,
    output: String,
}

impl Measured {
    fn states(&self) -> f64 {
        serde_json::from_str::<serde_json::Value>(&self.output).unwrap()["state_classes"].as_f64().unwrap()
    }
}

/// Searches that wait on memory vary by a third from run to run on a shared machine.
fn best_of_three(measure: impl Fn() -> Measured) -> Measured {
    (0..3).map(|_| measure()).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

fn row(work: &str, peer: &str, own: &str, ratio: &str) {
    println!("| {work} | {peer} | {own} | {ratio} |");
}

impl Bench {
    fn file(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.file(name), text).unwrap();
        self.file(name)
    }

    fn corpus(&self, name: &str) -> String {
        self.shared.join("corpus").join(name).display().to_string()
    }

    /// Runs a whole program in the scratch folder.
    fn measure(&self, program: &str, arguments: &[&str]) -> Measured {
        let (report, began) = (self.file("memory"), std::time::Instant::now());
        let output = Command::new("time")
            .args(["-qf", "%M", "-o", &report, program])
            .args(arguments)
            .current_dir(&self.scratch)
            .output()
            .expect("GNU time");
        let seconds = began.elapsed().as_secs_f64();
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{program} {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let kilobytes: f64 = std::fs::read_to_string(report).unwrap().trim().parse().unwrap();
        Measured { seconds, bytes: kilobytes * 1024.0, output: String::from_utf8_lossy(&output.stdout).into() }
    }

    /// `@` stands for the project's folder.
    fn faultnet(&self, line: &str) -> Measured {
        let words: Vec<String> =
            line.split(' ').map(|word| word.replace('@', concat!(env!("CARGO_MANIFEST_DIR"), "/"))).collect();
        self.measure(env!("CARGO_BIN_EXE_faultnet"), &words.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn in_units(&self, work: &str, lines: &[&str], expected: &str) {
        let runs: Vec<Measured> = lines.iter().map(|line| self.faultnet(line)).collect();
        assert!(runs[0].output.contains(expected), "{}", runs[0].output);
        let (seconds, bytes) =
            runs.iter().fold((0.0, 0.0f64), |(seconds, bytes), run| (seconds + run.seconds, bytes.max(run.bytes)));
        row(work, "", &format!("{seconds:.2} s, {:.0} MB", bytes / 1e6), &format!("{:.2} units", seconds / self.unit));
    }

    fn verdicts(&self) {
        let (oral, broadcast) =
            ("check @nets/oral_messages.apn --faulty General", "check @nets/reliable_broadcast.apn -D N=7");
        self.in_units("`check` oral messages, N=4, one thread", &[&format!("{oral} -D N=4 --threads 1")], "safe:");
        self.in_units("`check` oral messages, N=6", &[&format!("{oral} -D N=6")], "safe:");
        self.in_units(
            "`check` broadcast, 7 peers, sender and one more faulty",
            &[&format!("{broadcast} --faulty Peer[0],Peer[1]")],
            "safe:",
        );
        self.in_units(
            "`check` broadcast, 7 peers, two others faulty",
            &[&format!("{broadcast} --faulty Peer[1],Peer[2]")],
            "safe:",
        );
        let net = "@nets/oral_messages.apn -D N=4 --faulty General";
        let faults = ["random", "close-to-danger", "coverage"]
            .map(|strategy| format!("faults {net} --count 1000 --strategy {strategy} -o faults.json"));
        self.in_units(
            "Exact `n`, then 1,000 faults by each strategy, N=4",
            &[&format!("explore {net}"), &faults[0], &faults[1], &faults[2]],
            "path classes",
        );
        self.in_units(
            "The paper's whole campaign",
            &["campaign @scenarios/two_node_agreement.toml -o results"],
            "is revealed",
        );
    }

    fn state_classes(&self) {
        let nets = [
            ("plant", self.corpus("time-nets/plant.net")),
            ("crossing5", self.corpus("time-nets/crossing5.net")),
            ("Fischer, 8 processes", self.write("fischer.net", &nets::fischer(8))),
        ];
        for (name, net) in nets {
            let baseline = best_of_three(|| self.measure(&self.file("baseline"), &[&net]));
            let [one, two] = [1, 2]
                .map(|threads| best_of_three(|| self.faultnet(&format!("explore {net} --json --threads {threads}"))));
            assert_eq!([one.states(), two.states()], [baseline.states(); 2]);
            let own = format!("{:.2} s, {:.2} s on two threads, {:.0} MB", one.seconds, two.seconds, one.bytes / 1e6);
            let ratios = format!(
                "{:.1}× and {:.1}×, {:.0}% of the memory",
                baseline.seconds / one.seconds,
                baseline.seconds / two.seconds,
                100.0 * one.bytes / baseline.bytes
            );
            row(
                &format!("State classes: {name}"),
                &format!("baseline {:.2} s, {:.0} MB", baseline.seconds, baseline.bytes / 1e6),
                &own,
                &ratios,
            );
        }
    }

    /// Every command on nets of other shapes, at one size and at ten times that.
    fn shapes(&self) {
        for (name, text, faulty, size) in nets::SHAPES {
            let net = self.write("shape.apn", text);
            for (command, options) in [
                ("check", ""),
                ("explore", ""),
                ("conditions", " --variant flawed"),
                ("faults", " --count 100 -o faults.json"),
                ("score", " faults.json --variant flawed"),
                ("replay", " faults.json --variant flawed"),
            ] {
                let [small, large] = [size, 10 * size].map(|size| {
                    if options.starts_with(" faults.json") {
                        self.faultnet(&format!(
                            "faults {net} --count 100 -o faults.json --faulty {faulty} -D N={size}"
                        ));
                    }
                    self.faultnet(&format!("{command} {net}{options} --faulty {faulty} -D N={size} --timeout 60"))
                        .seconds
                });
                row(
                    &format!("`{command}` {name}"),
                    "",
                    &format!("{small:.2} s at N={size}"),
                    &format!("{large:.2} s at N={}", 10 * size),
                );
            }
        }
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [mode, net] = &arguments[..]
        && mode == untimed::AS_STATERIGHT
    {
        return untimed::stateright(net);
    }
    let shared = std::env::var_os("FAULTNET_SHARED")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared"), PathBuf::from);
    let mut bench = Bench {
        shared: shared.canonicalize().expect("the corpus and the baseline"),
        scratch: TempDir::new().unwrap(),
        unit: 1.0,
    };
    bench.measure(
        "g++",
        &[
            "-O3",
            "-std=c++17",
            "-o",
            "baseline",
            &bench.shared.join("baseline/state_classes.cpp").display().to_string(),
        ],
    );
    bench.unit = bench.measure(&bench.file("baseline"), &[&bench.corpus("time-nets/plant.net")]).seconds;
    println!("One unit is {:.2} s.\n\n| Work | Peer | faultnet | Ratio |\n|---|---|---|---|", bench.unit);
    type Part = fn(&Bench);
    let parts: [(&str, Part); 5] = [
        ("verdicts", Bench::verdicts),
        ("classes", Bench::state_classes),
        ("untimed", untimed::run),
        ("scoring", scoring::run),
        ("shapes", Bench::shapes),
    ];
    parts
        .iter()
        .filter(|(name, _)| arguments.is_empty() || arguments.iter().any(|asked| asked == name))
        .for_each(|(_, part)| part(&bench));
}
