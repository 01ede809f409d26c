//! Tuning of the C library's allocator.

/// zlib takes and frees 256 kB for each object that is written. By default glibc returns that to
/// the system each time, and the page faults then cost as much as the compression.
pub(crate) fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "nix has no wrapper for this")]
    // SAFETY: it takes two numbers, and glibc locks its allocator while it applies them.
    unsafe {
        nix::libc::mallopt(nix::libc::M_TOP_PAD, 2 << 20);
    }
}
