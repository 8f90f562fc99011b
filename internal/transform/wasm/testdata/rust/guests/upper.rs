use std::io::Error;

use fluvio_smartmodule::{smartmodule, Record, RecordData, Result};

#[smartmodule(map)]
pub fn map(record: &Record) -> Result<(Option<RecordData>, RecordData)> {
    let value: &[u8] = record.value.as_ref();
    if value == b"bad" {
        return Err(Error::other("the value is bad").into());
    }
    Ok((record.key.clone(), value.to_ascii_uppercase().into()))
}
