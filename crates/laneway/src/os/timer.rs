//! A timer that signals the thread that started it, once its time is up and every millisecond after that.

use std::time::Duration;
use std::{io, mem, ptr};

use libc::c_int;

/// Until the signal finds the thread where it can be stopped.
const REPEAT: Duration = Duration::from_millis(1);

/// Its address tells our timers' signals from others'.
static MARK: u8 = 0;

pub(super) fn signal() -> c_int {
    libc::SIGRTMIN() + 5
}

pub(super) fn is_ours(info: &libc::siginfo_t) -> bool {
    // SAFETY: a timer's signal has a value.
    info.si_code == libc::SI_TIMER && ptr::eq(unsafe { info.si_value() }.sival_ptr.cast(), &MARK)
}

pub(crate) struct Timer {
    id: libc::timer_t,
    blocked_before: libc::sigset_t,
}

fn timespec(time: Duration) -> libc::timespec {
    libc::timespec { tv_sec: time.as_secs().min(i32::MAX as u64) as _, tv_nsec: time.subsec_nanos() as _ }
}

impl Timer {
    pub fn start(time: Duration) -> io::Result<Timer> {
        super::signals::install_timer_handler();
        // SAFETY: zeros are valid for these C structures, and every pointer is to a local or is null where that is allowed.
        unsafe {
            let (mut event, mut ours, mut timer): (libc::sigevent, libc::sigset_t, mem::ManuallyDrop<Timer>) =
                mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal());
            event.sigev_notify_thread_id = libc::gettid();
            event.sigev_value.sival_ptr = (&raw const MARK).cast_mut().cast();
            if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer.id) != 0 {
                return Err(io::Error::last_os_error());
            }
            libc::sigaddset(&mut ours, signal());
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &ours, &mut timer.blocked_before);
            // A time of zero would stop the timer.
            let times = libc::itimerspec {
                it_value: timespec(time.max(Duration::from_nanos(1))),
                it_interval: timespec(REPEAT),
            };
            libc::timer_settime(timer.id, 0, &times, ptr::null_mut());
            Ok(mem::ManuallyDrop::into_inner(timer))
        }
    }

    /// Sends the signal now. It arrives before this returns.
    pub fn fire() {
        // SAFETY: the signal has a handler, since a timer is running.
        unsafe { libc::raise(signal()) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours. A signal that is still pending arrives as the first call returns.
        unsafe {
            libc::timer_delete(self.id);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.blocked_before, ptr::null_mut());
        }
    }
}
