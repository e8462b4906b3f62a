//! Terminal text, HTML, CSV and gem5 options, as pure functions of records.
