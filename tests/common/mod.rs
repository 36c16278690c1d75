//! What the test binaries share.

use std::path::PathBuf;
use std::process::Command;

/// Fails the test that owns it if a hook panicked. To the host, and so to a test, a panic is only silence.
pub struct PanicWatch(tempfile::TempDir);

impl PanicWatch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn watch(&self, command: &mut Command) {
        command.env("CTX_TEST_PANICS", self.0.path());
    }

    /// The places where ctx has panicked since the last call.
    pub fn take(&self) -> Vec<PathBuf> {
        let places: Vec<_> = self.0.path().read_dir().unwrap().map(|place| place.unwrap().path()).collect();
        places.iter().for_each(|place| std::fs::remove_dir(place).unwrap());
        places
    }
}

impl Drop for PanicWatch {
    fn drop(&mut self) {
        let places = self.take();
        assert!(places.is_empty() || std::thread::panicking(), "a hook panicked: {places:?}");
    }
}
