//! A filter that keeps the records whose value contains the parameter `text`.

use std::sync::OnceLock;

use fluvio_smartmodule::dataplane::smartmodule::SmartModuleExtraParams;
use fluvio_smartmodule::{Result, SmartModuleRecord, eyre, smartmodule};
use memchr::memmem::Finder;

static TEXT: OnceLock<Finder<'static>> = OnceLock::new();

#[smartmodule(init)]
fn init(params: SmartModuleExtraParams) -> Result<()> {
    let text = params
        .get("text")
        .ok_or_else(|| eyre!("the parameter \"text\" is required"))?;
    TEXT.get_or_init(|| Finder::new(text).into_owned());
    Ok(())
}

#[smartmodule(filter)]
pub fn filter(record: &SmartModuleRecord) -> Result<bool> {
    let text = TEXT.get().ok_or_else(|| eyre!("init has not run"))?;
    Ok(text.find(record.value.as_ref()).is_some())
}
