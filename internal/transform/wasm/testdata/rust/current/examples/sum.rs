use fluvio_smartmodule::{smartmodule, RecordData, Result, SmartModuleRecord};

#[smartmodule(aggregate)]
pub fn aggregate(accumulator: RecordData, record: &SmartModuleRecord) -> Result<RecordData> {
    let total: i64 = accumulator.as_str()?.parse().unwrap_or(0);
    let n: i64 = record.value.as_str()?.parse()?;
    Ok((total + n).to_string().into())
}
