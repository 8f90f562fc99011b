use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fluvio_smartmodule::{smartmodule, RecordData, Result, SmartModuleRecord};

static SEEN: AtomicUsize = AtomicUsize::new(0);

#[smartmodule(map)]
pub fn map(record: &SmartModuleRecord) -> Result<(Option<RecordData>, RecordData)> {
    let seen = SEEN.fetch_add(1, Relaxed) + 1;
    match record.value.as_str()? {
        "crash" => panic!("as asked"),
        "hoard" => loop {
            std::hint::black_box(vec![1u8; 1 << 20].leak());
        },
        _ => {
            let value = format!("{seen} {} {}", record.offset(), record.timestamp());
            Ok((None, value.into()))
        }
    }
}
