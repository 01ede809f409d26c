//! Signals. Ctrl-C and similar ones are delayed until it is safe to stop.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use nix::libc;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// Blocks the signals in this thread until dropped. Child processes inherit the mask.
pub(crate) struct BlockedSignals(Option<SigSet>);

impl BlockedSignals {
    pub fn new() -> Self {
        Self::of(&[Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT])
    }

    pub fn only_interrupt() -> Self {
        Self::of(&[Signal::SIGINT])
    }

    fn of(signals: &[Signal]) -> Self {
        let set: SigSet = signals.iter().copied().collect();
        Self(set.thread_swap_mask(SigmaskHow::SIG_BLOCK).ok())
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        if let Some(before) = self.0 {
            let _ = before.thread_set_mask();
        }
    }
}

struct Handlers {
    /// The number of live [`DeferredSignals`].
    guards: Mutex<usize>,
    idle: Arc<AtomicBool>,
    caught: Arc<AtomicUsize>,
}

static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    let handlers = Handlers {
        guards: Mutex::new(0),
        idle: Arc::new(AtomicBool::new(true)),
        caught: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup()).then_some(SIGHUP)) {
        let _ = signal_hook::flag::register_conditional_default(signal, handlers.idle.clone());
        let _ = signal_hook::flag::register_usize(signal, handlers.caught.clone(), signal as usize);
    }
    handlers
});

/// Whether SIGHUP is ignored, so that a long run continues after its terminal closes.
fn is_under_nohup() -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    #[expect(unsafe_code, reason = "nix has no way to only read a signal's action")]
    // SAFETY: with no new action this changes nothing, and all zeroes are a valid `sigaction`.
    let action = unsafe {
        libc::sigaction(SIGHUP, std::ptr::null(), action.as_mut_ptr());
        action.assume_init()
    };
    action.sa_sigaction == libc::SIG_IGN
}

/// While any thread has one of these, a signal only sets [`is_interrupted`]. The signal ends the
/// process when the last one is dropped.
pub(crate) struct DeferredSignals(());

impl DeferredSignals {
    pub fn new() -> Self {
        let mut guards = HANDLERS.guards.lock().unwrap_or_else(PoisonError::into_inner);
        *guards += 1;
        HANDLERS.idle.store(false, Ordering::SeqCst);
        Self(())
    }

    /// Returns whether a signal arrived, and clears it. The caller must then stop by itself.
    pub fn take(self) -> bool {
        HANDLERS.caught.swap(0, Ordering::SeqCst) != 0
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        let mut guards = HANDLERS.guards.lock().unwrap_or_else(PoisonError::into_inner);
        *guards -= 1;
        if *guards == 0 {
            HANDLERS.idle.store(true, Ordering::SeqCst);
            if let signal @ 1.. = HANDLERS.caught.load(Ordering::SeqCst) {
                let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}

/// Whether a signal arrived while signals were deferred.
pub(crate) fn is_interrupted() -> bool {
    HANDLERS.caught.load(Ordering::SeqCst) != 0
}

/// Ends the process as `kill -9` would.
#[cfg(debug_assertions)]
pub(crate) fn kill_self() {
    let _ = nix::sys::signal::raise(Signal::SIGKILL);
}

/// Blocks SIGXFSZ, so that a write past `ulimit -f` returns an error and does not kill the writer.
/// Threads and child processes, including git, inherit this.
pub(crate) fn survive_file_size_limit() {
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}
