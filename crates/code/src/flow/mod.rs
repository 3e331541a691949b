//! An abstract interpreter: it walks the code as a run would, on what can be known with no run.
//!
//! First it walks every module, and every function once with unknown arguments. That finds the
//! tools. Then it walks each tool with tainted arguments, into each function that gets one of them.

mod building;
mod calls;
mod checks;
mod classes;
mod expressions;
mod filters;
mod library;
mod modules;
mod owner;
mod prompts;
mod schema;
mod scopes;
mod sinks;
mod statements;
mod taint;
mod tools;
mod trace;
mod validators;
mod value;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use crate::patterns::ReadyMade;
use crate::project::{FileId, Location, Project};
use crate::syntax::{Class, Expr, Function, Span};
use scopes::Scopes;
use taint::Cleared;
pub(crate) use taint::{Event, History, Source, Taint};
use value::{ClassId, Closure, Items, ModuleName, ScopeId, Shape, Value};

/// How many expressions and steps the walk of a tool may spend in the functions that it calls.
const TOOL_FUEL: usize = 300_000;
/// Any other walk gets this much, and more for each byte of its module or function, which may register many tools.
const BASE_FUEL: usize = 500;
const FUEL_PER_MODULE_BYTE: usize = 20;
const FUEL_PER_FUNCTION_BYTE: usize = 1;
/// How deep the walk may be, in expressions and blocks, when it enters one more function or module.
const MAX_DEPTH: usize = 1500;
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

/// All that the walk found.
#[derive(Default)]
pub(crate) struct Analysis<'s> {
    pub history: History<'s>,
    pub tools: Vec<Declaration<'s>>,
    /// The indexes of each agent's tools.
    pub agents: Vec<Vec<usize>>,
    pub hits: Vec<Hit<'s>>,
    /// The files with a call that was not followed, because a limit was reached.
    pub unfinished: BTreeSet<FileId>,
    /// The files that a tool's argument is passed into, though they could not be read whole.
    pub needed: BTreeSet<FileId>,
}

pub(crate) struct Declaration<'s> {
    pub name: String,
    pub description: String,
    pub schema: Json,
    pub at: Location,
    /// Whether its code was found and walked.
    pub is_followed: bool,
    /// Whether it is another declaration of a tool in the list.
    pub is_repeated: bool,
    naming: Naming,
    function: Option<Value<'s>>,
    needs_approval: bool,
    ready_made: Option<&'static ReadyMade>,
}

/// Where a tool's name comes from. A later source replaces an earlier one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Naming {
    /// The name is computed, so the function's stands in.
    Unknown,
    Factory,
    Variable,
    Key,
    Given,
}

/// A tainted value at a sink.
pub(crate) struct Hit<'s> {
    pub kind: &'static str,
    pub taint: Taint,
    pub at: Location,
    /// The sink as it is written, such as `cursor.execute`.
    pub callee: String,
    /// The function that holds the sink.
    pub function: &'s str,
}

/// What the walk can start at.
#[derive(Clone)]
enum Entry<'s> {
    Module(FileId),
    Function(Rc<Closure<'s>>),
}

/// Code that serves all tools, and picks one by its name.
#[derive(Clone)]
struct Dispatcher<'s> {
    entry: Entry<'s>,
    /// The parameters that take the name and the arguments, unless it reads those from a request.
    parameters: Option<[usize; 2]>,
}

/// One call of a function, or the run of a module.
#[derive(Default)]
struct Frame<'s> {
    file: FileId,
    scope: ScopeId,
    function: Option<&'s Function<'s>>,
    /// The class of the method.
    class: Option<ClassId>,
    /// The class whose body is being walked, and the scope around it.
    defining: Option<(ClassId, ScopeId)>,
    cleared: Cleared,
    returned: Option<Value<'s>>,
    /// What holds at every `return` so far.
    cleared_on_return: Option<Cleared>,
    breaks: usize,
    outer_names: Vec<&'s str>,
}

/// The walk from one entry.
#[derive(Default)]
struct Walk<'s> {
    entry: Option<Entry<'s>>,
    spent: usize,
    stack: Vec<Location>,
    /// How often each function was entered with arguments of each kind, and its last result.
    entered: HashMap<(Location, u64), (usize, Value<'s>)>,
    trace: Option<Trace<'s>>,
}

/// The walk of one tool.
struct Trace<'s> {
    tool: usize,
    arguments: Taint,
    /// The walk starts at a dispatcher: a function that serves all tools.
    is_dispatched: bool,
    /// The dispatcher has a case for this tool.
    is_picked: bool,
    /// The texts that a name was compared with, where the tools are not listed.
    compared_names: Option<Vec<(String, Location)>>,
    checks_owner: bool,
    /// What the tool has written into files.
    written: Value<'s>,
    record_lookups: Vec<Hit<'s>>,
}

struct ClassInfo<'s> {
    definition: &'s Class<'s>,
    file: FileId,
    members: ScopeId,
    bases: Vec<Value<'s>>,
    /// The annotated fields, the inherited ones too, each with its type and its default.
    fields: Vec<(&'s str, Value<'s>, Option<Value<'s>>)>,
    /// One that was made with unknown arguments.
    instance: Option<Value<'s>>,
    tool: Option<usize>,
    /// The arguments of the decorator that registers the class as a tool.
    registration: Option<Items<'s>>,
}

