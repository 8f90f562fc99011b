use std::collections::BTreeSet;
use std::sync::Mutex;

use fluvio_smartmodule::{eyre, smartmodule, Record, Result};

static SEEN: Mutex<BTreeSet<Vec<u8>>> = Mutex::new(BTreeSet::new());

fn is_new(value: &[u8]) -> bool {
    SEEN.lock().unwrap().insert(value.to_vec())
}

#[smartmodule(look_back)]
pub fn look_back(record: &Record) -> Result<()> {
    if record.value.as_ref() == b"bad" {
        return Err(eyre!("the value is bad"));
    }
    is_new(record.value.as_ref());
    Ok(())
}

#[smartmodule(filter)]
pub fn filter(record: &Record) -> Result<bool> {
    assert!(record.value.as_ref() != b"boom");
    Ok(is_new(record.value.as_ref()))
}
