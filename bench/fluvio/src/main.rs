//! Times Fluvio's SmartModule engine, which it drives as Fluvio's SPU does: a chain is built
//! from the module's bytes for each stream, and is given a copy of each stored batch in turn.
//!
//! It reads a job and prints a report, as ../enginejob defines them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cpu_time::ProcessTime;
use fluvio_protocol::record::Record;
use fluvio_smartengine::{
    DEFAULT_SMARTENGINE_VERSION, SmartEngine, SmartModuleChainBuilder, SmartModuleChainInstance,
    SmartModuleConfig,
};
use fluvio_smartmodule::dataplane::smartmodule::SmartModuleInput;
use serde::{Deserialize, Serialize};

/// Guests never free their outputs, so the default of 1 GB would end a long run.
const MEMORY_LIMIT: usize = 4 << 30;

/// From the default of Fluvio's producer to its largest request. The fastest is measured.
const BATCH_BYTES: [usize; 3] = [16 << 10, 128 << 10, 1 << 20];

/// How many times shorter the trial of a batch size is than the run.
const TRIAL_SHARE: u32 = 5;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Job {
    module: PathBuf,
    params: Option<BTreeMap<String, String>>,
    input: PathBuf,
    output: PathBuf,
    duration: u64,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    first_batch: u128,
    passes: u32,
    results: usize,
    elapsed: u128,
    #[serde(rename = "CPU")]
    cpu: u128,
}

fn main() -> Result<()> {
    let job: Job = serde_json::from_reader(std::io::stdin())?;
    let input = fs::read_to_string(&job.input)?;
    let batchings: Vec<Vec<SmartModuleInput>> = BATCH_BYTES
        .iter()
        .map(|&bytes| encode(&input, bytes))
        .collect::<Result<_>>()?;
    let wasm = fs::read(&job.module)?;
    let engine = SmartEngine::new();

    let opened = Instant::now();
    let mut chain = open(&engine, wasm, job.params.unwrap_or_default())?;
    let mut first_batch: Option<Duration> = None;
    let mut lines: Vec<u8> = Vec::new();
    for batch in &batchings[0] {
        let results = process(&mut chain, batch)?;
        first_batch.get_or_insert_with(|| opened.elapsed());
        for result in results {
            lines.extend_from_slice(result.value.as_ref());
            lines.push(b'\n');
        }
    }
    fs::write(&job.output, lines)?;

    let duration = Duration::from_nanos(job.duration);
    let (mut fastest, mut least_cpu) = (&batchings[0], u128::MAX);
    for batches in &batchings {
        let trial = time(&mut chain, batches, duration / TRIAL_SHARE)?;
        let cpu = trial.cpu / u128::from(trial.passes);
        if cpu < least_cpu {
            (fastest, least_cpu) = (batches, cpu);
        }
    }
    let mut report = time(&mut chain, fastest, duration)?;
    report.first_batch = first_batch.unwrap_or_default().as_nanos();
    Ok(serde_json::to_writer(std::io::stdout(), &report)?)
}

/// Makes whole passes over the batches until the duration is spent.
fn time(
    chain: &mut SmartModuleChainInstance,
    batches: &[SmartModuleInput],
    duration: Duration,
) -> Result<Report> {
    let mut report = Report::default();
    let (start, cpu_start) = (Instant::now(), ProcessTime::now());
    while report.passes == 0 || start.elapsed() < duration {
        for batch in batches {
            report.results += process(chain, batch)?.len();
        }
        report.passes += 1;
    }
    report.elapsed = start.elapsed().as_nanos();
    report.cpu = cpu_start.elapsed().as_nanos();
    Ok(report)
}

/// Makes a record of each line, in batches with about so many bytes of values.
fn encode(lines: &str, batch_bytes: usize) -> Result<Vec<SmartModuleInput>> {
    let lines_in_order: Vec<&str> = lines.lines().collect();
    let per_batch = (batch_bytes * lines_in_order.len() / lines.len()).max(1);
    let mut batches: Vec<SmartModuleInput> = Vec::new();
    for (number, values) in lines_in_order.chunks(per_batch).enumerate() {
        let mut records: Vec<Record> = values.iter().map(|value| Record::new(*value)).collect();
        for (delta, record) in (0..).zip(&mut records) {
            record.get_mut_header().set_offset_delta(delta);
        }
        let mut batch = SmartModuleInput::try_from_records(records, DEFAULT_SMARTENGINE_VERSION)?;
        batch.set_base_offset((number * per_batch).try_into()?);
        batches.push(batch);
    }
    Ok(batches)
}

fn open(
    engine: &SmartEngine,
    wasm: Vec<u8>,
    params: BTreeMap<String, String>,
) -> Result<SmartModuleChainInstance> {
    let config = SmartModuleConfig::builder()
        .smartmodule_names(["bench".to_string()])
        .params(params.into())
        .build()?;
    let mut builder = SmartModuleChainBuilder::from((config, wasm));
    builder.set_store_memory_limit(MEMORY_LIMIT);
    builder.initialize(engine)
}

fn process(chain: &mut SmartModuleChainInstance, batch: &SmartModuleInput) -> Result<Vec<Record>> {
    let output = chain.process(batch.clone())?;
    if let Some(error) = output.error {
        bail!("{error}");
    }
    Ok(output.successes)
}
