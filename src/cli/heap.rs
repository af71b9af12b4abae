//! Tunes glibc's heap for a process that converts one JSON model and exits. A ProgramDesc stays the bytes that it was read
//! from, and needs too little heap to gain.

/// Asks for huge pages under the first 8 MiB, since faulting in small ones takes a sixth of a usual migration. More
/// would often be slower in a virtual machine, whose host takes back the large pages that are free.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn use_huge_pages() {
    const HUGE_PAGE: usize = 2 << 20;
    const ROOM: usize = 5 * HUGE_PAGE;
    // Blocks up to the first size come from the heap, and it keeps the second when they are freed.
    for (option, size) in [(libc::M_MMAP_THRESHOLD, ROOM + HUGE_PAGE), (libc::M_TRIM_THRESHOLD, 2 * ROOM)] {
        // SAFETY: it takes two numbers, and locks the heap itself.
        unsafe { libc::mallopt(option, size as libc::c_int) };
    }
    let mut room = Vec::<u8>::new();
    if room.try_reserve_exact(ROOM).is_err() {
        return;
    }
    let gap = room.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    // SAFETY: the range lies in `room`, and this advice changes no contents.
    unsafe { libc::madvise(room.as_mut_ptr().wrapping_add(gap).cast(), ROOM - HUGE_PAGE, libc::MADV_HUGEPAGE) };
    // What lies before the first huge page stays taken and untouched, and the rest goes back to the heap.
    room.shrink_to(gap);
    std::mem::forget(room);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn use_huge_pages() {}
