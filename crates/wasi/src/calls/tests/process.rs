//! Arguments, environment, clocks and randomness.

use std::time::UNIX_EPOCH;

use super::*;
use crate::abi::clock;

#[test]
fn arguments() {
    let mut guest = Guest::with(WasiCtx::builder().args(["program", "", "é"]));
    guest.memory.fill(0xff);
    guest.call().args_sizes_get(OUT, OUT + 4).unwrap();
    assert_eq!((guest.u32(OUT), guest.u32(OUT + 4)), (3, 12));
    guest.call().args_get(OUT, BUFFER).unwrap();
    assert_eq!([0, 4, 8].map(|offset| guest.u32(OUT + offset) - BUFFER), [0, 8, 9]);
    assert_eq!(guest.text(BUFFER, 12), "program\0\0é\0");
    assert_eq!(guest.call().args_get(END - 12, END - 12), Ok(()));
    assert_eq!(guest.call().args_get(OUT, END - 11), Err(Errno::Fault));
    assert_eq!(guest.call().args_get(END - 11, BUFFER), Err(Errno::Fault));
}

#[test]
fn the_last_value_of_a_variable_wins() {
    let mut guest = Guest::with(WasiCtx::builder().env("A", "1").env("B", "x=y").env("A", ""));
    guest.call().environ_sizes_get(OUT, OUT + 4).unwrap();
    assert_eq!((guest.u32(OUT), guest.u32(OUT + 4)), (2, 9));
    guest.call().environ_get(OUT, BUFFER).unwrap();
    assert_eq!(guest.text(BUFFER, 9), "B=x=y\0A=\0");
}

#[test]
fn text_that_a_guest_would_misread_is_refused() {
    let new = WasiCtx::builder;
    for builder in [new().args(["a\0b"]), new().env("A", "\0"), new().env("A=B", ""), new().env("", "x")] {
        assert_eq!(builder.build().unwrap_err().kind(), std::io::ErrorKind::InvalidInput);
    }
}

#[test]
fn clocks() {
    let mut guest = Guest::new();
    let before = UNIX_EPOCH.elapsed().unwrap().as_nanos();
    guest.call().clock_time_get(clock::REALTIME, 0, OUT).unwrap();
    assert!((before..=UNIX_EPOCH.elapsed().unwrap().as_nanos()).contains(&guest.u64(OUT).into()));
    for id in [clock::MONOTONIC, clock::PROCESS_CPUTIME, clock::THREAD_CPUTIME] {
        guest.call().clock_time_get(id, 0, OUT).unwrap();
        guest.call().clock_time_get(id, 0, OUT + 8).unwrap();
        guest.call().clock_res_get(id, OUT + 16).unwrap();
        assert!(guest.u64(OUT) <= guest.u64(OUT + 8) && guest.u64(OUT + 16) > 0);
    }
    assert_eq!(guest.call().clock_res_get(4, OUT), Err(Errno::Inval));
    assert_eq!(guest.call().clock_time_get(4, 0, OUT), Err(Errno::Inval));
    assert_eq!(guest.call().clock_time_get(clock::REALTIME, 0, END - 7), Err(Errno::Fault));
}

#[test]
fn random_bytes_fill_just_their_buffer() {
    let mut guest = Guest::new();
    guest.call().random_get(HEAP, END - 2 * HEAP).unwrap();
    let filled: Vec<_> = guest.memory.chunks(HEAP as usize).map(|page| page.iter().any(|&byte| byte != 0)).collect();
    assert_eq!(filled, [&[false][..], &[true; 254], &[false]].concat());
    assert_eq!(guest.call().random_get(END, 1), Err(Errno::Fault));
}

#[test]
fn a_guest_may_yield_but_not_signal() {
    let mut guest = Guest::new();
    assert_eq!((guest.call().sched_yield(), guest.call().proc_raise(9)), (Ok(()), Err(Errno::NotSup)));
}

#[test]
fn streams_in_memory_are_read_and_captured_up_to_their_limit() {
    let mut guest = Guest::with(WasiCtx::builder().stdin_bytes("abcde").capture_stdout(6).capture_stderr(9));
    let (four, count) = (guest.iovecs(&[(BUFFER, 4)]), |guest: &Guest| guest.memory[OUT as usize]);
    for (length, text) in [(4, "abcd"), (1, "ebcd"), (0, "ebcd")] {
        guest.call().fd_read(0, four, 1, OUT).unwrap();
        assert_eq!((count(&guest), guest.text(BUFFER, 4).as_str()), (length, text));
    }
    for (fd, length) in [(1, 4), (2, 4), (1, 2)] {
        guest.call().fd_write(fd, four, 1, OUT).unwrap();
        assert_eq!(count(&guest), length);
    }
    assert_eq!(guest.call().fd_write(1, four, 1, OUT), Err(Errno::NoSpc));
    assert_eq!(guest.wasi.take_stdout(), b"ebcdeb");
    guest.call().fd_write(1, four, 1, OUT).unwrap();
    guest.call().fd_close(1).unwrap();
    assert_eq!((guest.wasi.take_stdout(), guest.wasi.take_stderr()), (b"ebcd".into(), b"ebcd".into()));
}
