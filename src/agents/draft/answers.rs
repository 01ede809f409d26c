//! Parses what agents print. They often wrap an answer in markdown and extra sentences.

use crate::model::Verdict;
use crate::model::labelled::{Labelled, labelled};
use crate::model::text::one_line;
use crate::plans::drafts::Review;

/// The drafter's answer.
#[derive(Debug, PartialEq)]
pub(super) enum Drafted {
    Plan(String),
    Questions(Vec<String>),
}

pub(super) fn drafted(answer: &str) -> Drafted {
    let answer = console::strip_ansi_codes(answer);
    // The word may follow a sentence on its line.
    let asked =
        answer.replacen("QUESTIONS:", "\nQUESTIONS:", 1).replace("\nQUESTIONS:**", "\nQUESTIONS:");
    let lines: Vec<&str> = answer.lines().collect();
    match questions(&asked.lines().collect::<Vec<_>>()) {
        questions if questions.is_empty() => Drafted::Plan(plan(&lines).join("\n") + "\n"),
        questions => Drafted::Questions(questions),
    }
}

/// `None` where there is no verdict.
pub(super) fn review(answer: &str) -> Option<Review> {
    let answer = console::strip_ansi_codes(answer);
    let lines = labelled(&answer, &["violation", "violations", "boundaryviolation"]);
    let violations: Vec<_> = lines.iter().flat_map(Labelled::items).map(one_line).collect();
    let verdict = match Verdict::of(&answer)? {
        Verdict::Approve if !violations.is_empty() => Verdict::Iterate,
        verdict => verdict,
    };
    Some(Review { verdict, violations, feedback: answer.trim().to_owned() })
}

fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "*_#.-".contains(c))
}

/// What follows `Label:` on a line, for one of `labels`.
fn after_label<'a>(line: &'a str, labels: &[&str]) -> Option<&'a str> {
    let (label, rest) = line.split_once(':').unwrap_or((line, ""));
    let is_it = labels.iter().any(|wanted| bare(label).eq_ignore_ascii_case(wanted));
    is_it.then(|| rest.strip_prefix("**").unwrap_or(rest).trim())
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

/// The items after a `QUESTIONS:` line. An answer with any other heading is a plan.
fn questions(lines: &[&str]) -> Vec<String> {
    let opening = |line| after_label(line, &["questions", "question"]);
    let mut others = lines.iter().filter(|line| !bare(line).is_empty() && opening(line).is_none());
    if others.any(|line| is_heading(line)) {
        return Vec::new();
    }
    let (mut questions, mut is_open): (Vec<String>, _) = (Vec::new(), false);
    for &line in lines.iter().skip_while(|line| opening(line).is_none()) {
        let marker = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let item = marker.strip_prefix(['-', '*', '+', '.', ')']).filter(|it| it.starts_with(' '));
        let text = one_line(opening(line).or(item).unwrap_or(line));
        let is_wrapped = is_open && opening(line).or(item).is_none();
        is_open = !text.is_empty() && !text.starts_with("```");
        match questions.last_mut() {
            _ if !is_open => {}
            Some(last) if is_wrapped => *last += &format!(" {text}"),
            _ => questions.push(text),
        }
    }
    questions
}

/// The plan, without a code fence around it or words before it.
fn plan<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    let opens_front_matter = |at: usize| {
        let key = lines.get(at + 1).and_then(|line| line.split_once(':'));
        lines[at].trim_end() == "---" && key.is_some_and(|(key, _)| !key.contains(' '))
    };
    let is_start =
        |&at: &usize| is_heading(lines[at]) || opens_front_matter(at) || lines[at].starts_with('{');
    let Some(start) = (0..lines.len()).find(is_start) else { return lines };
    let before = lines[..start].iter().map(|line| line.trim());
    let fences: Vec<_> =
        before.filter(|line| line.starts_with("```") || line.starts_with("~~~")).collect();
    if let [opener] = fences[..] {
        // The last closer, since a wrapper of three backticks looks like the fences inside.
        let closer = opener.trim_end_matches(char::is_alphanumeric).trim_end();
        let end = lines[start..].iter().rposition(|line| line.trim_end() == closer);
        return &lines[start..end.map_or(lines.len(), |end| start + end)];
    }
    // What stands before a title is said to us. Before a lower heading it may be the plan's intent.
    if lines[start].starts_with("##") { lines } else { &lines[start..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_found_among_other_text() {
        let plan = "---\nslug: a\n---\n# A\n```yaml\nx: 1\n```\n## Questions\n- Why?\n";
        for answer in [
            plan.to_owned(),
            format!("Here it is:\n\n{plan}"),
            format!("\u{1b}[1mSure.\u{1b}[0m\n```markdown\n{plan}```\nAnything else?\n"),
            format!("````\r\n{}````", plan.replace('\n', "\r\n")),
        ] {
            assert_eq!(drafted(&answer), Drafted::Plan(plan.into()), "{answer}");
        }
        let prose_first = "Here it is. Run:\n```sh\nmake\n```\n# A\n- [ ] b\n";
        assert_eq!(drafted(prose_first), Drafted::Plan("# A\n- [ ] b\n".into()));
    }

    #[test]
    fn questions_are_read_in_any_format() {
        for answer in [
            "QUESTIONS:\n- Which store?\n- How long to keep it?\n",
            "I looked.\n\n## Questions\n\n1. Which store?\n2) How long\n   to keep it?\n",
            "```\n**Questions:**\n* Which store?\n\nHow long to keep it?\n```",
            "QUESTION: Which store?\nQUESTION: How long to keep it?",
            "I need to know more. **QUESTIONS:**\n- Which store?\n- How long to keep it?",
        ] {
            let expected = ["Which store?", "How long to keep it?"].map(String::from);
            assert_eq!(drafted(answer), Drafted::Questions(expected.into()), "{answer}");
        }
    }

    #[test]
    fn violations_are_lines_of_their_own() {
        let answer = "No VIOLATION: here\n- **Violation:** adds a UI\nVIOLATION: none.\nBOUNDARY_VIOLATION: a: b\nVERDICT: iterate";
        assert_eq!(review(answer).unwrap().violations, ["adds a UI", "a: b"]);
        let verdict = |line: &str| review(&format!("{line}\nVERDICT: approve")).unwrap().verdict;
        for line in
            ["VIOLATION: none found.", "**Violations:** N/A", "VIOLATION: No violations were seen"]
        {
            assert_eq!(verdict(line), Verdict::Approve, "{line}");
        }
        for line in ["VIOLATION: adds a UI", "VIOLATION: None of the criteria is met"] {
            assert_eq!(verdict(line), Verdict::Iterate, "{line}");
        }
    }
}
