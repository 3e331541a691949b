//! Checks a call against the rows of prompts/code/sinks.yaml.

use super::taint::{Source, Taint};
use super::value::{Items, Shape, Value};
use super::{Call, Hit, Interpreter};
use crate::hazard::{Hazard, Hazards};
use crate::kinds;
use crate::names::{Pattern, words};
use crate::patterns::{SINKS, Sink};
use crate::project::Location;

impl<'s> Interpreter<'s> {
    /// Whether the call is sure to be a sink, so that its result is not made from its arguments.
    pub(super) fn check_sinks(&mut self, call: &Call<'s>) -> bool {
        let can_harm = |value: &Value| {
            value.taints.iter().any(|taint| !(taint.hazards - Hazard::Prompt).is_empty())
        };
        let script = self.walk.trace.as_ref().map(|trace| &trace.written);
        if !call.arguments.values().chain(&call.receiver).chain(script).any(can_harm) {
            return false;
        }
        let path = call.function.path();
        let written = call.callee.dotted();
        // An imported name says what it is. `exec` from `re` is not the built-in one.
        let is_imported = call.function.as_external().is_some_and(|known| known.is_imported)
            && call.receiver.is_none();
        let names = [path, if is_imported || path.ends_with(['=', ']']) { path } else { &written }];
        let mut is_sink = false;
        let mut is_request = false;
        for sink in SINKS.sinks.find(&names) {
            let is_set = |key: &String| {
                call.arguments
                    .option(key)
                    .is_some_and(|value| !matches!(value.shape, Shape::Null | Shape::Bool(false)))
            };
            // Another service checks the owner by itself, for all that the code shows.
            is_request |= sink.kind == kinds::URL && sink.argument.is_none();
            if !sink.with.as_ref().is_none_or(is_set) || (sink.kind == kinds::OWNER && is_request) {
                continue;
            }
            for value in call.taken(&sink.takes) {
                if sink
                    .text
                    .as_ref()
                    .is_none_or(|pattern| value.text().is_some_and(|text| pattern.matches(text)))
                {
                    is_sink |= sink.argument.is_none();
                    let taints = value.taints.iter().filter(|taint| self.fits(sink, taint));
                    self.report(
                        &sink.kind,
                        &taints.copied().collect::<Vec<_>>(),
                        sink.hazards,
                        &written,
                        call.at,
                    );
                }
            }
        }
        if SINKS.programs.calls.matches(path) {
            self.check_program(call, &written);
            return true;
        }
        is_sink
    }

    fn fits(&self, sink: &Sink, taint: &Taint) -> bool {
        let origin = &self.found.history.origins[taint.origin];
        let tool = if let Source::CodeTool(tool) = origin.source {
            &self.found.tools[tool].name
        } else {
            ""
        };
        let argument = origin.argument.rsplit('.').next().unwrap_or_default();
        let has = |pattern: &Option<Pattern>, name: &str| {
            pattern.as_ref().is_none_or(|pattern| pattern.matches_words(name))
        };
        // `product_id` names its subject, and a bare `id` leaves that to the tool's name.
        let names_subject = words(argument).contains(' ') || has(&sink.subject, argument);
        has(&sink.argument, argument)
            && has(&sink.tool, tool)
            && has(&sink.subject, if names_subject { argument } else { tool })
    }

