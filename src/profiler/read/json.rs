//! Reads rocprofv3's JSON. Traces and all else in it stream past unkept.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader, Read};

use serde::{Deserialize, Deserializer, de};
use serde_json::error::Category;

use super::builder::{Builder, OVERHEAD, check_values};
use super::damaged;
use super::header::Header;
use super::profile::{Format, Place, Profile};
use crate::error::{Error, Result};
use crate::text::lines::{Line, Lines};

const KEY: &str = "\"rocprofiler-sdk-tool\"";

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    #[serde(default)]
    counters: Vec<CounterInfo>,
    #[serde(default)]
    kernel_symbols: Vec<Symbol>,
    callback_records: Callbacks,
}

#[derive(Clone, Copy, Deserialize)]
struct Handle {
    handle: u64,
}

#[derive(Deserialize)]
struct CounterInfo {
    id: Handle,
    agent_id: Option<Handle>,
    name: String,
}

#[derive(Deserialize)]
struct Symbol {
    kernel_id: Option<u64>,
    formatted_kernel_name: Option<String>,
    kernel_name: Option<String>,
}

#[derive(Deserialize)]
struct Callbacks {
    #[serde(default, deserialize_with = "within_limit")]
    counter_collection: Vec<Collection>,
}

/// The counters' names may come last, so every record stays in memory beside the builder's values.
fn within_limit<'de, D: Deserializer<'de>>(list: D) -> Result<Vec<Collection>, D::Error> {
    struct Counted;
    impl<'de> de::Visitor<'de> for Counted {
        type Value = Vec<Collection>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list of dispatches")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let (mut all, mut values) = (Vec::new(), 0);
            while let Some(mut one) = list.next_element::<Collection>()? {
                values += OVERHEAD + one.records.len();
                check_values(2 * values).map_err(de::Error::custom)?;
                one.records.shrink_to_fit();
                all.push(one);
            }
            Ok(all)
        }
    }
    list.deserialize_seq(Counted)
}

#[derive(Deserialize)]
struct Collection {
    dispatch_data: DispatchData,
    records: Vec<Record>,
}

