//! Runs processes as a host does, with their input on a pipe, and keeps their times and memory.

use std::io::{Read, Write};
use std::process::Command;
use std::time::Instant;

pub struct Case {
    pub name: String,
    /// Takes part in one round of this many. Slow programs need fewer runs.
    pub every: usize,
    /// Must be in the output of a run, so that a failure is not timed as a success.
    pub expects: &'static str,
    /// Untimed: sets the scene for a round, and gives the command and its input.
    pub prepare: Box<dyn FnMut(usize) -> (Command, String)>,
}

pub struct Measured {
    pub name: String,
    pub median_ms: f64,
    pub peak_mb: f64,
    pub runs: usize,
}

/// Milliseconds from start to exit, peak memory in MB, and the output.
pub fn time(mut command: Command, input: &str) -> (f64, f64, String) {
    let (stdin, mut feed) = std::io::pipe().unwrap();
    let (mut output, stdout) = std::io::pipe().unwrap();
    feed.write_all(input.as_bytes()).unwrap();
    drop(feed);
    command.stdin(stdin).stdout(stdout);
    let mut text = String::new();
    let started = Instant::now();
    let pid = command.spawn().unwrap().id();
    drop(command);
    output.read_to_string(&mut text).unwrap();
    // SAFETY: a zeroed rusage is valid, and `pid` is this process's own child.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(pid as libc::pid_t, std::ptr::null_mut(), 0, &mut usage);
        usage
    };
    (started.elapsed().as_secs_f64() * 1000.0, usage.ru_maxrss as f64 / 1000.0, text)
}

pub fn interleave(mut cases: Vec<Case>, rounds: usize) -> Vec<Measured> {
    let mut samples = vec![(Vec::new(), 0.0_f64, false); cases.len()];
    let (mut order, mut rng): (Vec<_>, _) = ((0..cases.len()).collect(), fastrand::Rng::with_seed(1));
    for round in 0..rounds {
        // Whatever follows a heavy program starts with cold caches, so the order changes.
        rng.shuffle(&mut order);
        for &index in &order {
            let (case, (times, peak, has_worked)) = (&mut cases[index], &mut samples[index]);
            if round % case.every == 0 {
                let (command, input) = (case.prepare)(round);
                let (ms, mb, output) = time(command, &input);
                times.push(ms);
                *peak = peak.max(mb);
                *has_worked |= output.contains(case.expects);
            }
        }
    }
    let summarise = |(case, (mut times, peak_mb, has_worked)): (Case, (Vec<f64>, f64, bool))| {
        assert!(has_worked, "{} never printed {:?}", case.name, case.expects);
        times.sort_by(f64::total_cmp);
        Measured { name: case.name, median_ms: times[times.len() / 2], peak_mb, runs: times.len() }
    };
    cases.into_iter().zip(samples).map(summarise).collect()
}
