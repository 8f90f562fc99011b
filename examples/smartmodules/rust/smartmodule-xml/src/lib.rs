//! An array-map that turns an XML list of bike stations into a JSON record for each.

use fluvio_smartmodule::{RecordData, Result, SmartModuleRecord, smartmodule};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "BikePointOccupancy", default)]
    stations: Vec<Station>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Station {
    bikes_count: u32,
    e_bikes_count: u32,
    empty_docks: u32,
    id: String,
    name: String,
    standard_bikes_count: u32,
    total_docks: u32,
}

/// Returns a record for each station, keyed by its ID.
#[smartmodule(array_map)]
pub fn array_map(record: &SmartModuleRecord) -> Result<Vec<(Option<RecordData>, RecordData)>> {
    let document: Document = quick_xml::de::from_str(record.value.as_str()?)?;
    document
        .stations
        .into_iter()
        .map(|station| {
            let json = serde_json::to_vec(&station)?;
            Ok((Some(station.id.into()), json.into()))
        })
        .collect()
}