#[derive(Deserialize)]
struct DispatchData {
    dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
struct DispatchInfo {
    dispatch_id: u64,
    kernel_id: u64,
    agent_id: Handle,
}

/// One instance of a counter, with no word on which.
#[derive(Deserialize)]
struct Record {
    counter_id: Handle,
    value: f64,
}

/// Where the document begins: at the start, or on a line of its own below a log.
pub fn start(head: &[u8]) -> Option<usize> {
    let begins_line = |at: usize| at == 0 || matches!(head[at - 1], b'\n' | b'\r');
    let opens_with = |at: usize, key: &[u8]| head[at + 1..].trim_ascii_start().starts_with(key);
    let first = head.len() - head.trim_ascii_start().len();
    let mut braces = (0..head.len()).filter(|&at| head[at] == b'{');
    let ours = braces.find(|&at| begins_line(at) && opens_with(at, KEY.as_bytes()));
    let is_other = head.get(first) == Some(&b'{') && opens_with(first, b"\"");
    ours.or((is_other && !is_log_line(&head[first..])).then_some(first))
}

/// Whether the first line is a whole document, and more follows.
fn is_log_line(text: &[u8]) -> bool {
    let Some(end) = text.iter().position(|byte| matches!(byte, b'\n' | b'\r')) else {
        return false;
    };
    let (line, below) = text.split_at(end);
    !below.trim_ascii().is_empty() && serde_json::from_slice::<de::IgnoredAny>(line).is_ok()
}

pub fn read(mut source: impl Read, start: usize, mut builder: Builder) -> Result<Profile> {
    // What lies above is blanked, not dropped, so that messages keep the file's line numbers.
    let mut above = vec![0; start];
    source.read_exact(&mut above).map_err(|cause| damaged(&cause))?;
    let mut log = Lines::new(above.as_slice());
    while let Some(line) = log.next()? {
        refuse_table(&line, "above", &builder)?;
    }
    above.retain(|&byte| byte == b'\n');
    let mut source =
        BufReader::new(Finite { source: above.as_slice().chain(source), spot: Spot::Between });
    let document = Document::deserialize(&mut serde_json::Deserializer::from_reader(&mut source))
        .map_err(|cause| match cause.classify() {
        Category::Io => damaged(&io::Error::from(cause)),
        Category::Eof | Category::Syntax => {
            Error::input(format!("the JSON is damaged or cut short ({cause}); copy it again"))
        }
        Category::Data if cause.to_string().contains("the limit of") => {
            Error::input(cause.to_string())
        }
        Category::Data => Error::input(format!(
            "this is not rocprofv3's JSON ({cause}); pass the file that ends in _results.json"
        )),
    })?;
    // A log may follow, but more counters must not go unread.
    let mut below = Lines::new(source);
    while let Some(line) = below.next()? {
        if line.text.contains(KEY) {
            return Err(Error::input(
                "a second JSON document follows the first; pass each as a file of its own",
            ));
        }
        refuse_table(&line, "below", &builder)?;
    }
    for (index, process) in document.processes.into_iter().enumerate() {
        gather(process, index, &mut builder)?;
    }
    builder.finish(Format::RocprofV3Json, None)
}

/// A table's counters would go unread, if it passed for a log.
fn refuse_table(line: &Line, side: &str, builder: &Builder) -> Result<()> {
    match Header::parse(&line.text, &mut builder.blank()) {
        Ok(Some(header)) if header.has_counters() => Err(Error::input(format!(
            "the file has a table of counters {side} rocprofv3's JSON; pass each as a file of its own"
        ))),
        _ => Ok(()),
    }
}

fn gather(process: Process, index: usize, builder: &mut Builder) -> Result<()> {
    // Ids may differ between agents.
    let mut counters = HashMap::new();
    for CounterInfo { id, agent_id, name } in &process.counters {
        counters.insert((agent_id.map(|agent| agent.handle), id.handle), name);
        counters.entry((None, id.handle)).or_insert(name);
    }
    let mut kernels = HashMap::new();
    for (position, symbol) in (0..).zip(process.kernel_symbols) {
        kernels.insert(
            symbol.kernel_id.unwrap_or(position),
            symbol.formatted_kernel_name.or(symbol.kernel_name),
        );
    }
    for Collection { dispatch_data, records } in process.callback_records.counter_collection {
        let DispatchInfo { dispatch_id: id, kernel_id, agent_id } = dispatch_data.dispatch_info;
        let kernel = kernels
            .get(&kernel_id)
            .cloned()
            .flatten()
            .unwrap_or_else(|| format!("kernel {kernel_id}"));
        let place = Place { agent: agent_id.handle.to_string(), process: index.to_string() };
        let dispatch = builder.dispatch(id, &place, &kernel)?;
        let mut instances: BTreeMap<u64, Vec<f64>> = BTreeMap::new();
        for Record { counter_id, value } in records {
            instances.entry(counter_id.handle).or_default().push(value);
        }
        for (counter, values) in instances {
            let name = counters.get(&(Some(agent_id.handle), counter)).or(counters.get(&(None, counter))).ok_or_else(|| {
                Error::input(format!("dispatch {id} has values of counter {counter}, which `counters` does not name; use the file as rocprofv3 wrote it"))
            })?;
            builder.record_instances(dispatch, name, &values)?;
        }
    }
    Ok(())
}

/// Rewrites the `NaN` and `Infinity` that JSON forbids as numbers that are no count. A derived
/// metric such as a hit rate can be either, and must not cost the rest of the file.
struct Finite<R> {
    source: R,
    spot: Spot,
}

enum Spot {
    Between,
    InString,
    AfterBackslash,
    /// What is left to write in place of a word.
    InWord(&'static [u8]),
}

impl<R: Read> Read for Finite<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        for byte in &mut buffer[..length] {
            self.spot = match (&self.spot, *byte) {
                (Spot::Between, b'N') => Spot::InWord(b"0.1"),
                (Spot::Between, b'I') => Spot::InWord(b"1.0e+300"),
                (Spot::Between, b'"') | (Spot::AfterBackslash, _) => Spot::InString,
                (Spot::InString, b'"') => Spot::Between,
                (Spot::InString, b'\\') => Spot::AfterBackslash,
                (Spot::InWord(rest), _) => Spot::InWord(rest),
                _ => continue,
            };
            if let Spot::InWord([first, rest @ ..]) = self.spot {
                *byte = *first;
                self.spot = if rest.is_empty() { Spot::Between } else { Spot::InWord(rest) };
            }
        }
        Ok(length)
    }
}
