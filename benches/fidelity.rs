//! `cargo bench --profile release --bench fidelity -- DIR [SEED]`: how many of a card's loads its exported device predicts,
//! beside a textbook cache of the reported size. `DIR` is from `setclash export device`, and `SETCLASH_DEVICE` chooses the card.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::Path;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use setclash::{Operation, Options, Outcome, Session, Trace};
use toml::Table;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// An offset, and the name of its operation.
type Access<'a> = (u64, &'a str);

/// In sizes of the cache, and at most.
const SPAN: (u64, u64) = (8, 128 << 20);
const TRACE_ACCESSES: usize = 1024;
const LOADS: usize = 10_000;
/// Where operations are mixed, the share of accesses that draw theirs from all that the export has.
const MIXED: f64 = 0.3;

fn open(device: &str, seed: u64, span: u64) -> Result<Session> {
    // Which lines are near depends on the compute unit.
    Ok(Options::new(device).seed(seed).cu(0).buffer(span).open()?)
}

fn simulated(file: &Table, path: &Path, seed: u64, span: u64) -> Result<Session> {
    fs::write(path, file.to_string())?;
    open(&format!("sim:{}", path.display()), seed, span)
}

fn outcomes(session: &Session, accesses: &[Access]) -> Result<Vec<Outcome>> {
    let access = |&(offset, name): &Access| Ok((session.line(offset)?, name.parse::<Operation>()?));
    Ok(Trace::new(accesses.iter().map(access).collect::<Result<Vec<_>>>()?)?.run()?)
}

/// Loads that push earlier work out of up to four sets, and then a ring or a sequence over other lines of those.
fn draw(sets: &[Vec<u64>], ways: usize, random: &mut Pcg64Mcg) -> [Vec<u64>; 2] {
    let (mut reset, mut lines) = (Vec::new(), Vec::new());
    let (is_ring, count) = (random.random_bool(0.3), random.random_range(1..=4));
    for set in sets.choose_multiple(random, count) {
        let counts = if is_ring { ways.div_ceil(2)..=3 * ways / 2 } else { ways..=2 * ways };
        let count = 2 * ways + random.random_range(counts);
        let mut drawn = set.choose_multiple(random, count);
        reset.extend(drawn.by_ref().take(2 * ways));
        lines.extend(drawn);
    }
    lines.shuffle(random);
    let lines = match is_ring {
        true => lines.repeat(4),
        false => (0..5 * lines.len()).filter_map(|_| lines.choose(random).copied()).collect(),
    };
    [reset, lines]
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let export = Path::new(words.first().ok_or("give the folder of `setclash export device`")?);
    let seed = words.get(1).map_or(Ok(1), |seed| seed.parse())?;
    let mut file: Table = fs::read_to_string(export.join("device.toml"))?.parse()?;
    let figure = |key: &str| file["l2"][key].as_integer().ok_or("the export has been edited");
    let (ways, span) = (figure("ways")? as usize, (SPAN.0 * figure("size")? as u64).min(SPAN.1));

    // A map holds for one allocation, so this one gets its own. All else is the export's.
    let card = open(&std::env::var("SETCLASH_DEVICE").unwrap_or("auto".to_owned()), seed, span)?;
    let (map, folder) = (card.map(span)?, tempfile::tempdir()?);
    card.write_report(folder.path())?;
    let l2 = file["l2"].as_table_mut().ok_or("the export has been edited")?;
    l2.retain(|key, _| !["index", "bank_index", "xor_masks"].contains(&key));
    l2.insert("map".to_owned(), "map.csv".into());
    let (target, size) = (file["target"].clone(), file["reported_size"].clone());
    let models = [
        simulated(&file, &folder.path().join("export.toml"), seed, span)?,
        simulated(
            &toml::toml! { target = target l2.size = size },
            &folder.path().join("textbook.toml"),
            seed,
            span,
        )?,
    ];

    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for line in map.lines() {
        map.set_of(line).inspect(|&set| sets.entry(set).or_default().push(line.offset()));
    }
    let sets = Vec::from_iter(sets.into_values());
    let mut operations = Vec::new();
    for name in
        file.get("operators").and_then(|all| all.as_table()).into_iter().flat_map(Table::keys)
    {
        // A load that L1 serves says nothing of L2.
        if outcomes(&card, &[(0, name)])? != [Outcome::Unclear] {
            operations.push(name.as_str());
        }
    }

    let random = &mut Pcg64Mcg::seed_from_u64(seed);
    println!("{}, seed {seed}:", card.group());
    for (title, share) in [("`l2` loads", 0.0), ("loads among mixed operations", MIXED)] {
        let (mut loads, mut hits, mut unclear, mut right) = (0, 0, 0, [0; 2]);
        while loads < LOADS {
            let [reset, lines] = draw(&sets, ways, random);
            let mut name = || {
                operations
                    .choose(random)
                    .copied()
                    .filter(|_| random.random_bool(share))
                    .unwrap_or("l2")
            };
            let mut accesses = Vec::from_iter(reset.iter().map(|&line| (line, "l2")));
            accesses.extend(lines.into_iter().map(|line| (line, name())));
            accesses.truncate(TRACE_ACCESSES);
            let outcomes =
                |session| Result::Ok(outcomes(session, &accesses)?.split_off(reset.len()));
            let seen = outcomes(&card)?;
            let count = |outcome| seen.iter().filter(|&&seen| seen == outcome).count();
            loads += seen.len() - count(Outcome::NoLoad);
            (hits, unclear) = (hits + count(Outcome::Hit), unclear + count(Outcome::Unclear));
            for (model, right) in models.iter().zip(&mut right) {
                let pairs = seen.iter().zip(outcomes(model)?);
                *right += pairs
                    .filter(|&(&seen, told)| {
                        seen == told && matches!(seen, Outcome::Hit | Outcome::Miss)
                    })
                    .count();
            }
        }
        let [hits, unclear, exported, textbook] =
            [hits, unclear, right[0], right[1]].map(|count| 100.0 * count as f64 / loads as f64);
        println!(
            "  {loads} {title}: {hits:.1}% hit, and {unclear:.2}% are unclear, which counts as wrong"
        );
        println!("    the export predicts {exported:.2}%, and the textbook cache {textbook:.2}%");
    }
    Ok(())
}
