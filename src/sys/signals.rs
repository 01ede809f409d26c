//! Putting off Ctrl-C and its kin until it is safe to stop.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use nix::libc;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// Blocks the signals in this thread until dropped. Child processes inherit the mask.
pub(crate) struct HeldSignals(Option<SigSet>);

impl HeldSignals {
    pub fn new() -> Self {
        Self::of(&[Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT])
    }

    pub fn only_interrupt() -> Self {
        Self::of(&[Signal::SIGINT])
    }

    fn of(signals: &[Signal]) -> Self {
        Self(
            signals
                .iter()
                .copied()
                .collect::<SigSet>()
                .thread_swap_mask(SigmaskHow::SIG_BLOCK)
                .ok(),
        )
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        if let Some(before) = self.0 {
            let _ = before.thread_set_mask();
        }
    }
}

struct Relay {
    /// How many [`DeferredSignals`] there are.
    holders: Mutex<usize>,
    idle: Arc<AtomicBool>,
    caught: Arc<AtomicUsize>,
}

static RELAY: LazyLock<Relay> = LazyLock::new(|| {
    let relay = Relay {
        holders: Mutex::new(0),
        idle: Arc::new(AtomicBool::new(true)),
        caught: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup()).then_some(SIGHUP)) {
        let _ = signal_hook::flag::register_conditional_default(signal, relay.idle.clone());
        let _ = signal_hook::flag::register_usize(signal, relay.caught.clone(), signal as usize);
    }
    relay
});

/// Whether hang-ups are ignored, so that a long run outlives its terminal.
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

/// While any thread has one, a signal only sets [`is_interrupted`]. It ends the process when the
/// last is dropped.
pub(crate) struct DeferredSignals(());

impl DeferredSignals {
    pub fn new() -> Self {
        let mut holders = RELAY.holders.lock().unwrap_or_else(PoisonError::into_inner);
        *holders += 1;
        RELAY.idle.store(false, Ordering::SeqCst);
        Self(())
    }

    /// Whether a signal came. It will no longer end the process: the caller stops by itself.
    pub fn take(self) -> bool {
        RELAY.caught.swap(0, Ordering::SeqCst) != 0
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        let mut holders = RELAY.holders.lock().unwrap_or_else(PoisonError::into_inner);
        *holders -= 1;
        if *holders == 0 {
            RELAY.idle.store(true, Ordering::SeqCst);
            if let signal @ 1.. = RELAY.caught.load(Ordering::SeqCst) {
                let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}

/// Whether a signal has come while they were deferred.
pub(crate) fn is_interrupted() -> bool {
    RELAY.caught.load(Ordering::SeqCst) != 0
}