    /// With no shell, a value does harm as the program, or as the code that an interpreter runs.
    fn check_program(&mut self, call: &Call<'s>, written: &str) {
        let programs = &SINKS.programs;
        let given = call
            .arguments
            .positional()
            .chain(call.arguments.get("args"))
            .chain(&call.arguments.rest);
        let command: Vec<_> =
            given.flat_map(|value| value.as_items().map_or(vec![value], words_of)).collect();
        let Some((program, rest)) = command.split_first() else { return };
        self.report(kinds::SHELL, &program.taints, Hazard::Program.into(), written, call.at);
        let name = program.constant().unwrap_or(program.path());
        for word in rest
            .iter()
            .skip(1)
            .filter(|word| programs.remote_shells.matches(name) && word.text().is_some())
        {
            self.report(kinds::SHELL, &word.taints, Hazard::Shell.into(), written, call.at);
        }
        let (kind, hazard) =
            match (programs.shells.matches(name), programs.interpreters.matches(name)) {
                (true, _) => (kinds::SHELL, Hazard::Shell),
                (_, true) => (kinds::CODE, Hazard::Code),
                _ => return,
            };
        let flag = rest
            .iter()
            .position(|word| word.constant().is_some_and(|flag| programs.code_flags.matches(flag)));
        let script =
            || rest.iter().take_while(|word| word.constant().is_some_and(is_option)).count();
        if let Some(code) = rest
            .get(flag.map_or_else(script, |flag| flag + 1))
            .copied()
            .or(call.arguments.option("input"))
        {
            let mut code = code.clone();
            let script = self.walk.trace.iter().filter(|_| flag.is_none());
            for trace in script {
                code.add_taints(&trace.written.taints);
            }
            self.report(kind, &code.taints, hazard.into(), written, call.at);
        }
    }

    /// Whether `taint` is from the tool that is being walked.
    pub(super) fn is_tools(&self, taint: &Taint) -> bool {
        let source = &self.found.history.origins[taint.origin].source;
        self.walk.trace.as_ref().is_some_and(|trace| *source == Source::CodeTool(trace.tool))
    }

    /// Records each of `taints` that still has one of `hazards`.
    pub(super) fn report(
        &mut self,
        kind: &'static str,
        taints: &[Taint],
        hazards: Hazards,
        callee: &str,
        at: Location,
    ) {
        for taint in taints {
            let is_walked = self.is_tools(taint)
                || !matches!(self.found.history.origins[taint.origin].source, Source::CodeTool(_));
            if !is_walked
                || (self.found.history.remaining(taint, &self.frame.cleared) & hazards).is_empty()
            {
                continue;
            }
            let function = self.frame.function.map_or("", |function| function.name);
            let hit = Hit { kind, taint: *taint, at, callee: callee.into(), function };
            match &mut self.walk.trace {
                Some(trace) if kind == kinds::OWNER => trace.record_lookups.push(hit),
                _ => self.found.hits.push(hit),
            }
        }
    }
}

/// The process that `call` starts, if that is a shell or an interpreter with no script, which runs its
/// standard input. Its name ends in `:shell` or `:interpreter`, which the rows of sinks.yaml look for.
pub(super) fn waiting_interpreter<'s>(call: &Call<'s>) -> Option<Value<'s>> {
    let programs = &SINKS.programs;
    let path = call.function.path();
    if !programs.calls.matches(path) && !programs.command_lines.matches(path) {
        return None;
    }
    let given = call
        .arguments
        .positional()
        .chain(call.arguments.get("args"))
        .chain(call.arguments.get("cmd"));
    let command = given.flat_map(|value| value.as_items().map_or(vec![value], words_of));
    let mut words =
        command.flat_map(|value| value.constant().unwrap_or(value.path()).split_whitespace());
    let kind = match words.next()? {
        program if programs.shells.matches(program) => "shell",
        program if programs.interpreters.matches(program) => "interpreter",
        _ => return None,
    };
    words.all(is_option).then(|| Value::external(format!("{path}():{kind}"), true))
}

/// Whether `word` changes how an interpreter runs, and names no code for it.
fn is_option(word: &str) -> bool {
    word.starts_with('-') && word != "-m" && !SINKS.programs.code_flags.matches(word)
}

/// The words of a command. An object of options has none.
fn words_of<'v, 's>(items: &'v Items<'s>) -> Vec<&'v Value<'s>> {
    items.positional().chain(items.rest.as_ref().filter(|_| !items.has_keys())).collect()
}
