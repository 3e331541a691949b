//! Names, imports and modules.

use std::rc::Rc;

use super::value::{ModuleName, ScopeId, Shape, Value};
use super::{Entry, Frame, Interpreter, MAX_DEPTH, ModuleInfo};
use crate::project::{FileId, join};
use crate::syntax::Import;

const DEFAULT_EXPORT: &str = "default";
/// How many modules one name is looked for in, through `import *` and `export *`.
const MAX_SEARCHED_MODULES: usize = 256;

impl<'s> Interpreter<'s> {
    /// The scope of a module, which is walked when it is first needed.
    pub(super) fn load(&mut self, file: FileId) -> Option<ScopeId> {
        if self.walk.trace.is_some() && self.project.modules[file].flaw.is_some() {
            self.found.needed.insert(file);
        }
        if let Some(module) = self.modules.get(&file) {
            return Some(module.scope);
        }
        if self.depth >= MAX_DEPTH {
            return None;
        }
        let scope = self.scopes.open(None);
        self.modules.insert(file, ModuleInfo { scope, includes: Vec::new() });
        self.apart(Some(Entry::Module(file)), |this| this.run_module(file, scope));
        Some(scope)
    }

    pub(super) fn run_module(&mut self, file: FileId, scope: ScopeId) {
        let outer = std::mem::replace(&mut self.frame, Frame { file, scope, ..Frame::default() });
        for statement in &self.project.modules[file].body {
            // What follows an exit still defines tools.
            self.block(std::slice::from_ref(statement));
        }
        self.frame = outer;
    }

    pub(super) fn import(&mut self, &Import { module, member, alias }: &Import<'s>) {
        let module = self.module(module);
        let Some(alias) = alias else {
            if let Some(importer) = self.modules.get_mut(&self.frame.file) {
                importer.includes.push(module.clone());
            }
            return;
        };
        let value = match (&module.shape, member) {
            (Shape::Module(name), Some(member)) => {
                Shape::Import(Rc::new(((**name).clone(), member))).into()
            }
            (_, None | Some(DEFAULT_EXPORT)) => module,
            (_, Some(member)) => module.extended(&format!(".{member}")),
        };
        self.scopes.set(self.frame.scope, alias, value);
    }

    /// The module that this file calls `name`.
    pub(super) fn module(&self, name: &str) -> Value<'s> {
        let written = name.trim_start_matches("node:").replace("fs/promises", "fs.promises");
        match self.project.resolve(self.frame.file, name) {
            Some(stem) => {
                Shape::Module(Rc::new(ModuleName { is_python: self.is_python(), stem, written }))
                    .into()
            }
            // A module of the project that was not found may define anything.
            None => Value::external(written, !name.starts_with('.')),
        }
    }

    pub(super) fn own_module(&self) -> Value<'s> {
        let path = &self.project.modules[self.frame.file].source.path;
        let stem = path.rsplit_once('.').map_or("", |(stem, _)| stem).into();
        Shape::Module(Rc::new(ModuleName { is_python: true, stem, written: "globals".into() }))
            .into()
    }

    pub(super) fn lookup(&mut self, name: &'s str) -> Value<'s> {
        if name == "super" {
            return self.base_of_receiver();
        }
        let value = match self.scopes.owner(self.frame.scope, name) {
            Some(scope) if scope == self.frame.scope => self.variable(scope, name),
            Some(scope) => self.variable(scope, name).map(Value::shared),
            None => self.included(self.frame.file, name),
        };
        value.unwrap_or_else(|| Value::external(name.into(), true))
    }

    pub(super) fn variable(&mut self, scope: ScopeId, name: &str) -> Option<Value<'s>> {
        let value = self.scopes.get(scope, name)?.clone();
        let Shape::Import(import) = &value.shape else { return Some(value) };
        // Two modules may each import a name from the other.
        if self.imports_in_progress.iter().any(|open| Rc::ptr_eq(open, import))
            || self.depth >= MAX_DEPTH
        {
            return None;
        }
        self.imports_in_progress.push(import.clone());
        self.depth += 1;
        let member = self.module_member(&import.0, import.1);
        self.depth -= 1;
        self.imports_in_progress.pop();
        Some(member)
    }

    /// The member `name` of a module whose every member `file` imports.
    fn included(&mut self, file: FileId, name: &str) -> Option<Value<'s>> {
        let mut files = vec![file];
        let mut next = 0;
        while let Some(includes) =
            files.get(next).map(|file| self.modules.get(file).map(|module| module.includes.clone()))
        {
            for module in includes.iter().flatten() {
                let Shape::Module(module) = &module.shape else { continue };
                let file = self.project.file_at(module.is_python, &module.stem);
                let Some(file) =
                    file.filter(|file| files.len() < MAX_SEARCHED_MODULES && !files.contains(file))
                else {
                    continue;
                };
                if let Some(value) = self.load(file).and_then(|scope| self.variable(scope, name)) {
                    return Some(value.shared());
                }
                files.push(file);
            }
            next += 1;
        }
        None
    }

    pub(super) fn module_member(&mut self, module: &ModuleName, name: &str) -> Value<'s> {
        let ModuleName { is_python, stem, written } = module;
        let stem = join(stem, name);
        let written = format!("{written}.{name}");
        if let Some(value) = self.exported(module, name) {
            value.shared()
        } else if *is_python && self.project.has_module(true, &stem) {
            Shape::Module(Rc::new(ModuleName { is_python: true, stem, written })).into()
        } else if name == DEFAULT_EXPORT {
            Shape::Module(Rc::new(module.clone())).into()
        } else {
            Value::external(written, true)
        }
    }

    fn exported(&mut self, module: &ModuleName, name: &str) -> Option<Value<'s>> {
        let file = self.project.file_at(module.is_python, &module.stem)?;
        let scope = self.load(file)?;
        let is_submodule = |value: &Value| matches!(&value.shape, Shape::Import(import) if import.0.stem == module.stem && import.1 == name);
        if self.scopes.get(scope, name).is_some_and(is_submodule) {
            return None;
        }
        self.variable(scope, name).or_else(|| self.included(file, name)).or_else(|| {
            let exports = self.scopes.get(scope, DEFAULT_EXPORT)?.clone();
            (!matches!(exports.shape, Shape::Module(_))).then(|| self.member(&exports, name))?
        })
    }

    /// What a call of a CommonJS module calls.
    pub(super) fn default_export(&mut self, module: &ModuleName) -> Option<Value<'s>> {
        self.exported(module, DEFAULT_EXPORT)
            .filter(|value| !matches!(value.shape, Shape::Module(_)))
    }
}
