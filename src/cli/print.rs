//! The one place that prints a command's result or error, and picks the exit status.

use std::io::{self, Write};

use serde_json::Value;

use crate::error::Error;
use crate::record::{FORMAT, Failure};
use crate::run::{Items, Reply};

/// Returns the exit status.
pub fn print(mut reply: Reply, as_json: bool) -> u8 {
    if as_json {
        reply.json.insert("format".to_owned(), FORMAT.into());
        if let Some(error) = &reply.failure {
            reply.json.insert("error".to_owned(), serde_json::json!(Failure::from(error)));
        }
        reply.text = Value::Object(reply.json).to_string();
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    let text = reply.text.trim_end();
    let written = if text.is_empty() {
        Ok(())
    } else if let Some((name, items)) = reply.long_list.filter(|_| as_json) {
        write_with_list(&mut out, name, items, text)
    } else {
        writeln!(out, "{text}").and_then(|()| out.flush())
    };
    // A closed pipe means that the reader has seen enough.
    let unwritten = written.err().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe);
    let unwritten =
        unwritten.map(|cause| Error::system(format!("cannot write to standard output: {cause}")));
    reply.failure.or(unwritten).map_or(0, |error| error.print())
}

/// `object` is JSON with at least one field, before which the list goes.
fn write_with_list(out: &mut impl Write, name: &str, items: Items, object: &str) -> io::Result<()> {
    write!(out, "{{\"{name}\":[")?;
    for (nth, item) in items.enumerate() {
        write!(out, "{}{}", if nth > 0 { "," } else { "" }, item?)?;
    }
    writeln!(out, "],{}", &object[1..])?;
    out.flush()
}
