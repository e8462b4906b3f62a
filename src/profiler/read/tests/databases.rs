use super::*;

/// The columns of rocpd that the reader asks for, with the view that adds instances up.
const ROCPD: &str = "
    CREATE TABLE rocpd_pmc_event (id INTEGER PRIMARY KEY, guid DEFAULT 'g', event_id, pmc_id, value REAL);
    CREATE TABLE names (id, name);
    INSERT INTO names VALUES (1, 'TCC_HIT'), (2, 'TCC_MISS_sum'), (3, 'SQ_WAVES');
    INSERT INTO rocpd_pmc_event (event_id, pmc_id, value)
        VALUES (2, 1, 5), (2, 1, 0), (2, 2, 8), (1, 1, 0), (1, 1, 30), (1, 2, 9), (3, 3, 1);
    CREATE VIEW counters_collection AS
        SELECT MIN(E.id) AS id, guid, event_id, event_id AS dispatch_id, 7 AS pid, 2 AS agent_log_index,
            'walk' || event_id AS kernel_name, name AS counter_name, pmc_id AS counter_id, SUM(value) AS value
        FROM rocpd_pmc_event E JOIN names ON names.id = pmc_id GROUP BY event_id, name;";

fn database(sql: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    rusqlite::Connection::open(&file).unwrap().execute_batch(sql).unwrap();
    std::fs::read(&file).unwrap()
}

#[test]
fn rocpd_is_read_in_place_piped_or_packed() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), database(ROCPD));
    std::fs::write(&file, &bytes).unwrap();
    let profile = read(file.path(), &[]).unwrap();
    assert_eq!(counts(&profile), ["walk1 30/9", "walk2 5/8", "walk3 -/-"]);
    assert_eq!(Vec::from_iter(profile.dispatches[0].hits().channels()), [(0, 0), (1, 30)]);
    assert_eq!((profile.format, &*profile.dispatches[0].place.agent), (Format::Rocpd, "2"));
    assert_eq!(parse(&bytes).unwrap(), profile);
    assert_eq!(parse(gzip(&bytes)).unwrap(), profile);
}

#[test]
fn the_view_alone_gives_the_sums() {
    let only_view = "CREATE TABLE counters_collection (dispatch_id, kernel_name, counter_name, value);
        INSERT INTO counters_collection VALUES (1, 'walk', 'TCC_HIT', 3), (1, 'walk', 'TCC_MISS', NULL)";
    assert_eq!(counts(&parse(database(only_view)).unwrap()), ["walk 3/-"]);
}

#[test]
fn another_or_a_cut_database_is_refused() {
    assert_refused(database("CREATE TABLE other (a)"), &["not a rocpd", "_results.db"]);
    assert_refused(database("CREATE TABLE compute_kernel (a)"), &["analyze", "pmc_perf.csv"]);
    assert_refused(database("CREATE TABLE StringIds (a)"), &["Nsight Systems", "ncu"]);
    assert_refused(&database(ROCPD)[..5000], &["cut short"]);
}
