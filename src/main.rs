#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long mimalloc keeps free memory before it returns it to the system. With its default of a
/// second, an instance holds more after a rush. A short delay costs some page faults instead.
const PURGE_DELAY_MS: std::ffi::c_long = 15;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    rushcart::run()
}
