use std::str::from_utf8;

use fluvio_smartmodule::{smartmodule, Record, RecordData, Result};

#[smartmodule(filter_map)]
pub fn filter_map(record: &Record) -> Result<Option<(Option<RecordData>, RecordData)>> {
    let n: i64 = from_utf8(record.value.as_ref())?.parse()?;
    Ok((n % 2 == 0).then(|| (record.key.clone(), (n / 2).to_string().into())))
}
