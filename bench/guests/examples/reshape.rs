//! A map that does to an order, with typed serde, what the Jolt spec "reshape" does.

use std::borrow::Cow;

use fluvio_smartmodule::{RecordData, Result, SmartModuleRecord, smartmodule};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Order<'a> {
    id: u64,
    user: &'a str,
    status: &'a str,
    items: Vec<Item<'a>>,
    #[serde(borrow)]
    note: Cow<'a, str>,
}

#[derive(Deserialize, Serialize)]
struct Item<'a> {
    sku: &'a str,
    qty: u32,
    price: f64,
}

#[derive(Serialize)]
struct Invoice<'a> {
    number: u64,
    customer: Customer<'a>,
    state: &'a str,
    lines: Vec<Item<'a>>,
    currency: &'a str,
}

#[derive(Serialize)]
struct Customer<'a> {
    name: &'a str,
    remark: Cow<'a, str>,
}

#[smartmodule(map)]
pub fn map(record: &SmartModuleRecord) -> Result<(Option<RecordData>, RecordData)> {
    let order: Order = serde_json::from_slice(record.value.as_ref())?;
    let invoice = Invoice {
        number: order.id,
        customer: Customer {
            name: order.user,
            remark: order.note,
        },
        state: order.status,
        lines: order.items,
        currency: "EUR",
    };
    let mut json: Vec<u8> = Vec::with_capacity(record.value.len() + 64);
    serde_json::to_writer(&mut json, &invoice)?;
    Ok((None, json.into()))
}
