//! Reads `src`, and works out which module uses which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A module's path. The crate's root is empty.
pub type Module = Vec<String>;

pub struct File {
    pub text: String,
    /// The text without comments, string literals and unit tests.
    pub code: String,
    /// The paths that its `use` declarations name.
    imports: Vec<Vec<String>>,
}

pub struct Source {
    pub files: BTreeMap<Module, File>,
}

macro_rules! regex {
    ($pattern:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).unwrap());
        &*PATTERN
    }};
}

/// The paths of a `use` tree, such as `a::{b, c::{d, e}}`.
fn expand(tree: &str) -> Vec<Vec<String>> {
    let (mut paths, mut path, mut groups) = (Vec::new(), Vec::new(), Vec::new());
    let tokens = regex!(r"\bas \w+|r#|\w+|[{},]").find_iter(tree).map(|token| token.as_str());
    for token in tokens.chain([","]) {
        match token {
            "{" => groups.push(path.len()),
            "," | "}" => {
                let shared = groups.last().copied().unwrap_or(0);
                paths.extend((path.len() > shared).then(|| path.clone()));
                groups.pop_if(|_| token == "}");
                path.truncate(groups.last().copied().unwrap_or(0));
            }
            _ if token == "self" || token == "r#" || token.starts_with("as ") => {}
            word => path.push(word.to_owned()),
        }
    }
    paths
}

impl File {
    fn new(text: &str) -> Self {
        let not_code = regex!(r##"(?s)//[^\n]*|r#".*?"#|\br"[^"]*"|'\\?"'|"(?:\\.|[^"\\])*""##);
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = not_code.replace_all(product, "").into_owned();
        let trees = regex!(r"(?:^|\s)use ([^;]+);").captures_iter(&code);
        let imports = trees.flat_map(|tree| expand(&tree[1])).collect();
        Self { text: text.to_owned(), code, imports }
    }

    /// Each inherent `impl`: its type, and its body.
    fn impls(&self) -> Vec<(&str, &str)> {
        let heads = regex!(r"\bimpl(?:<[^>]*>)? (\w+)(?:<[^>]*>)? \{").captures_iter(&self.code);
        let blocks = heads.map(|head| {
            let rest = &self.code[head.get(0).unwrap().end()..];
            (head.get(1).unwrap().as_str(), rest.split("\n}").next().unwrap())
        });
        let is_signature = |name: &str| self.code.contains(&format!("-> impl {name}"));
        blocks.filter(|(name, _)| !is_signature(name)).collect()
    }
}

impl Source {
    pub fn read() -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let (mut waiting, mut files) = (vec![src.clone()], BTreeMap::new());
        while let Some(path) = waiting.pop() {
            if path.is_dir() {
                waiting.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            } else if let Some(name) =
                path.strip_prefix(&src).unwrap().to_str().unwrap().strip_suffix(".rs")
                && !name.split('/').any(|part| part == "tests")
            {
                let parts = name.split('/').filter(|part| !["mod", "lib"].contains(part));
                let file = File::new(&fs::read_to_string(&path).unwrap());
                files.insert(parts.map(str::to_owned).collect(), file);
            }
        }
        assert!(files.len() > 100);
        Self { files }
    }

    pub fn of(files: &[(&str, &str)]) -> Self {
        let module = |name: &str| name.split('/').map(str::to_owned).collect();
        Self { files: files.iter().map(|(name, text)| (module(name), File::new(text))).collect() }
    }

    /// The module that defines what `path` names in `from`, following re-exports.
    fn resolve(&self, from: &Module, path: &[String]) -> Module {
        let mut module = from.clone();
        for (at, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            if name == "crate" {
                module.clear();
            } else if name == "super" {
                module.pop();
            } else if self.files.contains_key(&child) {
                module = child;
            } else {
                let imports = self.files.get(&module).map_or(&[][..], |file| &file.imports);
                // A first segment that is no child or import is another crate's.
                let import = imports.iter().find(|it| it.last() == Some(name) && it[0] != *name);
                return match import {
                    Some(import) => self.resolve(&module, &[import, &path[at + 1..]].concat()),
                    None => module,
                };
            }
        }
        module
    }

    /// Each module, with one that it uses by an import, by a path, or by a method of `self`.
    pub fn uses(&self) -> BTreeSet<(Module, Module)> {
        let (mut uses, mut methods, mut calls) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
        for (module, file) in &self.files {
            let inline = regex!(r"\b(?:crate|super)(?:::\w+)+").find_iter(&file.code);
            for path in inline.flat_map(|path| expand(path.as_str())).chain(file.imports.clone()) {
                uses.insert((module.clone(), self.resolve(module, &path)));
            }
            for (name, body) in file.impls() {
                let home = self.resolve(module, &[name.to_owned()]);
                let key = |method: regex::Captures| (home.clone(), name, method[1].to_owned());
                methods
                    .extend(regex!(r"\bfn (\w+)").captures_iter(body).map(|it| (key(it), module)));
                let called = regex!(r"(?:\bself\s*\.|\bSelf::)(\w+)[(:)]").captures_iter(body);
                calls.extend(called.map(|it| (module, key(it))));
            }
        }
        let called = calls.iter().filter_map(|(user, method)| Some((*user, *methods.get(method)?)));
        uses.extend(called.map(|(user, used)| (user.clone(), used.clone())));
        uses
    }

    /// The `impl` blocks that are not in their type's module or below it.
    pub fn distant_impls(&self) -> Vec<String> {
        let mut distant = Vec::new();
        for (module, file) in &self.files {
            for (name, _) in file.impls() {
                let home = self.resolve(module, &[name.to_owned()]);
                if !module.starts_with(&home) {
                    distant.push(format!(
                        "{} has methods of {}::{name}",
                        module.join("::"),
                        home.join("::")
                    ));
                }
            }
        }
        distant
    }
}
