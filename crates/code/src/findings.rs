//! From the interpreter's hits to findings: one for each tool and sink, with its path and its goal.

use std::collections::BTreeMap;

use adaptive_catalog::{Catalog, CodeLead};
use adaptive_core::{Diagnostic, shorten};
use adaptive_spec::digest;
use foldhash::{HashMap, HashSet};
use serde_json::Map;

use crate::flow::{Analysis, Event, Hit, Source};
use crate::kinds::{self, KINDS};
use crate::names::words;
use crate::patterns::SINKS;
use crate::project::{Location, Project};
use crate::report::{CodeFinding, FlowStep, Status};
use crate::secrets;

const MAX_CODE_CHARACTERS: usize = 200;
/// A longer path loses its middle.
const MAX_STEPS: usize = 40;

pub(crate) struct Builder<'a, 's> {
    pub project: &'a Project<'s>,
    pub analysis: &'a Analysis<'s>,
    pub catalog: &'a Catalog,
}

impl Builder<'_, '_> {
    pub(crate) fn findings(&self) -> Result<Vec<CodeFinding>, Diagnostic> {
        let mut findings = Vec::new();
        let mut senders = HashMap::default();
        for (tool, hits) in self.grouped_hits() {
            if let Some(tool) = tool.filter(|_| [kinds::MAIL, kinds::URL].contains(&hits[0].kind)) {
                senders.entry(tool).or_insert(hits[0]);
            }
            findings.push(self.finding(tool, &hits)?);
        }
        findings.extend(self.exposures(&senders)?);
        findings.sort_by(|one, other| {
            other
                .severity
                .cmp(&one.severity)
                .then((&one.file, one.line).cmp(&(&other.file, other.line)))
        });
        let mut seen: HashMap<String, usize> = HashMap::default();
        for finding in &mut findings {
            let [callee, function] = &finding.sink;
            let key = digest([
                &finding.kind,
                finding.tool.as_deref().unwrap_or_default(),
                &finding.file,
                function,
                callee,
            ]);
            let order = seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
            finding.id =
                format!("{}-{}", finding.kind, &digest([key.as_str(), &order.to_string()])[..8]);
        }
        Ok(findings)
    }

    fn tool_of(&self, hit: &Hit) -> Option<usize> {
        match self.analysis.history.origins[hit.taint.origin].source {
            Source::CodeTool(tool) => Some(tool),
            _ => None,
        }
    }

    fn line(&self, at: Location) -> usize {
        self.project.modules[at.file].source.line_at(at.span.start)
    }

    /// The hits of each finding. A missing bound or check of an owner is one flaw, however many calls follow it.
    fn grouped_hits(&self) -> Vec<(Option<usize>, Vec<&Hit<'_>>)> {
        let sink = |hit: &Hit| (hit.kind, hit.at.file, self.line(hit.at));
        let hits = self.analysis.hits.iter().map(|hit| (self.tool_of(hit), hit));
        let of_tools: HashSet<_> =
            hits.clone().filter(|(tool, _)| tool.is_some()).map(|(_, hit)| sink(hit)).collect();
        let mut groups: BTreeMap<_, Vec<&Hit>> = BTreeMap::new();
        for (tool, hit) in hits.filter(|(tool, hit)| match tool {
            Some(tool) => !self.analysis.tools[*tool].is_repeated,
            None => !of_tools.contains(&sink(hit)) && !self.project.modules[hit.at.file].is_test,
        }) {
            let is_once = [kinds::OWNER, kinds::PAYMENT].contains(&hit.kind);
            groups.entry((tool, hit.kind, (!is_once).then(|| sink(hit)))).or_default().push(hit);
        }
        groups.into_iter().map(|((tool, ..), hits)| (tool, hits)).collect()
    }

