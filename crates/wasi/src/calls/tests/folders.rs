//! Granted folders, listings, names and links.

use super::*;
use crate::abi::{filetype, fstflags};

/// The whole entries of one `fd_readdir`, as (next cookie, name, type), and whether the listing has ended.
fn read_entries(guest: &mut Guest, cookie: u64, room: u32) -> (Vec<(u64, String, u8)>, bool) {
    guest.call().fd_readdir(ROOT, BUFFER, room, cookie, OUT).unwrap();
    let (mut at, end, mut entries) = (BUFFER, BUFFER + guest.u32(OUT), Vec::new());
    while at + 24 <= end && at + 24 + guest.u32(at + 16) <= end {
        entries.push((guest.u64(at), guest.text(at + 24, guest.u32(at + 16)), guest.memory[at as usize + 20]));
        at += 24 + guest.u32(at + 16);
    }
    (entries, guest.u32(OUT) < room)
}

#[test]
fn granted_folders_have_names() {
    let mut guest = Guest::new();
    guest.call().fd_prestat_get(ROOT, OUT).unwrap();
    assert_eq!((guest.u32(OUT), guest.u32(OUT + 4)), (0, 5));
    guest.call().fd_prestat_dir_name(ROOT, BUFFER, 5).unwrap();
    assert_eq!(guest.text(BUFFER, 5), "/data");
    assert_eq!(guest.call().fd_prestat_dir_name(ROOT, BUFFER, 4), Err(Errno::NameTooLong));
    let opened = guest.open(".", oflags::DIRECTORY, READ).unwrap();
    assert_eq!([0, opened, 99].map(|fd| guest.call().fd_prestat_get(fd, OUT)), [Err(Errno::BadF); 3]);
    for fd in [ROOT, opened] {
        guest.call().fd_fdstat_get(fd, OUT).unwrap();
        assert_eq!((guest.memory[0], guest.u64(OUT + 16) & (READ | WRITE)), (filetype::DIRECTORY, READ | WRITE));
    }
}

#[test]
fn a_listing_has_types_and_starts_afresh_at_cookie_zero() {
    let mut guest = Guest::new();
    assert_eq!(read_entries(&mut guest, 0, 1024), (vec![(1, ".".into(), 3), (2, "..".into(), 3)], true));
    let file = guest.file("file", "");
    guest.mkdir("folder").unwrap();
    guest.symlink("file", "link").unwrap();
    let mut entries: Vec<_> =
        read_entries(&mut guest, 0, 1024).0.into_iter().map(|(_, name, kind)| (name, kind)).collect();
    entries.sort();
    assert_eq!(entries[2..], [("file".into(), 4), ("folder".into(), 3), ("link".into(), 7)]);
    assert_eq!(read_entries(&mut guest, u64::MAX, 1024), (vec![], true));
    assert_eq!(read_entries(&mut guest, 0, 10), (vec![], false));
    assert_eq!(guest.call().fd_readdir(file, BUFFER, 64, 0, OUT), Err(Errno::NotDir));
    assert_eq!(guest.call().fd_readdir(ROOT, END - 1, 64, 0, OUT), Err(Errno::Fault));
}

#[test]
fn deleting_while_listing_misses_nothing() {
    let mut guest = Guest::new();
    for number in 0..200 {
        fs::write(guest.host(&format!("file-{number}")), "").unwrap();
    }
    let (mut cookie, mut ended) = (2, false);
    while !ended {
        let entries;
        (entries, ended) = read_entries(&mut guest, cookie, 100);
        for (next, name, _) in entries {
            guest.unlink(&name).unwrap();
            cookie = next;
        }
    }
    assert_eq!(fs::read_dir(guest.host("")).unwrap().count(), 0);
}

#[test]
fn making_renaming_and_removing() {
    let mut guest = Guest::new();
    guest.mkdir("a/").unwrap();
    assert_eq!(guest.mkdir("a"), Err(Errno::Exist));
    assert_eq!(guest.mkdir("b/c"), Err(Errno::NoEnt));
    guest.file("a/file", "text");
    assert_eq!(guest.rmdir("a"), Err(Errno::NotEmpty));
    assert_eq!(guest.rmdir("a/file"), Err(Errno::NotDir));
    assert_eq!(guest.unlink("a"), Err(Errno::IsDir));
    guest.rename("a", "b").unwrap();
    assert_eq!(guest.contents("b/file"), "text");
    assert_eq!(guest.rename("a", "c"), Err(Errno::NoEnt));
    guest.unlink("b/file").unwrap();
    guest.rmdir("b").unwrap();
    assert_eq!(guest.stat(0, "b"), Err(Errno::NoEnt));
}

#[test]
fn links() {
    let mut guest = Guest::new();
    guest.file("file", "text");
    guest.link(0, "file", "hard").unwrap();
    guest.symlink("hard", "soft").unwrap();
    assert_eq!(guest.link(0, "file", "hard"), Err(Errno::Exist));
    assert_eq!((guest.readlink("soft", 64), guest.readlink("soft", 2)), (Ok("hard".into()), Ok("ha".into())));
    assert_eq!(guest.readlink("file", 64), Err(Errno::Inval));
    assert_eq!(guest.open_at(ROOT, 0, "soft", 0, READ, 0), Err(Errno::Loop));

    guest.set_times(SYMLINK_FOLLOW, "soft", 7_000_000_001, fstflags::MTIM).unwrap();
    guest.set_times(0, "soft", 9_000_000_001, fstflags::MTIM).unwrap();
    for (lookup, type_links_and_time) in [(SYMLINK_FOLLOW, [4, 2, 7_000_000_001]), (0, [7, 1, 9_000_000_001])] {
        guest.stat(lookup, "soft").unwrap();
        assert_eq!([16, 24, 48].map(|offset| guest.u64(OUT + offset)), type_links_and_time);
    }
    guest.symlink("loop", "loop").unwrap();
    assert_eq!(guest.open("loop", 0, READ), Err(Errno::Loop));
}

#[test]
fn a_bad_result_pointer_leaves_the_other_results_unwritten() {
    let mut guest = Guest::new();
    std::os::unix::fs::symlink("target", guest.host("link")).unwrap();
    let (path, len) = guest.put("link");
    guest.memory[BUFFER as usize..][..8].fill(b'-');
    assert_eq!(guest.call().fd_readdir(ROOT, BUFFER, 64, 0, END), Err(Errno::Fault));
    assert_eq!(guest.call().path_readlink(ROOT, path, len, BUFFER, 64, END), Err(Errno::Fault));
    assert_eq!(guest.call().args_sizes_get(END, BUFFER), Err(Errno::Fault));
    assert_eq!(guest.text(BUFFER, 8), "--------");
}
