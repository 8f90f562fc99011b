//! An array-map that makes a record of each element of a JSON array.

use fluvio_smartmodule::{RecordData, Result, SmartModuleRecord, smartmodule};
use serde_json::value::RawValue;

#[smartmodule(array_map)]
pub fn array_map(record: &SmartModuleRecord) -> Result<Vec<(Option<RecordData>, RecordData)>> {
    let elements: Vec<&RawValue> = serde_json::from_slice(record.value.as_ref())?;
    Ok(elements
        .iter()
        .map(|element| (None, element.get().into()))
        .collect())
}
