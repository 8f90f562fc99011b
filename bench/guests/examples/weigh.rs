//! A map that adds to each value the size of its own memory, in pages, as four big-endian bytes.

use fluvio_smartmodule::{RecordData, Result, SmartModuleRecord, smartmodule};

#[smartmodule(map)]
pub fn map(record: &SmartModuleRecord) -> Result<(Option<RecordData>, RecordData)> {
    let pages: usize = core::arch::wasm32::memory_size::<0>();
    Ok((
        None,
        [record.value.as_ref(), &pages.to_be_bytes()]
            .concat()
            .into(),
    ))
}
