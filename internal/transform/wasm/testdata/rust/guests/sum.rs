use std::str::from_utf8;

use fluvio_smartmodule::{smartmodule, Record, RecordData, Result};

#[smartmodule(aggregate)]
pub fn aggregate(accumulator: RecordData, record: &Record) -> Result<RecordData> {
    let total: i64 = from_utf8(accumulator.as_ref())?.parse().unwrap_or(0);
    let n: i64 = from_utf8(record.value.as_ref())?.parse()?;
    Ok((total + n).to_string().into())
}