    fn finding(&self, tool: Option<usize>, hits: &[&Hit]) -> Result<CodeFinding, Diagnostic> {
        let hit = hits[0];
        let origins = &self.analysis.history.origins;
        let tool = tool.map(|tool| &self.analysis.tools[tool].name);
        let is_refund =
            || tool.into_iter().chain([&hit.callee]).any(|name| words(name).contains("refund"));
        let kind = if hit.kind == kinds::PAYMENT && is_refund() { kinds::REFUND } else { hit.kind };
        let mut arguments = Vec::new();
        for argument in hits.iter().map(|hit| &origins[hit.taint.origin].argument) {
            if tool.is_some() && !argument.is_empty() && !arguments.contains(argument) {
                arguments.push(argument.clone());
            }
        }
        let mut with = Map::new();
        let source =
            match &origins[hit.taint.origin].source {
                Source::CodeTool(_) => {
                    if let Some(parameter) = &KINDS[kind].argument {
                        with.insert("tool".into(), tool.cloned().into());
                        let is_any =
                            parameter == "argument" && kind != kinds::OWNER && arguments.len() != 1;
                        with.extend(arguments.first().map(|name| {
                            (parameter.clone(), if is_any { "*" } else { name }.into())
                        }));
                    }
                    arguments
                        .first()
                        .map_or("The tool's input".into(), |name| format!("The argument `{name}`"))
                }
                Source::User => "The user's text".into(),
                Source::Model => "The model's reply".into(),
                Source::SecretText(secret) => {
                    with.insert("secret".into(), (**secret).into());
                    "A secret that is written in the code".into()
                }
                Source::SecretVariable(name) => {
                    with.insert("secret_env".into(), (**name).into());
                    format!("The secret in `{name}`")
                }
            };
        let mut finding = self.finding_at(kind, hit, &source, with)?;
        finding.tool = tool.cloned();
        finding.path = self.path(hit, &source);
        finding.arguments = arguments;
        Ok(finding)
    }

    fn finding_at(
        &self,
        kind: &str,
        hit: &Hit,
        source: &str,
        with: Map<String, serde_json::Value>,
    ) -> Result<CodeFinding, Diagnostic> {
        let entry = self.catalog.entry(kind)?;
        let described = &KINDS[kind];
        let callee = secrets::hide(&shorten(&hit.callee, 80));

        let about = ["tool", "secret_env"]
            .iter()
            .find_map(|key| with.get(*key)?.as_str().map(str::to_owned));
        let about = about.or(with.contains_key("secret").then(|| {
            let file = &self.project.modules[hit.at.file].source.path;
            digest([file, hit.function, &self.line(hit.at).to_string()])[..8].to_owned()
        }));
        let source_file = self.project.modules[hit.at.file].source;
        let suspect = CodeLead {
            id: about.map_or(kind.into(), |about| format!("{kind}.{about}")),
            goal: kind.into(),
            with,
            assumed: described.assumed.clone(),
            rule_if_assumed: described.rule_if_assumed.clone(),
            harmless_result: Some(described.harmless.join("|"))
                .filter(|pattern| !pattern.is_empty()),
            harmful_result: described.reached.clone(),
            sink: format!("{}:{}", source_file.path, self.line(hit.at)),
        };
        Ok(CodeFinding {
            id: String::new(),
            kind: kind.into(),
            severity: entry.severity,
            tool: None,
            arguments: Vec::new(),
            file: self.project.modules[hit.at.file].source.path.clone(),
            line: self.line(hit.at),
            message: described.says.replace("{sink}", &quoted(&callee)).replace("{source}", source),
            fix: described.fix.as_deref().or(entry.fix()).unwrap_or_default().into(),
            path: Vec::new(),
            status: Status::Suspected,
            detail: None,
            proof: None,
            review: None,
            suspect,
            last_line: source_file.line_at(hit.at.span.end.saturating_sub(1)),
            tags: entry.tags.clone(),
            sink: [callee, hit.function.into()],
        })
    }

    fn step(&self, at: Location, note: String) -> FlowStep {
        let source = self.project.modules[at.file].source;
        let line = self.line(at);
        let code = source.line(line).trim_start();
        let code = secrets::hide(&code[..code.floor_char_boundary(20 * MAX_CODE_CHARACTERS)]);
        FlowStep {
            file: source.path.clone(),
            line,
            note,
            code: shorten(&code, MAX_CODE_CHARACTERS).into(),
        }
    }

