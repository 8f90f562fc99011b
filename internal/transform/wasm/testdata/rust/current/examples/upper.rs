use fluvio_smartmodule::{eyre, smartmodule, RecordData, Result, SmartModuleRecord};

#[smartmodule(map)]
pub fn map(record: &SmartModuleRecord) -> Result<(Option<RecordData>, RecordData)> {
    let value: &[u8] = record.value.as_ref();
    if value == b"bad" {
        return Err(eyre!("the value is bad"));
    }
    Ok((record.key.clone(), value.to_ascii_uppercase().into()))
}
