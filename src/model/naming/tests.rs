use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn derive(plan: &str, branch: Option<&str>, ticket: &str, only: bool) -> Branch {
    let branch = branch.map(|text| Branch::from_override(text).unwrap());
    let (plan, ticket) = (slug_from_prose(plan, Noun::Plan), slug_from_prose(ticket, Noun::Ticket));
    Branch::derive(DEFAULT_PREFIX, &plan, branch.as_ref(), &ticket, only).unwrap()
}

#[test]
fn slugs() {
    for (text, expected) in [
        ("Ship v2.0 (final)", "ship-v2-0-final"),
        ("  --Hello,   World!--  ", "hello-world"),
        ("snake_case/and.dots", "snake-case-and-dots"),
        ("Größe ändern, déjà vu", "grosse-andern-deja-vu"),
        ("Привет мир", "privet-mir"),
        ("北京", "bei-jing"),
        ("../../etc/passwd", "etc-passwd"),
        ("line\nbreak\0nul", "line-break-nul"),
        ("", "plan"),
        ("?!…", "plan"),
        ("2024", "plan-2024"),
        ("2024 10", "2024-10"),
    ] {
        assert_eq!(&*slug(text, Noun::Plan), expected, "{text:?}");
    }
    assert_eq!(&*slug("***", Noun::Ticket), "ticket");
    assert_eq!(&*slug("#42", Noun::Ticket), "ticket-42");
}

#[test]
fn prose_is_cut_at_a_word_boundary() {
    let forty = "aaaaaaaaa-bbbbbbbbb-ccccccccc-dddddddddd";
    for (text, expected) in [
        (
            "Limit requests per API key so that one tenant cannot starve another",
            "limit-requests-per-api-key-so-that-one",
        ),
        (forty, forty),
        (&format!("{forty} e"), forty),
        (&format!("{forty}d"), "aaaaaaaaa-bbbbbbbbb-ccccccccc"),
        (&"x".repeat(60), &"x".repeat(40)),
        (&format!("7 {}", "x".repeat(60)), "plan-7"),
    ] {
        assert_eq!(&*slug_from_prose(text, Noun::Plan), expected);
    }
}

#[test]
fn a_given_slug_is_not_cut_but_must_fit_a_file_name() {
    let long = "word-".repeat(12) + "end";
    assert_eq!(*choose_slug(Some(&long), "x", Noun::Plan).unwrap(), *long);
    assert!(choose_slug(Some(&long.repeat(2)), "x", Noun::Plan).is_err());
    assert!(choose_slug(Some(" "), "x", Noun::Plan).is_err());
}

#[test]
fn merging() {
    for (a, b, expected) in [
        ("na-1769-property-tabbed-nav", "tabbed-nav", "na-1769-property-tabbed-nav"),
        ("add-user-auth", "user-auth-api", "add-user-auth-api"),
        ("add-tab", "table", "add-tab-table"),
        ("add-stable", "table-view", "add-stable-table-view"),
        ("auth", "auth", "auth"),
        ("auth", "auth-api", "auth-api"),
        ("a-b-a-b", "a-b-a-b-c", "a-b-a-b-c"),
        ("a-a", "a-a-a", "a-a-a"),
        ("auth-api", "auth", "auth-api-auth"),
        ("one", "two", "one-two"),
        ("", "two", "two"),
        ("one", "", "one"),
        ("feature/NA-1769", "na-1769-tabs", "feature/NA-1769-tabs"),
        ("機能/é", "ab", "機能/é-ab"),
    ] {
        assert_eq!(merge_slugs(a, b), expected, "{a} + {b}");
    }
}

#[test]
fn derivation() {
    for (branch, only, expected) in [
        (None, true, "stack/add-user-auth-api"),
        (None, false, "stack/add-user-auth-api"),
        (Some("feature/NA-1769"), true, "feature/NA-1769"),
        (Some("feature/NA-1769"), false, "feature/NA-1769-user-auth-api"),
        (Some("fix/größe"), true, "fix/größe"),
        (Some("My User"), true, "my-user"),
        (Some("My User"), false, "my-user-auth-api"),
        (Some("--force"), true, "force"),
        (Some("HEAD"), true, "head"),
        (Some("a..b.lock"), true, "a-b-lock"),
    ] {
        assert_eq!(&*derive("Add user auth", branch, "User auth API", only), expected);
    }
}

