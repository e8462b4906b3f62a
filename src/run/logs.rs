//! Which raw times a run keeps: those of each question that failed or left an answer undetermined.

use super::question::{self, Question};
use crate::record::{DispatchLog, NOT_ASKED, Run, Status};

/// Puts `log` in place of that of an earlier try at `question`.
pub fn add(run: &mut Run, question: &str, log: DispatchLog) {
    if log.made > 0 {
        run.logs.retain(|earlier| earlier.question != question);
        run.logs.push(DispatchLog { question: question.to_owned(), ..log });
    }
}

/// Names each log's undetermined answers, and drops the logs that have nothing to explain.
pub fn prune(run: &mut Run, questions: &[Question]) {
    if run.logs.is_empty() {
        return;
    }
    let disputed = question::report(questions, run).disputed;
    let mut logs = std::mem::take(&mut run.logs);
    logs.retain_mut(|log| {
        let asked = questions.iter().filter(|own| own.name == log.question);
        let facts = asked.filter_map(|own| (own.section)(run)).flat_map(|section| section.answers);
        let open = facts.filter(|fact| {
            fact.status == Status::Inconclusive && fact.reason != NOT_ASKED
                || disputed.contains(&fact.key)
        });
        log.answers = open.map(|fact| fact.name).collect();
        let part = run.parts.iter().find(|part| part.name == log.question);
        !log.answers.is_empty() || part.map_or(&run.error, |part| &part.error).is_some()
    });
    run.logs = logs;
}
