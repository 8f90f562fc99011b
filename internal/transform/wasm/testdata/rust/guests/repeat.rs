use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fluvio_smartmodule::dataplane::smartmodule::SmartModuleExtraParams;
use fluvio_smartmodule::{eyre, smartmodule, Record, RecordData, Result};

static TIMES: AtomicUsize = AtomicUsize::new(0);

#[smartmodule(init)]
fn init(params: SmartModuleExtraParams) -> Result<()> {
    let times = params.get("times").ok_or_else(|| eyre!("no times"))?;
    TIMES.store(times.parse()?, Relaxed);
    Ok(())
}

#[smartmodule(array_map)]
pub fn array_map(record: &Record) -> Result<Vec<(Option<RecordData>, RecordData)>> {
    if record.value.as_ref() == b"bad" {
        return Err(eyre!("the value is bad"));
    }
    Ok(vec![
        (record.key.clone(), record.value.clone());
        TIMES.load(Relaxed)
    ])
}
