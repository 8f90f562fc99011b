use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fluvio_smartmodule::{eyre, smartmodule, RecordData, Result, SmartModuleRecord};

static SEEN: AtomicUsize = AtomicUsize::new(0);

#[smartmodule(look_back)]
pub fn look_back(record: &SmartModuleRecord) -> Result<()> {
    Err(eyre!("saw {} {}", record.offset(), record.timestamp()))
}

#[smartmodule(map)]
pub fn map(record: &SmartModuleRecord) -> Result<(Option<RecordData>, RecordData)> {
    let seen = SEEN.fetch_add(1, Relaxed) + 1;
    match record.value.as_str()? {
        "crash" => panic!("as asked,\nafter {seen} records"),
        "ramble" => Err(eyre!("{}", "and so on ".repeat(20_000))),
        "print" => {
            println!("to standard output");
            eprint!("to standard error, unfinished");
            Ok((None, "printed".into()))
        }
        "hoard" => loop {
            std::hint::black_box(vec![1u8; 1 << 20].leak());
        },
        _ => {
            let value = format!("{seen} {} {}", record.offset(), record.timestamp());
            Ok((None, value.into()))
        }
    }
}
