use std::str::from_utf8;
use std::sync::OnceLock;

use fluvio_smartmodule::dataplane::smartmodule::SmartModuleExtraParams;
use fluvio_smartmodule::{eyre, smartmodule, Record, Result};

static TEXT: OnceLock<String> = OnceLock::new();

#[smartmodule(init)]
fn init(params: SmartModuleExtraParams) -> Result<()> {
    let missing = || eyre!("the parameter \"text\" is required");
    let text: &String = params.get("text").ok_or_else(missing)?;
    TEXT.set(text.clone()).map_err(|_| eyre!("init ran twice"))
}

#[smartmodule(filter)]
pub fn filter(record: &Record) -> Result<bool> {
    let text: &String = TEXT.get().ok_or_else(|| eyre!("init did not run"))?;
    Ok(from_utf8(record.value.as_ref())?.contains(text))
}
