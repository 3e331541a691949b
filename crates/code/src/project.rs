//! The parsed files, and which of them an import names.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::names::words;
use crate::patterns::TOOLS;
use crate::sources::SourceFile;
use crate::syntax::{Block, Expr, Kind, Language, Span, Statement, parse};

pub(crate) type FileId = usize;

/// A location in the project's source.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Location {
    pub file: FileId,
    pub span: Span,
}

pub(crate) struct Module<'s> {
    pub source: &'s SourceFile,
    pub body: Block<'s>,
    /// Why some or all of the file is not in `body`.
    pub flaw: Option<String>,
    pub is_python: bool,
    pub is_test: bool,
}

pub(crate) struct Project<'s> {
    pub modules: Vec<Module<'s>>,
    /// The name of the scanned folder, which may itself be a Python package.
    name: &'s str,
    /// By language and path, with no extension, `/__init__` or `/index`.
    files: HashMap<(bool, &'s str), FileId>,
    python_folders: HashSet<&'s str>,
    /// The folders that hold a top-level Python package, by the package's name.
    package_roots: HashMap<&'s str, Vec<&'s str>>,
    /// The variable that holds each top-level function, by the words of its name.
    pub functions: HashMap<String, Vec<(FileId, &'s str)>>,
    /// The top-level classes that have a method of each name.
    pub methods: HashMap<&'s str, Vec<(FileId, &'s str)>>,
}

impl<'s> Project<'s> {
    pub(crate) fn parse(sources: &'s [SourceFile], name: &'s str) -> Self {
        let modules = sources.par_iter().with_max_len(8).map(|source| {
            let (body, flaw) = match &source.language {
                Ok(language) => parse(&source.text, *language),
                Err(cause) => (Block::default(), Some(cause.clone())),
            };
            let is_python = Language::of(&source.path) == Some(Language::Python);
            Module { source, body, flaw, is_python, is_test: TOOLS.tests.matches(&source.path) }
        });
        let modules = modules.collect();
        let mut project = Self {
            modules,
            name,
            files: HashMap::default(),
            python_folders: HashSet::default(),
            package_roots: HashMap::default(),
            functions: HashMap::default(),
            methods: HashMap::default(),
        };
        for file in 0..sources.len() {
            project.index_path(file);
            project.index_definitions(file);
        }
        for folder in &project.python_folders {
            let (root, package) = folder.rsplit_once('/').unwrap_or(("", folder));
            let is_package = |path| project.files.contains_key(&(true, path));
            if is_package(*folder) && !is_package(root) {
                project.package_roots.entry(package).or_default().push(root);
            }
        }
        for roots in project.package_roots.values_mut() {
            roots.sort_unstable();
        }
        project
    }

    fn index_path(&mut self, file: FileId) {
        let Module { source, is_python, .. } = self.modules[file];
        let Some((stem, _)) =
            source.path.rsplit_once('.').filter(|_| Language::of(&source.path).is_some())
        else {
            return;
        };
        self.files.insert((is_python, stem), file);
        let (folder, name) = stem.rsplit_once('/').unwrap_or(("", stem));
        if name == if is_python { "__init__" } else { "index" } {
            self.files.entry((is_python, folder)).or_insert(file);
        }
        if is_python {
            self.python_folders.extend(folders_above(stem));
        }
    }

    fn index_definitions(&mut self, file: FileId) {
        let module = &self.modules[file];
        for (name, value) in definitions(&module.body).filter(|_| !module.is_test) {
            match &value.kind {
                Kind::Function(_) => {
                    self.functions.entry(words(name)).or_default().push((file, name))
                }
                Kind::Class(class) => {
                    let members = definitions(&class.body);
                    for (method, _) in
                        members.filter(|(_, value)| matches!(value.kind, Kind::Function(_)))
                    {
                        self.methods.entry(method).or_default().push((file, name));
                    }
                }
                _ => {}
            }
        }
    }

