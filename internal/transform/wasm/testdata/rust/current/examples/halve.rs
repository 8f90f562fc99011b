use fluvio_smartmodule::{smartmodule, RecordData, Result, SmartModuleRecord};

#[smartmodule(filter_map)]
pub fn filter_map(record: &SmartModuleRecord) -> Result<Option<(Option<RecordData>, RecordData)>> {
    let n: i64 = record.value.as_str()?.parse()?;
    Ok((n % 2 == 0).then(|| (record.key.clone(), (n / 2).to_string().into())))
}
