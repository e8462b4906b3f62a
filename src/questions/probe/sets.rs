//! The number of sets that the buffer reaches. It may be any number, so it is counted, never
//! rounded from an estimate.

use rand::seq::IndexedRandom;

use super::mapping;
use super::page_scan::{self, PAGES_OF_L1, PageScan};
use crate::cache::gf2;
use crate::error::{Result, or_reason};
use crate::instrument::TestResult;
use crate::instrument::search::{Scanner, Search};
use crate::record::{Answer, FoundSet, XorMapping};
use crate::units::Bytes;

/// Equal gaps needed before they count as a period.
const LEAST_GAPS: usize = 8;
/// Each kind of page costs a search.
const MOST_KINDS: usize = 32;

pub fn infer(
    search: &mut Search,
    set: &FoundSet,
    scans: &[PageScan],
    line: u64,
    mapping: Option<&XorMapping>,
) -> Result<Answer<u64>> {
    let pages: Vec<&Vec<u64>> = scans.iter().flat_map(|scan| &scan.pages).collect();
    let scanned: usize = scans.iter().map(|scan| scan.scanned).sum();
    let page_bytes = search.oracle.subject().page();
    let counted = match (mapping, period(&pages, page_bytes).filter(|_| scanned == pages.len())) {
        (Some(mapping), _) => by_kinds_of_page(search, set, line, mapping)?,
        (None, Some(gap)) => by_period(search, set, line, gap)?,
        (None, None) => Err("the mapping is neither linear nor periodic".to_owned()),
    };
    let lines: usize = pages.iter().map(|page| page.len()).sum();
    Ok(match counted {
        Ok((sets, how)) => {
            Answer::measured(sets, format!("{how}; these are the sets that {}", reached_by(search)))
        }
        Err(cause) if lines == 0 => Answer::inconclusive(cause),
        Err(cause) => Answer::inconclusive(format!(
            "{cause}, so sets can only be estimated: {lines} lines of a set in {scanned} pages suggest about {:.0}, give or take {:.0}%",
            (page_bytes / line) as f64 * scanned as f64 / lines as f64,
            // Lines come by the page, and only some pages may have any.
            200.0 / (if scanned == pages.len() { lines } else { pages.len() } as f64).sqrt()
        )),
    })
}

/// What a count is of. Of the short pages in which L1 is scanned, only a sample is.
fn reached_by(search: &Search) -> String {
    let (buffer, page) = (search.oracle.buffer(), search.oracle.subject().page());
    if search.oracle.subject().is_l1() && buffer / page > PAGES_OF_L1 as u64 {
        format!(
            "{PAGES_OF_L1} stretches of {} reach, drawn at random from the {} buffer",
            Bytes(page),
            Bytes(buffer)
        )
    } else {
        format!("the {} buffer reaches", Bytes(buffer))
    }
}

/// A count and how it came about, or why there is none.
type Counted = Result<Result<(u64, String), String>>;

/// Asks of pages whether their first `length` bytes hold a line of one set.
struct Reach {
    set: FoundSet,
    scanner: Scanner,
    length: u64,
}

impl Reach {
    fn new(set: FoundSet, line: u64, length: u64) -> Self {
        Self { scanner: Scanner::new(&set, line, line), set, length }
    }

    fn from(&mut self, search: &mut Search, page: u64) -> Result<TestResult> {
        let whole = page..page + search.oracle.subject().page();
        if self.set.offsets.iter().any(|offset| whole.contains(offset)) {
            return Ok(TestResult::Yes);
        }
        let mut holds = || self.scanner.holds_more(search.oracle, page..page + self.length, &[]);
        // One stray miss would do for a yes.
        match holds()? {
            TestResult::Yes | TestResult::Unknown => holds(),
            TestResult::No => Ok(TestResult::No),
        }
    }
}

