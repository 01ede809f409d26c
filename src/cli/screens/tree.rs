//! Lays a forest out in columns, top first, as `git log --graph` does.

use console::style;

pub(super) enum Row {
    /// A node's index, and its column.
    Node(usize, usize),
    /// The column to the right of this one ends here.
    Join(usize),
}

/// `parents[node]` is `None` for a root. All roots are drawn as on one base below the last row.
pub(super) fn rows(parents: &[Option<usize>]) -> Vec<Row> {
    let base = parents.len();
    let mut children = vec![Vec::new(); base + 1];
    parents
        .iter()
        .enumerate()
        .for_each(|(node, parent)| children[parent.unwrap_or(base)].push(node));
    let (mut order, mut next) = (vec![base], 0);
    while let Some(&node) = order.get(next) {
        order.extend(&children[node]);
        next += 1;
    }
    let mut sizes = vec![1; base + 1];
    order[1..].iter().rev().for_each(|&node| sizes[parents[node].unwrap_or(base)] += sizes[node]);

    let (mut rows, mut waiting) = (Vec::new(), vec![Row::Node(base, 0)]);
    while let Some(row) = waiting.pop() {
        if let Row::Node(node, column) = row {
            // The largest keeps the column, so that the drawing stays narrow.
            let main = children[node].iter().copied().max_by_key(|&child| sizes[child]);
            waiting.extend(main.map(|main| Row::Node(main, column)));
            let others = children[node].iter().rev().filter(|&&child| Some(child) != main);
            waiting.extend(
                others.flat_map(|&child| [Row::Node(child, column + 1), Row::Join(column)]),
            );
        }
        rows.push(row);
    }
    rows.drain(1..).rev().collect()
}

/// The lines of the columns to the left of this one.
pub(super) fn margin(column: usize) -> String {
    if column == 0 { String::new() } else { style("│ ".repeat(column)).dim().to_string() }
}

pub(super) fn join(column: usize) -> String {
    format!("{}{}", margin(column), style("├─╯").dim())
}