    pub(crate) fn text(&self, at: Location) -> &'s str {
        let text = &self.modules[at.file].source.text;
        text.get(at.span.start as usize..at.span.end as usize).unwrap_or_default()
    }

    pub(crate) fn file_at(&self, is_python: bool, stem: &str) -> Option<FileId> {
        self.files.get(&(is_python, stem)).copied()
    }

    pub(crate) fn has_module(&self, is_python: bool, stem: &str) -> bool {
        self.file_at(is_python, stem).is_some() || (is_python && self.python_folders.contains(stem))
    }

    /// The path, with no extension, of the project's module that `importer` calls `name`.
    pub(crate) fn resolve(&self, importer: FileId, name: &str) -> Option<String> {
        let Module { source, is_python, .. } = self.modules[importer];
        let candidates = if is_python {
            self.python_candidates(&source.path, name)
        } else {
            script_candidates(&source.path, name)
        };
        let is_other_file =
            |stem: &String| self.file_at(is_python, stem).is_some_and(|file| file != importer);
        let file = candidates.iter().find(|stem| is_other_file(stem));
        file.or_else(|| candidates.iter().find(|stem| self.has_module(is_python, stem))).cloned()
    }

    fn python_candidates(&self, importer: &str, name: &str) -> Vec<String> {
        let path = name.trim_start_matches('.').replace('.', "/");
        let mut above = folders_above(importer);
        if let Some(levels) = (name.len() - path.len()).checked_sub(1) {
            return above.nth(levels).map(|folder| join(folder, &path)).into_iter().collect();
        }
        let (package, inside) = path.split_once('/').unwrap_or((&path, ""));
        let roots = above
            .chain(["src"])
            .chain(self.package_roots.get(package).into_iter().flatten().copied());
        roots
            .map(|root| join(root, &path))
            .chain((package == self.name).then(|| inside.into()))
            .collect()
    }

    /// The `places` that share the most folders with `file`. They must be in the order of their files.
    /// If more than `limit` are equally near, the name is too ambiguous, and none is returned.
    pub(crate) fn nearest<'p, T>(
        &self,
        places: &'p [(FileId, T)],
        file: FileId,
        limit: usize,
    ) -> Vec<&'p (FileId, T)> {
        let parts = |file: FileId| self.modules[file].source.path.split('/');
        let shared = |place: &(FileId, T)| {
            parts(place.0).zip(parts(file)).take_while(|(one, other)| one == other).count()
        };
        let middle = places.partition_point(|(other, _)| *other < file);
        let around =
            &places[middle.saturating_sub(limit + 1)..places.len().min(middle + limit + 1)];
        let most = around.iter().map(shared).max();
        let nearest: Vec<_> = around.iter().filter(|place| Some(shared(place)) == most).collect();
        if nearest.len() > limit { Vec::new() } else { nearest }
    }
}

fn script_candidates(importer: &str, name: &str) -> Vec<String> {
    let stem = name
        .rsplit_once('.')
        .filter(|_| Language::of(name).is_some())
        .map_or(name, |(stem, _)| stem);
    if name.starts_with('.') {
        return folders_above(importer).take(1).map(|folder| join(folder, stem)).collect();
    }
    // A workspace's package `@shop/db` usually lives in `packages/db`.
    if let Some((_, package)) = stem
        .strip_prefix('@')
        .and_then(|name| name.split_once('/'))
        .filter(|(scope, _)| !scope.is_empty())
    {
        let (package, inside) = package.split_once('/').unwrap_or((package, ""));
        let homes = folders_above(importer).flat_map(|folder| {
            ["packages", "libs"].map(|parent| format!("{folder}/{parent}/{package}"))
        });
        return homes
            .flat_map(|home| [join(&home, inside), join(&home, &format!("src/{inside}"))])
            .collect();
    }
    // An alias such as `@/lib/db` starts at some folder above the file.
    let aliased = ["@/", "~/", "#", "$"].iter().find_map(|alias| stem.strip_prefix(alias));
    let Some(path) = aliased.or(stem.contains('/').then_some(stem)) else { return Vec::new() };
    folders_above(importer)
        .flat_map(|folder| [join(folder, path), join(&join(folder, "src"), path)])
        .collect()
}

/// The nearest first, and last the scanned folder, which is "".
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain([""])
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.pop().is_some() => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Each name that `body` assigns, with its value under any decorators.
fn definitions<'a, 's>(body: &'a [Statement<'s>]) -> impl Iterator<Item = (&'s str, &'a Expr<'s>)> {
    body.iter().filter_map(Statement::assignment).filter_map(|assignment| {
        let value = assignment.value.as_ref()?;
        let value = if let Kind::Decorated(decorated) = &value.kind { &decorated.1 } else { value };
        Some((assignment.target.name()?, value))
    })
}
