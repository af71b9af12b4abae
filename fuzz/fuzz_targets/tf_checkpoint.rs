#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| progmig_fuzz::read_tensors(
    &["model.index", "model.data-00000-of-00001"],
    data
));