#[test]
fn a_bad_prefix_names_its_setting() {
    let name = slug("a", Noun::Plan);
    let error = Branch::derive("my work/", &name, None, &name, false).unwrap_err();
    assert!(error.hint.contains("stack.branchPrefix"));
}

#[test]
fn collisions() {
    let first = derive("a b", None, "b c", false);
    assert_eq!(first, derive("a b", None, "c", false));
    for (existing, expected) in [
        (&["main"][..], "stack/a-b-c"),
        (&["stack/a-b-c"], "stack/a-b-c-2"),
        (&["stack/a-b-c-2", "stack/a-b-c"], "stack/a-b-c-3"),
        (&["stack/A-B-C"], "stack/a-b-c-2"),
        (&["stack/a-b-c/old"], "stack/a-b-c-2"),
        (&["stack/a-b", "sta", "stacks"], "stack/a-b-c"),
    ] {
        assert_eq!(&*first.unique(existing).unwrap(), expected);
    }
    let blocked = first.unique(&["stack"]).unwrap_err();
    assert_eq!(blocked.code, Code::BranchBlocked);
    assert!(blocked.hint.contains("stack.branchPrefix"));
}

/// Few distinct words, so that overlaps and collisions are common.
const OVERLAPPING: &str = "(a|b|ab|c1)(-(a|b|ab|c1)){0,4}";
const REF_LIKE: &str = r"([aZ1é@{}./ ~^:*\[\\-]|\.lock|HEAD){1,7}";

fn git_takes(name: &str) -> bool {
    git2::Reference::is_valid_name(&format!("refs/heads/{name}"))
        && !name.starts_with(['-', '/'])
        && !matches!(name, "HEAD" | "@")
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn any_text_gives_a_slug_that_is_its_own_slug(text in any::<String>()) {
        let shape = |s: &str| s.split('-').all(|word| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        });
        for made in [slug(&text, Noun::Ticket), slug_from_prose(&text, Noun::Ticket)] {
            prop_assert!(shape(&made));
            prop_assert!(!made.bytes().all(|b| b.is_ascii_digit()));
            prop_assert_eq!(slug(&made, Noun::Ticket), made);
        }
    }

    #[test]
    fn validity_agrees_with_libgit2(name in REF_LIKE) {
        prop_assert_eq!(is_valid_branch(&name), git_takes(&name));
    }

    #[test]
    fn a_derived_name_is_a_valid_ref(
        plan in any::<String>(),
        branch in proptest::option::of(REF_LIKE),
        ticket in any::<String>(),
        only in any::<bool>(),
    ) {
        let name = derive(&plan, branch.as_deref(), &ticket, only);
        prop_assert!(git_takes(&name), "{}", name);
        prop_assert!(branch.is_some() || name.matches('/').count() == 1);
    }

    #[test]
    fn merging_loses_no_word_and_repeats_no_overlap(a in OVERLAPPING, b in OVERLAPPING) {
        let merged = merge_slugs(&a, &b);
        let [a, b, merged] = [&a, &b, &merged].map(|s| s.split('-').collect::<Vec<_>>());
        prop_assert!(merged.starts_with(&a) && merged.ends_with(&b));
        let longest = (0..=b.len()).rfind(|&n| a.ends_with(&b[..n])).unwrap();
        prop_assert_eq!(merged.len(), a.len() + b.len() - longest);
    }

    #[test]
    fn a_plans_names_are_unique(
        plan in OVERLAPPING,
        tickets in proptest::collection::vec(OVERLAPPING, 1..12),
    ) {
        let mut names: Vec<Branch> = Vec::new();
        for ticket in &tickets {
            let wanted = derive(&plan, None, ticket, false);
            let name = wanted.unique(&names).unwrap();
            prop_assert!(!names.contains(&name) && name.starts_with(&*wanted) && git_takes(&name));
            names.push(name);
        }
    }
}
