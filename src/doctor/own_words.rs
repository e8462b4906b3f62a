//! The words that may stand in a bundle: those of setclash's source, figures, and the drivers' codes.
//!
//! A message is setclash's own phrases, with gaps that were filled as it ran. Nothing is looked for
//! and taken out of those. A gap is let in only if every word of it is known.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// Stands for what was not let in.
pub const WITHHELD: &str = "…";
const MOST_LETTERS: usize = 8000;
const PUNCTUATION: [char; 14] =
    ['`', '\'', '"', '(', ')', '[', ']', ',', ';', ':', '.', '!', '?', '%'];

/// What others print that names no person or place: in an error, in a card's name, and as a system's.
const BORROWED: &str = "os error,exit status,cannot open shared object file,sramecc,xnack,\
    Instinct,Radeon,Pro,RX,XT,XTX,GRE,VII,Vega,Graphics,OAM,GeForce,RTX,Ti,Tesla,PCIe,NVL,\
    Intel,Xeon,Platinum,Gold,EPYC,Ryzen,x86_64,aarch64,linux,macos,windows,\
    rhel,centos,rocky,almalinux,ol,fedora,ubuntu,debian,arch,sles,opensuse-leap,nixos";

/// Those that HIP needs, and that the loader may miss.
const LIBRARIES: &str = "amdhip64 hsa-runtime64 hsakmt amd_comgr rocprofiler-register drm drm_amdgpu numa elf tinfo z zstd";

#[derive(Default)]
struct Vocabulary {
    words: HashSet<String>,
    /// The text between two `{}` of a literal, if it has several words; by the first of them.
    phrases: HashMap<String, Vec<Vec<String>>>,
}

static OWN: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut own = Vocabulary::default();
    let literals = include_str!(concat!(env!("OUT_DIR"), "/own_text.txt")).lines();
    for literal in literals.chain(BORROWED.split(',')) {
        // Each piece but the first starts with what stood in the braces.
        for piece in literal.split('{') {
            let piece = piece.split_once('}').map_or(piece, |(_, after)| after);
            let words = Vec::from_iter(piece.split(' ').map(bare).filter(|word| !word.is_empty()));
            own.words.extend(words.iter().cloned());
            if words.len() > 1 {
                own.phrases.entry(words[0].clone()).or_default().push(words);
            }
        }
    }
    own
});

fn bare(word: &str) -> String {
    word.trim().trim_matches(PUNCTUATION).to_lowercase()
}

/// `text`, with [`WITHHELD`] for each gap between phrases that has a word which is not known.
pub fn message(text: &str) -> String {
    let text = match text.char_indices().nth(MOST_LETTERS) {
        Some((end, _)) => &format!("{}{WITHHELD}", &text[..end]),
        None => text,
    };
    let words = Vec::from_iter(text.split_inclusive(char::is_whitespace));
    let bare = Vec::from_iter(words.iter().map(|word| bare(word)));
    let mut is_phrase = vec![false; words.len()];
    for (start, first) in bare.iter().enumerate() {
        for phrase in OWN.phrases.get(first).into_iter().flatten() {
            if bare[start..].starts_with(phrase) {
                is_phrase[start..][..phrase.len()].fill(true);
            }
        }
    }
    // A folder may be named by a job's number.
    let is_known = |&nth: &usize| {
        bare[..nth].last().is_none_or(|flag| flag != "--out")
            && (is_phrase[nth] || is_own(words[nth]))
    };
    let mut kept = String::new();
    for stretch in Vec::from_iter(0..words.len()).chunk_by(|&a, &b| is_phrase[a] == is_phrase[b]) {
        if stretch.iter().all(is_known) {
            kept.extend(stretch.iter().map(|&nth| words[nth]));
        } else {
            let last = words[stretch[stretch.len() - 1]];
            let end = last.trim_end().trim_end_matches([',', ';', ':', '.']).len();
            kept.extend([WITHHELD, &last[end..]]);
        }
    }
    kept
}

