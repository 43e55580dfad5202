//! CPU time, which unlike the wall clock leaves out other processes' turns.

use std::ffi::{c_int, c_long};

const CLOCK_THREAD_CPUTIME_ID: c_int = 3;

extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
}

/// In nanoseconds.
pub fn cpu_time() -> f64 {
    let mut time = [0; 2];
    // SAFETY: a timespec is two longs, and the call writes nothing else.
    assert_eq!(
        unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) },
        0
    );
    time[0] as f64 * 1e9 + time[1] as f64
}