struct ModuleInfo<'s> {
    scope: ScopeId,
    /// The modules whose every member it imports.
    includes: Vec<Value<'s>>,
}

struct Call<'s> {
    function: Value<'s>,
    receiver: Option<Value<'s>>,
    arguments: Items<'s>,
    callee: &'s Expr<'s>,
    at: Location,
}

struct Interpreter<'s> {
    project: &'s Project<'s>,
    found: Analysis<'s>,
    scopes: Scopes<'s>,
    frame: Frame<'s>,
    walk: Walk<'s>,
    depth: usize,
    modules: HashMap<FileId, ModuleInfo<'s>>,
    imports_in_progress: Vec<Rc<(ModuleName, &'s str)>>,
    classes: Vec<ClassInfo<'s>>,
    /// What each function returns for unknown arguments.
    summaries: HashMap<Location, Value<'s>>,
    /// The functions and classes that were met, and those of them that wait for their walk.
    met: HashSet<Location>,
    waiting: VecDeque<Value<'s>>,
    /// The functions whose parameters come from an HTTP request.
    routes: HashSet<Location>,
    /// The functions with a decorator that checks the caller.
    guarded: HashSet<Location>,
    /// The methods that are read as fields.
    properties: HashSet<Location>,
    /// The functions that schemas run on their values. A schema names one by its index.
    validators: Vec<Value<'s>>,
    field_validators: HashMap<(ClassId, String), usize>,
    /// The functions that make a tool from their arguments.
    factories: HashSet<Location>,
    tools_by_name: HashMap<(FileId, String), Vec<usize>>,
    tools_by_place: HashMap<(Location, String), usize>,
    agents: Vec<Vec<Value<'s>>>,
    dispatchers: Vec<(FileId, Dispatcher<'s>)>,
}

pub(crate) fn analyse<'s>(project: &'s Project<'s>) -> Analysis<'s> {
    let mut interpreter = Interpreter {
        project,
        found: Analysis::default(),
        scopes: Scopes::default(),
        frame: Frame::default(),
        walk: Walk::default(),
        depth: 0,
        modules: HashMap::default(),
        imports_in_progress: Vec::new(),
        classes: Vec::new(),
        summaries: HashMap::default(),
        met: HashSet::default(),
        waiting: VecDeque::new(),
        routes: HashSet::default(),
        guarded: HashSet::default(),
        properties: HashSet::default(),
        validators: Vec::new(),
        field_validators: HashMap::default(),
        factories: HashSet::default(),
        tools_by_name: HashMap::default(),
        tools_by_place: HashMap::default(),
        agents: Vec::new(),
        dispatchers: Vec::new(),
    };
    for file in (0..project.modules.len()).filter(|file| !project.modules[*file].is_test) {
        interpreter.load(file);
        while let Some(definition) = interpreter.waiting.pop_front() {
            match &definition.shape {
                Shape::Function(closure) => interpreter.explore(closure),
                Shape::Class(class) => interpreter.declare_class(*class),
                _ => {}
            }
        }
    }
    interpreter.trace_tools();
    interpreter.found
}

impl<'s> Interpreter<'s> {
    fn here(&self, span: Span) -> Location {
        Location { file: self.frame.file, span }
    }

    fn is_python(&self) -> bool {
        self.project.modules[self.frame.file].is_python
    }

    fn can_go_deeper(&self) -> bool {
        let fuel = match &self.walk.entry {
            _ if self.walk.trace.is_some() => TOOL_FUEL,
            Some(Entry::Module(file)) => {
                BASE_FUEL + FUEL_PER_MODULE_BYTE * self.project.modules[*file].source.text.len()
            }
            Some(Entry::Function(closure)) => {
                BASE_FUEL + FUEL_PER_FUNCTION_BYTE * self.project.text(closure.at()).len()
            }
            None => BASE_FUEL,
        };
        self.depth < MAX_DEPTH && self.walk.spent < fuel
    }

    /// Runs `walk` with limits of its own, and outside any tool.
    fn apart<T>(&mut self, entry: Option<Entry<'s>>, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.walk, Walk { entry, ..Walk::default() });
        let cleared = std::mem::take(&mut self.frame.cleared);
        let result = walk(self);
        self.walk = outer;
        self.frame.cleared = cleared;
        result
    }

    /// Queues a function or a class for its own walk, the first time that it is met.
    fn meet(&mut self, at: Location, definition: &Value<'s>) {
        if self.walk.trace.is_none() && self.met.insert(at) {
            self.waiting.push_back(definition.clone());
        }
    }
}

impl Closure<'_> {
    fn at(&self) -> Location {
        Location { file: self.file, span: self.function.span }
    }
}

impl Declaration<'_> {
    /// A tool of which only the name is known.
    fn new(name: String, at: Location, naming: Naming) -> Self {
        let description = String::new();
        let schema = serde_json::json!({});
        Self {
            name,
            description,
            schema,
            at,
            is_followed: false,
            is_repeated: false,
            naming,
            function: None,
            needs_approval: false,
            ready_made: None,
        }
    }
}
