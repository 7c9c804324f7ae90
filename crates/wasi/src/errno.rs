//! WASI's error numbers, and how the host's map to them.

use std::io;

pub(crate) type Result<T = ()> = std::result::Result<T, Errno>;

macro_rules! errnos {
    ($($name:ident = $number:literal $host:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Errno {
            $($name = $number,)*
        }

        impl From<rustix::io::Errno> for Errno {
            fn from(host: rustix::io::Errno) -> Self {
                match host {
                    $(rustix::io::Errno::$host => Self::$name,)*
                    _ => Self::Io,
                }
            }
        }
    };
}

// The gaps are errors of calls that are never made here, such as `connect`.
errnos! {
    TooBig = 1 TOOBIG,
    Access = 2 ACCESS,
    Again = 6 AGAIN,
    Already = 7 ALREADY,
    BadF = 8 BADF,
    Busy = 10 BUSY,
    ConnAborted = 13 CONNABORTED,
    ConnRefused = 14 CONNREFUSED,
    ConnReset = 15 CONNRESET,
    Deadlk = 16 DEADLK,
    DQuot = 19 DQUOT,
    Exist = 20 EXIST,
    Fault = 21 FAULT,
    FBig = 22 FBIG,
    IlSeq = 25 ILSEQ,
    InProgress = 26 INPROGRESS,
    Intr = 27 INTR,
    Inval = 28 INVAL,
    Io = 29 IO,
    IsDir = 31 ISDIR,
    Loop = 32 LOOP,
    MFile = 33 MFILE,
    MLink = 34 MLINK,
    MsgSize = 35 MSGSIZE,
    NameTooLong = 37 NAMETOOLONG,
    NFile = 41 NFILE,
    NoBufs = 42 NOBUFS,
    NoDev = 43 NODEV,
    NoEnt = 44 NOENT,
    NoLck = 46 NOLCK,
    NoMem = 48 NOMEM,
    NoSpc = 51 NOSPC,
    NoSys = 52 NOSYS,
    NotConn = 53 NOTCONN,
    NotDir = 54 NOTDIR,
    NotEmpty = 55 NOTEMPTY,
    NotSock = 57 NOTSOCK,
    NotSup = 58 NOTSUP,
    NoTty = 59 NOTTY,
    NxIo = 60 NXIO,
    Overflow = 61 OVERFLOW,
    Perm = 63 PERM,
    Pipe = 64 PIPE,
    Range = 68 RANGE,
    RoFs = 69 ROFS,
    SPipe = 70 SPIPE,
    Stale = 72 STALE,
    TimedOut = 73 TIMEDOUT,
    TxtBsy = 74 TXTBSY,
    XDev = 75 XDEV,
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match (rustix::io::Errno::from_io_error(&error), error.kind()) {
            (Some(host), _) => host.into(),
            // How cap-primitives reports a path that leads out of its folder.
            (None, io::ErrorKind::PermissionDenied) => Self::Perm,
            (None, io::ErrorKind::InvalidInput) => Self::Inval,
            (None, _) => Self::Io,
        }
    }
}

impl From<std::num::TryFromIntError> for Errno {
    fn from(_: std::num::TryFromIntError) -> Self {
        Self::Overflow
    }
}
