//! A filter that keeps the records whose value matches the parameter `regex`.

use std::sync::OnceLock;

use fluvio_smartmodule::dataplane::smartmodule::SmartModuleExtraParams;
use fluvio_smartmodule::{Result, SmartModuleRecord, eyre, smartmodule};
use regex::bytes::Regex;

static PATTERN: OnceLock<Regex> = OnceLock::new();

#[smartmodule(init)]
fn init(params: SmartModuleExtraParams) -> Result<()> {
    let text = params
        .get("regex")
        .ok_or_else(|| eyre!("the parameter \"regex\" is required"))?;
    let pattern = Regex::new(text)?;
    PATTERN.get_or_init(|| pattern);
    Ok(())
}

#[smartmodule(filter)]
pub fn filter(record: &SmartModuleRecord) -> Result<bool> {
    let pattern = PATTERN.get().ok_or_else(|| eyre!("init has not run"))?;
    Ok(pattern.is_match(record.value.as_ref()))
}
