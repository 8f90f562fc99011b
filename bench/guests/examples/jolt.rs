//! A map that applies the parameter `spec` with the fluvio-jolt crate.

use std::sync::OnceLock;

use fluvio_jolt::TransformSpec;
use fluvio_smartmodule::dataplane::smartmodule::SmartModuleExtraParams;
use fluvio_smartmodule::{RecordData, Result, SmartModuleRecord, eyre, smartmodule};

static SPEC: OnceLock<TransformSpec> = OnceLock::new();

#[smartmodule(init)]
fn init(params: SmartModuleExtraParams) -> Result<()> {
    let text = params
        .get("spec")
        .ok_or_else(|| eyre!("the parameter \"spec\" is required"))?;
    let spec: TransformSpec = serde_json::from_str(text)?;
    SPEC.get_or_init(|| spec);
    Ok(())
}

#[smartmodule(map)]
pub fn map(record: &SmartModuleRecord) -> Result<(Option<RecordData>, RecordData)> {
    let spec = SPEC.get().ok_or_else(|| eyre!("init has not run"))?;
    let result = fluvio_jolt::transform(serde_json::from_slice(record.value.as_ref())?, spec)?;
    Ok((None, serde_json::to_vec(&result)?.into()))
}
