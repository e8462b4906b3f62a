//! A card as options for gem5's GPU_VIPER protocol. They follow the source of commit c91af55, which
//! led to 24.1, and are those that both `apu_se.py` and `runfs.py` take.

mod latency;
mod policy;
mod programs;
mod shape;

use serde::Serialize;

use super::card::Card;
use super::graded::Standing;
use super::lacks;
use super::setting::{self, Setting};
use crate::error::Result;
use crate::record::{Run, WritePolicy};
use crate::report::wording::terminal_text;
pub use policy::touch_on_fill;
use shape::Shape;

/// The one option that takes no value.
const WRITE_BACK: &str = "--WB_L2";

#[derive(Serialize)]
pub struct Gem5Export {
    #[serde(skip)]
    heading: Vec<String>,
    options: Vec<Setting>,
    /// The options as they are typed.
    arguments: Vec<String>,
    /// What gem5 cannot express of this card.
    limits: Vec<String>,
    /// The command that writes programs for this cache in gem5.
    emit: String,
}

impl Gem5Export {
    pub fn new(run: &Run) -> Result<Self> {
        let card = Card::new(run)?;
        let (shape, mut limits) = (Shape::new(&card), lacks::of(&card, "gem5"));
        limits.extend(shape.limits(&card));
        let mut options = Vec::from(shape.l2_options());
        options.extend(policy::option("--tcc-rp", "L2", &card.l2, &mut limits));
        options.extend(shape.l1_options(&card));
        options.extend(policy::option("--tcp-rp", "L1", &card.l1, &mut limits));
        let writes_back = card.writes.policy.map(|&policy| policy == WritePolicy::Back);
        options.push(Setting::new(WRITE_BACK, &writes_back));
        limits.extend((card.writes.allocates.found() == Some(&false)).then(|| {
            "A store that misses takes no way here, and gem5 has no option for that.".to_owned()
        }));
        options.extend(latency::options(&card, &mut limits));
        Ok(Self {
            heading: card.heading("gem5 options for the caches"),
            emit: programs::command(&card, &shape, &mut limits),
            arguments: options.iter().filter_map(argument).collect(),
            options,
            limits,
        })
    }

    /// Whether any option rests on a measurement.
    pub fn has_findings(&self) -> bool {
        self.options.iter().any(|option| option.status != Standing::Assumed)
    }

    /// Comments that qualify the options, and last the options on one line.
    pub fn text(&self) -> String {
        let programs = "To write programs for it, with one sequence on each line of the file:";
        let notes = [
            self.heading.clone(),
            setting::paragraph(
                "For apu_se.py or runfs.py, by gem5's source of October 2024; not run in gem5:",
                &setting::table(&self.options),
            ),
            setting::paragraph("What gem5 cannot express:", &self.limits),
            setting::paragraph(programs, std::slice::from_ref(&self.emit)),
        ];
        terminal_text([setting::comments(notes.concat()), vec![self.arguments.join(" ")]].concat())
    }
}

fn argument(Setting { name, value, .. }: &Setting) -> Option<String> {
    match name.as_str() {
        WRITE_BACK => (value == "true").then(|| WRITE_BACK.to_owned()),
        _ => Some(format!("{name}={value}")),
    }
}
