use std::io::Error;

use fluvio_smartmodule::{smartmodule, Record, RecordData, Result, SmartOpt};

#[derive(Default, SmartOpt)]
pub struct Options {
    times: usize,
}

#[smartmodule(array_map, params)]
pub fn array_map(
    record: &Record,
    options: &Options,
) -> Result<Vec<(Option<RecordData>, RecordData)>> {
    if record.value.as_ref() == b"bad" {
        return Err(Error::other("the value is bad").into());
    }
    let result = (record.key.clone(), record.value.clone());
    Ok(vec![result; options.times])
}
