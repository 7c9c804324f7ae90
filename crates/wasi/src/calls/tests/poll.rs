//! Waiting for clocks and descriptors.

use std::io::{Write, pipe};

use super::*;
use crate::abi::clock;

const HOUR: u64 = 3_600_000_000_000;

fn timer(id: u32, timeout: u64, absolute: bool) -> [u64; 5] {
    [0, id.into(), timeout, 0, absolute.into()]
}

fn readable(fd: u32) -> [u64; 5] {
    [1, fd.into(), 0, 0, 0]
}

fn writable(fd: u32) -> [u64; 5] {
    [2, fd.into(), 0, 0, 0]
}

/// Each event as [index of its subscription, errno, type, bytes, flags].
fn poll(guest: &mut Guest, subscriptions: &[[u64; 5]]) -> Result<Vec<[u64; 5]>> {
    let words = (0..).zip(subscriptions).flat_map(|(index, rest)| [index].into_iter().chain(*rest));
    let (address, _) = guest.put(words.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
    guest.call().poll_oneoff(address, BUFFER, subscriptions.len() as u32, OUT)?;
    let events = (0..guest.u32(OUT)).map(|index| [0, 8, 16, 24].map(|offset| guest.u64(BUFFER + 32 * index + offset)));
    Ok(events.map(|[index, status, bytes, flags]| [index, status & 0xffff, status >> 16, bytes, flags]).collect())
}

#[test]
fn only_the_earliest_timer_fires_and_not_early() {
    let mut guest = Guest::new();
    let now = |guest: &mut Guest, id| guest.call().clock_time_get(id, 0, OUT).map(|()| guest.u64(OUT)).unwrap();
    for (id, absolute) in [clock::REALTIME, clock::MONOTONIC].into_iter().flat_map(|id| [(id, false), (id, true)]) {
        let deadline = now(&mut guest, id) + 2_000_000;
        let soon = timer(id, if absolute { deadline } else { 2_000_000 }, absolute);
        assert_eq!(poll(&mut guest, &[timer(id, u64::MAX, absolute), soon]).unwrap(), [[1, 0, 0, 0, 0]]);
        assert!(now(&mut guest, id) >= deadline);
    }
}

#[test]
fn descriptors_fire_when_ready() {
    let (input, mut feed) = pipe().unwrap();
    let mut guest = Guest::with(WasiCtx::builder().stdin(input));
    let (at_once, never) = (timer(clock::MONOTONIC, 0, false), timer(clock::MONOTONIC, HOUR, false));
    assert_eq!(poll(&mut guest, &[readable(0), at_once]).unwrap(), [[1, 0, 0, 0, 0]]);
    assert_eq!(poll(&mut guest, &[readable(0), never, writable(1)]).unwrap(), [[2, 0, 2, 1, 0]]);
    feed.write_all(b"abc").unwrap();
    assert_eq!(poll(&mut guest, &[never, readable(0)]).unwrap(), [[1, 0, 1, 3, 0]]);
    guest.read(0, 3).unwrap();
    drop(feed);
    assert_eq!(poll(&mut guest, &[readable(0)]).unwrap(), [[0, 0, 1, 0, 1]]);
    let file = guest.file("a", "12345");
    assert_eq!(poll(&mut guest, &[readable(file), never]).unwrap(), [[0, 0, 1, 5, 0]]);
}

#[test]
fn bad_subscriptions() {
    let mut guest = Guest::new();
    let events = poll(&mut guest, &[timer(clock::MONOTONIC, HOUR, false), readable(99), timer(9, 0, false)]);
    assert_eq!(events.unwrap(), [[1, 8, 1, 0, 0], [2, 28, 0, 0, 0]]);
    assert_eq!(poll(&mut guest, &[]), Err(Errno::Inval));
    assert_eq!(poll(&mut guest, &[[3, 0, 0, 0, 0]]), Err(Errno::Inval));
    assert_eq!(guest.call().poll_oneoff(HEAP, BUFFER, u32::MAX, OUT), Err(Errno::Fault));
    assert_eq!(guest.call().poll_oneoff(HEAP, END - 31, 1, OUT), Err(Errno::Fault));
}
