//! Makes one plan of several files.

use std::ops::Range;

use super::{Parsed, Target, without_zeros};

impl Parsed {
    /// Adds the file number `file`. Its lines are counted on from `offset`, so that one number names
    /// both a file and a line.
    pub fn join(&mut self, mut other: Self, file: usize, offset: usize) {
        let first = self.plan.tickets.len();
        for mut reference in other.references {
            // Two files may use the same number, so a file's own tickets come first.
            if let Target::Named(name) | Target::Loose(name, _) = &reference.to
                && let Some(own) = other.numbers.get(without_zeros(name))
            {
                reference.to = Target::At(first + own);
            }
            (reference.from, reference.line) = (reference.from + first, reference.line + offset);
            self.references.push(reference);
        }
        for (number, ticket) in other.numbers {
            self.numbers.entry(number).or_insert(first + ticket);
        }
        for lines in &mut other.lines {
            for line in [&mut lines.heading, &mut lines.depends_on, &mut lines.write_scope] {
                *line += offset;
            }
        }
        other.findings.iter_mut().for_each(|finding| finding.line += offset);
        other.marks.iter_mut().for_each(|mark| mark.file = file);
        for part in &mut other.parts {
            (part.file, part.ticket) = (file, part.ticket.map(|position| position + first));
        }
        // The title of a file that is one ticket is that ticket's name.
        let names = other.plan.tickets.iter().map(|ticket| &ticket.name);
        let title = other.plan.title.clone().filter(|title| names.clone().all(|it| it != title));
        let intent = Some(other.plan.intent).filter(|it| Some(it) != other.plan.title.as_ref());
        let heading = title.map(|title| format!("# {title}"));
        for text in [heading, intent, Some(other.plan.notes)].into_iter().flatten() {
            self.append(super::Owner::Notes, &text);
        }
        self.plan.closed_decisions.extend(other.plan.closed_decisions);
        self.plan.tickets.extend(other.plan.tickets);
        self.named.extend(other.named.into_iter().map(|ticket| ticket + first));
        self.lines.extend(other.lines);
        self.findings.extend(other.findings);
        self.parts.extend(other.parts);
        self.marks.extend(other.marks);
        self.ids.extend(other.ids);
        self.has_records |= other.has_records;
        self.stages.extend(other.stages.into_iter().map(|(at, stage)| (at + first, stage)));
    }

    /// Makes each stage wait for the one before it, as a planner's phases do without saying so.
    pub fn order_stages(&mut self) {
        let (stages, mut before): (_, Range<usize>) = (std::mem::take(&mut self.stages), 0..0);
        for stage in stages.chunk_by(|a, b| a.1 == b.1) {
            for &(ticket, _) in stage {
                let line = self.lines[ticket].depends_on;
                before.clone().for_each(|to| self.depends_on_ticket(ticket, to, line));
            }
            before = stage[0].0..stage[stage.len() - 1].0 + 1;
        }
    }
}