/// A set that takes one line in every `gap` bytes of every page takes its even share.
fn by_period(search: &mut Search, set: &FoundSet, line: u64, gap: u64) -> Counted {
    let mut reach = Reach::new(set.clone(), line, gap);
    for page in page_scan::shuffled_pages(search) {
        if !reach.from(search, page)?.is_yes() {
            return Ok(Err(format!(
                "a set's lines recur every {gap} B in some pages, but not in all"
            )));
        }
    }
    Ok(Ok((gap / line, format!("a set's lines recur every {gap} B, and every page holds some"))))
}

/// A page reaches 2^masks sets. If any two pages reach the same sets or none in common, the count
/// is that times the kinds of page.
fn by_kinds_of_page(
    search: &mut Search,
    first: &FoundSet,
    line: u64,
    mapping: &XorMapping,
) -> Counted {
    let per_page = 1u64 << mapping.masks.len();
    let reaches_all = |length: &u64| {
        gf2::basis(mapping.masks.iter().map(|mask| mask % length)).len() == mapping.masks.len()
    };
    let length = mapping::page_bits(search, line).find(reaches_all).unwrap_or(mapping.page_bytes);
    let unsure = |cause: &str| Ok(Err(format!("a page reaches {per_page} sets, but {cause}")));

    let (mut unsorted, mut kinds) =
        (page_scan::shuffled_pages(search), Vec::<(FoundSet, Vec<u64>)>::new());
    while let Some(&next) = unsorted.first() {
        let set = match kinds.len() {
            0 => first.clone(),
            MOST_KINDS => return unsure(&format!("there are over {MOST_KINDS} kinds of page")),
            _ => match or_reason(search.minimal_set(Some(next)))? {
                Ok(set) if set.ways == first.ways => set,
                _ => return unsure("no set of the same ways was found for some pages"),
            },
        };
        let (mut reach, mut pages) = (Reach::new(set, line, length), Vec::new());
        for page in std::mem::take(&mut unsorted) {
            match reach.from(search, page)? {
                TestResult::Yes => pages.push(page),
                TestResult::No => unsorted.push(page),
                TestResult::Unknown => {
                    return unsure("the timings leave open which sets some pages reach");
                }
            }
        }
        kinds.push((reach.set, pages));
    }
    if !are_disjoint(search, &kinds, line, length)? {
        return unsure("pages share some of their sets and not others");
    }
    let how = match kinds.len() {
        1 => format!("every page reaches the same {per_page} sets"),
        kinds => format!(
            "a page reaches {per_page} sets, and the pages are of {kinds} kinds that share none"
        ),
    };
    Ok(Ok((per_page * kinds.len() as u64, how)))
}

/// Tries other sets than those that sorted the pages: each must be reached by a page of its own
/// kind, and by none of another.
fn are_disjoint(
    search: &mut Search,
    kinds: &[(FoundSet, Vec<u64>)],
    line: u64,
    length: u64,
) -> Result<bool> {
    for (own, (set, _)) in kinds.iter().enumerate() {
        for bits in [0].into_iter().chain(mapping::page_bits(search, line)) {
            let mut reach = Reach::new(mapping::flipped(set, bits), line, length);
            for (kind, (_, pages)) in kinds.iter().enumerate() {
                let Some(&page) = pages.choose(&mut search.oracle.random) else { return Ok(false) };
                if reach.from(search, page)?.known() != Some(kind == own) {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// The distance between a set's lines, if it is the same everywhere and leaves no room at a page's ends.
fn period(pages: &[&Vec<u64>], bytes: u64) -> Option<u64> {
    let gaps: Vec<u64> =
        pages.iter().flat_map(|page| page.windows(2).map(|pair| pair[1] - pair[0])).collect();
    let gap = *gaps.first()?;
    let filled =
        |page: &&Vec<u64>| page[0] % bytes < gap && page[page.len() - 1] % bytes + gap >= bytes;
    (gaps.len() >= LEAST_GAPS && gaps.iter().all(|&other| other == gap) && pages.iter().all(filled))
        .then_some(gap)
}
