use fluvio_smartmodule::{smartmodule, Record, Result, SmartOpt};

#[derive(Default, SmartOpt)]
pub struct Options {
    text: String,
}

#[smartmodule(filter, params)]
pub fn filter(record: &Record, options: &Options) -> Result<bool> {
    Ok(std::str::from_utf8(record.value.as_ref())?.contains(&options.text))
}