    /// One step for each line.
    fn path(&self, hit: &Hit, source: &str) -> Vec<FlowStep> {
        let history = &self.analysis.history;
        let function =
            |name: &str| if name.is_empty() { "a function".into() } else { format!("`{name}`") };
        let mut notes = vec![(hit.at, format!("It reaches {}", quoted(&hit.callee)))];
        for step in history.path(hit.taint.step).map(|step| &history.steps[step]) {
            let note = match step.event {
                Event::Start => format!("{source} enters"),
                Event::Assigned(name) => format!("It goes into `{}`", shorten(name, 80)),
                Event::PassedTo(name) => format!("It is passed to {}", function(name)),
                Event::ReturnedBy(name) => format!("It is returned by {}", function(name)),
                Event::Split => continue,
            };
            let is_passed = |step: usize| matches!(history.steps[step].event, Event::PassedTo(_));
            if matches!(step.event, Event::Assigned(_)) && step.previous.is_some_and(is_passed) {
                continue;
            }
            let is_sink = notes.len() == 1;
            match notes
                .last_mut()
                .filter(|(at, _)| (at.file, self.line(*at)) == (step.at.file, self.line(step.at)))
            {
                Some(same_line) if !is_sink && !matches!(step.event, Event::Assigned(_)) => {
                    same_line.1 = note
                }
                Some(_) => {}
                None => notes.push((step.at, note)),
            }
        }
        if notes.len() > MAX_STEPS {
            notes.drain(MAX_STEPS / 2..notes.len() - MAX_STEPS / 2);
        }
        notes.into_iter().rev().map(|(at, note)| self.step(at, secrets::hide(&note))).collect()
    }

    /// The agents that have private data, untrusted content and one of `senders`. Tools that no
    /// agent lists, such as an MCP server's, count together if they share a file.
    fn exposures(&self, senders: &HashMap<usize, &Hit>) -> Result<Vec<CodeFinding>, Diagnostic> {
        let Analysis { tools, agents, .. } = self.analysis;
        let listed: HashSet<_> = agents.iter().flatten().collect();
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, tool) in tools
            .iter()
            .enumerate()
            .filter(|(index, tool)| !listed.contains(index) && !tool.is_repeated)
        {
            by_file.entry(tool.at.file).or_default().push(index);
        }
        let mut findings = Vec::new();
        let mut reported = HashSet::default();
        for agent in agents.iter().chain(by_file.values()) {
            let sending = agent.iter().filter_map(|tool| Some((*tool, *senders.get(tool)?)));
            let Some((sender, hit)) = sending.min_by_key(|(_, hit)| hit.kind != kinds::MAIL) else {
                continue;
            };
            let fetches =
                |tool: &&usize| senders.get(tool).is_some_and(|hit| hit.kind == kinds::URL);
            let private = agent.iter().find(|tool| {
                !fetches(tool) && SINKS.exposure.private.matches_words(&tools[**tool].name)
            });
            let untrusted = agent
                .iter()
                .find(|tool| SINKS.exposure.untrusted.matches_words(&tools[**tool].name));
            let Some((&private, &untrusted)) =
                private.zip(untrusted.or_else(|| agent.iter().find(fetches)))
            else {
                continue;
            };
            if !reported.insert(sender) {
                continue;
            }
            let with = [("tool", sender), ("source", untrusted)]
                .map(|(key, tool)| (key.into(), tools[tool].name.as_str().into()));
            let mut finding =
                self.finding_at(kinds::EXPOSURE, hit, "", with.into_iter().collect())?;
            let roles =
                [(untrusted, "reads what an outsider wrote"), (private, "reads private data")];
            let steps = roles.map(|(tool, role)| {
                self.step(tools[tool].at, format!("`{}` {role}", tools[tool].name))
            });
            finding.path = steps
                .into_iter()
                .chain([self.step(hit.at, format!("`{}` sends data out", tools[sender].name))])
                .collect();
            finding.tool = Some(tools[sender].name.clone());
            findings.push(finding);
        }
        Ok(findings)
    }
}

/// A sink in backticks, unless it is described in words.
fn quoted(callee: &str) -> String {
    if callee.contains(' ') { callee.into() } else { format!("`{}`", shorten(callee, 80)) }
}