/// Whether `word` is known, or joins known ones as `hip:0`, `glc+slc` and `4K..1M` do. A slash, a
/// dot, a hyphen or an underscore joins none, so no path or file name is made of them.
pub fn is_own(word: &str) -> bool {
    let is_clock_or_slot =
        |three: &[u8]| three[1] == b':' && three[0].is_ascii_digit() && three[2].is_ascii_digit();
    let pieces =
        word.trim().split("..").flat_map(|piece| piece.split(|c| ":,;+=|()<>".contains(c)));
    OWN.words.contains(&bare(word))
        || !word.as_bytes().windows(3).any(is_clock_or_slot)
            && pieces.map(|piece| piece.trim_matches(PUNCTUATION)).all(is_own_piece)
}

fn is_own_piece(piece: &str) -> bool {
    let is_word = |word: &str| word.is_empty() || OWN.words.contains(&word.to_lowercase());
    let after =
        |start, is_rest: &dyn Fn(&str) -> bool| piece.strip_prefix(start).is_some_and(is_rest);
    let is_hex = |digits: &str| digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let unit = piece.trim_start_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    let figure = &piece[..piece.len() - unit.len()];
    // A version has up to three numbers, and a network address four.
    let is_figure =
        figure.contains(|c: char| c.is_ascii_digit()) && figure.matches('.').count() < 3;
    is_word(piece)
        || piece.strip_suffix(['s', '-']).is_some_and(is_word)
        || is_figure && is_word(unit)
        || piece.split('-').all(is_model)
        || after("--", &|flag| flag.split('-').all(is_word))
        || after("setclash_", &|kernel| kernel.split('_').all(is_word))
        || ["0x", "gfx", "sm_", "/dev/dri/renderD"].into_iter().any(|start| after(start, &is_hex))
        || after("lib", &|file| {
            file.split_once(".so").is_some_and(|(name, version)| {
                LIBRARIES.split(' ').any(|known| known == name) && is_hex(&version.replace('.', ""))
            })
        })
        || after("hipError", &|name| name.bytes().all(|letter| letter.is_ascii_alphabetic()))
        || after("CUDA_ERROR_", &|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
}

/// As in a card's name, `MI250X` or `HBM3e`; or a sequence's block, `A` or `c15`.
fn is_model(word: &str) -> bool {
    let number = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let (series, digits) = (&word[..word.len() - number.len()], number.len() - suffix.len());
    let is_short = |part: &str, most| {
        part.len() <= most && part.bytes().all(|letter| letter.is_ascii_alphabetic())
    };
    series.len() == 1 && digits <= 2 && suffix.is_empty()
        || is_short(series, 3)
            && series == series.to_uppercase()
            && (1..=4).contains(&digits)
            && is_short(suffix, 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faults_own_words_figures_and_codes_stay() {
        for text in [
            "the launch of setclash_ring_glc failed with hipErrorLaunchFailure (719); the GPU faulted or was reset; check `dmesg` and `rocm-smi`, and run again",
            "it is `gfx1031`, which is not supported; the supported AMD targets are gfx900",
            "libnuma.so.1: cannot open shared object file",
            "can open /dev/kfd, /dev/dri/renderD128",
            "cuda:0, NVIDIA A100-SXM4-40GB, H100 80GB HBM3",
            "amdgpu 6.8.5-2009582, HIP 6.3.42134",
            "gfx90a:sramecc+:xnack-",
            "--extra-counters 4K..1M,16,17",
            "(A B:glc+slc c0..c15)3 A? <invalidate-l1>",
        ] {
            assert_eq!(message(text), text);
        }
    }

    #[test]
    fn a_gap_with_one_unknown_word_is_withheld_whole() {
        assert_eq!(
            message(
                "cannot write my memory run/lib: No space left on device (os error 28); free some disk space"
            ),
            "cannot write … (os error 28); free some disk space"
        );
        for text in [
            "build/lib",
            "sim:card.toml",
            "test_run",
            "gpu-node-7",
            "node7",
            "u1234567",
            "U1234567",
            "Jürgen",
            "10.1.2.3",
            "0000:03:00.0",
            "09:17:40",
            "--out 4815162",
        ] {
            assert_eq!(message(text), WITHHELD, "{text}");
        }
    }
}
