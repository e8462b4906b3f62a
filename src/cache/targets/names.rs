//! Names of cards as shops and drivers write them.

/// Words that tell no model from another of a different L2.
const FILLERS: [&str; 11] = [
    "amd",
    "nvidia",
    "tm",
    "graphics",
    "accelerator",
    "oam",
    "pcie",
    "sxm",
    "hbm3",
    "dual",
    "slot",
];
/// What may stand before a model, in this order, with or without a blank.
const BRANDS: [&str; 5] = ["radeon", "instinct", "ai", "pro", "rx"];
/// The Radeon RX Vega 10 and the Radeon Pro Vega 20 are not made of the chips Vega10 and Vega20.
const CHIPS_WITH_NAMESAKES: [&str; 2] = ["vega10", "vega20"];

/// What is left to compare of a name: `7900xtx` of `AMD Radeon RX 7900 XTX`. A target's features,
/// such as `:xnack-`, are dropped.
pub fn model(name: &str) -> String {
    let name = name.split(':').next().unwrap_or(name).to_ascii_lowercase();
    let is_memory = |word: &str| word.strip_suffix("gb").is_some_and(|n| n.parse::<u16>().is_ok());
    let whole: String = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !FILLERS.contains(word) && !is_memory(word))
        .collect();
    match BRANDS.iter().fold(&*whole, |rest, brand| rest.strip_prefix(brand).unwrap_or(rest)) {
        model if CHIPS_WITH_NAMESAKES.contains(&model) => whole,
        model => model.to_owned(),
    }
}
