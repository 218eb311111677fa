//! Finds the paths by which a file names other modules of the crate, in `use` trees and inline.

use std::collections::BTreeSet;
use std::fmt;

use proc_macro2::Delimiter::Brace;

use crate::structure::source::Token::{Group, Punct, Word};
use crate::structure::source::{File, Token};

/// The segments that follow `crate::`.
type Path = Vec<String>;

pub struct Import {
    file: String,
    path: Path,
    /// The module of the file.
    pub from: Path,
    /// The deepest module on the path that has a file.
    pub to: Path,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} imports crate::{}", self.file, self.path.join("::"))
    }
}

/// The module that a file is compiled into. A template belongs to the way in that renders it.
pub fn module_of(file: &str) -> Path {
    let module = match file.strip_prefix("src/") {
        Some("lib.rs" | "main.rs") => "",
        Some(file) => file.trim_end_matches(".rs").trim_end_matches("/mod"),
        None if file.starts_with("templates/admin/") => "api/admin",
        None => "api/http",
    };
    module.split_terminator('/').map(String::from).collect()
}

pub fn imports(files: &[File]) -> Vec<Import> {
    let mut modules = BTreeSet::from([Path::new()]);
    for module in files.iter().map(|file| module_of(&file.path)) {
        modules.extend((1..=module.len()).map(|depth| module[..depth].to_vec()));
    }
    let mut imports = Vec::new();
    for file in files {
        let from = module_of(&file.path);
        let paths = if file.path.starts_with("templates/") {
            paths_in_template(&file.text)
        } else {
            paths_in(&file.tokens(), &from, &modules)
        };
        for path in paths {
            let mut to = path.clone();
            while !modules.contains(&to) {
                to.pop();
            }
            imports.push(Import { file: file.path.clone(), path, from: from.clone(), to });
        }
    }
    imports
}

fn paths_in_template(text: &str) -> Vec<Path> {
    let ends_path = |c: char| !(c.is_alphanumeric() || c == '_' || c == ':');
    (text.split(ends_path).filter_map(|word| word.strip_prefix("crate::")))
        .map(|path| path.split("::").map(String::from).collect())
        .collect()
}

fn paths_in(mut tokens: &[Token], here: &[String], modules: &BTreeSet<Path>) -> Vec<Path> {
    let child = |name: &String| [here, std::slice::from_ref(name)].concat();
    let starts_path = |word: &String| {
        matches!(word.as_str(), "crate" | "super" | "self") || modules.contains(&child(word))
    };
    let mut paths = Vec::new();
    loop {
        tokens = match tokens {
            [] => return paths,
            [Word(word), Word(name), Group(Brace, body), rest @ ..] if word == "mod" => {
                paths.extend(paths_in(body, &child(name), modules));
                rest
            }
            // `pub(in crate::domain)` imports nothing.
            [Word(word), Group(_, scope), rest @ ..]
                if word == "pub" && matches!(&scope[..], [Word(word), ..] if word == "in") =>
            {
                rest
            }
            [Word(word), Punct(':'), Punct(':'), ..] => {
                let mut found = Vec::new();
                let rest = follow(tokens, here.to_vec(), &mut found);
                if starts_path(word) {
                    paths.extend(found);
                }
                rest
            }
            [Group(_, inner), rest @ ..] => {
                paths.extend(paths_in(inner, here, modules));
                rest
            }
            [_, rest @ ..] => rest,
        };
    }
}

/// Reads one path or `use` tree that goes on from `path`, and returns the tokens after it.
fn follow<'a>(tokens: &'a [Token], mut path: Path, found: &mut Vec<Path>) -> &'a [Token] {
    match tokens {
        [Word(word), rest @ ..] => {
            match word.as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                _ => path.push(word.clone()),
            }
            if let [Punct(':'), Punct(':'), rest @ ..] = rest {
                return follow(rest, path, found);
            }
            found.push(path);
            rest
        }
        [Group(Brace, branches), rest @ ..] => {
            let branches = branches.split(|token| matches!(token, Punct(',')));
            for branch in branches.filter(|branch| !branch.is_empty()) {
                follow(branch, path.clone(), found);
            }
            rest
        }
        // A glob, or generic arguments.
        _ => {
            found.push(path);
            tokens
        }
    }
}
