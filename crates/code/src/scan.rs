//! A scan, from the files to the report.

use std::path::Path;

use adaptive_catalog::{Catalog, Overlay};
use adaptive_core::{Diagnostic, Verdict};
use adaptive_journal::store::repository_path;
use foldhash::HashMap;
use rayon::prelude::*;

use crate::findings::Builder;
use crate::flow::{Analysis, analyse};
use crate::patterns::{CHECKS, SINKS, TOOLS};
use crate::project::Project;
use crate::report::{CodeFinding, CodeReport, CodeTool, Skipped};
use crate::sources::{SourceFile, folder_of, read_folder};
use crate::{git, secrets, suppress};

/// Room for the deepest nesting that is allowed. Only the pages that are used take memory.
const STACK_BYTES: usize = 256 << 20;

/// What a comment names to excuse a tool whose code is not in the folder.
const NOT_SCANNED: &str = "not_scanned";

/// The source files of a folder, and what was found in them.
pub struct CodeScan {
    /// What was found.
    pub report: CodeReport,
    pub(crate) sources: Vec<SourceFile>,
}

impl CodeScan {
    /// Scans the folder or the file at `root`. With a git revision in `diff`, it leaves out the
    /// findings that were already there.
    pub fn new(root: &Path, diff: Option<&str>) -> Result<Self, Diagnostic> {
        let mut sources = read_folder(root)?;
        let folder = folder_of(root);
        let resolved = folder.canonicalize().unwrap_or_default();
        let name = resolved.file_name().unwrap_or_default().to_string_lossy();
        let earlier = diff
            .map(|revision| scan(&mut git::read_revision(folder, revision)?, &name))
            .transpose()?;
        let mut report = scan(&mut sources, &name)?;
        if let Some(earlier) = earlier {
            drop_known(&mut report.findings, earlier.findings);
        }
        let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
        let shown =
            resolved.strip_prefix(here).unwrap_or(folder).components().as_path().to_string_lossy();
        report.root = if shown.is_empty() {
            ".".into()
        } else {
            shown.replace(std::path::MAIN_SEPARATOR, "/")
        };
        report.diff = diff.map(Into::into);
        report.root_in_repository = repository_path(folder);
        report.decide(None);
        Ok(Self { report, sources })
    }

    pub(crate) fn source(&self, path: &str) -> &SourceFile {
        source_at(&self.sources, path)
    }
}

fn source_at<'s>(sources: &'s [SourceFile], path: &str) -> &'s SourceFile {
    &sources[sources.partition_point(|source| *source.path < *path)]
}

fn scan(sources: &mut [SourceFile], name: &str) -> Result<CodeReport, Diagnostic> {
    sources.sort_by(|one, other| one.path.cmp(&other.path));
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let threads = threads
        .map_err(|error| Diagnostic::new(format!("cannot start the scan's threads: {error}")))?;
    threads.install(|| {
        let (project, _) = rayon::join(|| Project::parse(sources, name), || (&*SINKS, &*CHECKS));
        let mut analysis = analyse(&project);
        let catalog = Catalog::new(Overlay::default())?;
        let mut report = describe(&project, &mut analysis, sources);
        for mut finding in
            (Builder { project: &project, analysis: &analysis, catalog: &catalog }).findings()?
        {
            match suppress::reason(
                &finding.kind,
                [finding.line, finding.last_line],
                source_at(sources, &finding.file),
            ) {
                Some("") => {
                    finding.detail = Some(
                        "The comment that would suppress this finding gives no reason.".into(),
                    );
                    report.findings.push(finding);
                }
                Some(reason) => report
                    .suppressed
                    .push(CodeFinding { detail: Some(secrets::hide(reason)), ..finding }),
                None => report.findings.push(finding),
            }
        }
        drop(analysis);
        project.modules.into_par_iter().for_each(drop);
        Ok(report)
    })
}

/// The report, but for its findings.
fn describe(project: &Project, analysis: &mut Analysis, sources: &[SourceFile]) -> CodeReport {
    let declared = analysis
        .tools
        .iter_mut()
        .filter(|tool| !tool.is_repeated && !project.modules[tool.at.file].is_test);
    let mut tools = Vec::from_iter(declared.map(|tool| {
        let source = project.modules[tool.at.file].source;
        CodeTool {
            name: tool.name.clone(),
            description: secrets::hide(&tool.description),
            file: source.path.clone(),
            line: source.line_at(tool.at.span.start),
            parameters: tool.schema.take(),
            followed: tool.is_followed,
        }
    }));
    tools.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));

    let mut skipped = Vec::new();
    let mut doubtful = Vec::new();
    for (file, module) in project.modules.iter().enumerate() {
        let is_unfinished = analysis.unfinished.contains(&file);
        let unfinished = is_unfinished
            .then(|| "a tool's calls go too deep or too far to follow them all".to_owned());
        let Some(cause) = module.flaw.clone().or(unfinished) else { continue };
        let source = module.source;
        let may_hold_tool =
            !module.is_test && (source.is_unread || TOOLS.signs.matches(&source.text));
        if is_unfinished || may_hold_tool || analysis.needed.contains(&file) {
            doubtful.push(source.path.as_str());
        }
        skipped.push(Skipped { file: source.path.clone(), cause });
    }

    let mut inconclusive = Vec::new();
    if tools.is_empty() {
        inconclusive.push("No tool was found. Scan the folder that defines the agent's tools, or see docs/code.md for the frameworks that are known.".into());
    }
    let mut notes = Vec::new();
    let runs_elsewhere = |tool: &&CodeTool| {
        suppress::reason(NOT_SCANNED, [tool.line; 2], source_at(sources, &tool.file))
            .is_some_and(|reason| !reason.is_empty())
    };
    let (excused, missing): (Vec<_>, Vec<_>) =
        tools.iter().filter(|tool| !tool.followed).partition(runs_elsewhere);
    let names =
        |tools: &[&CodeTool]| listed(&Vec::from_iter(tools.iter().map(|tool| tool.name.as_str())));
    if !missing.is_empty() {
        inconclusive.push(format!(
            "The code of these tools was not found, so they were not scanned: {}. If a tool runs elsewhere, say so in a comment `adaptive: ignore[{NOT_SCANNED}] REASON` above it.",
            names(&missing)
        ));
    }
    if !excused.is_empty() {
        notes.push(format!(
            "These tools were not scanned, and a comment says why: {}.",
            names(&excused)
        ));
    }
    if !doubtful.is_empty() {
        inconclusive.push(format!(
            "A tool or its code may be in a file that was not scanned whole: {}.",
            listed(&doubtful)
        ));
    }
    let parsed =
        project.modules.iter().map(|module| module.source).filter(|source| source.language.is_ok());
    CodeReport {
        format: 1,
        verdict: Verdict::Inconclusive,
        root: String::new(),
        root_in_repository: None,
        diff: None,
        files: parsed.clone().count(),
        lines: parsed.map(|source| source.text.lines().count()).sum(),
        tools,
        findings: Vec::new(),
        suppressed: Vec::new(),
        skipped,
        opinions: Vec::new(),
        inconclusive,
        notes,
    }
}

fn listed(names: &[&str]) -> String {
    let (shown, more) = names.split_at(names.len().min(10));
    shown.join(", ")
        + &if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) }
}

/// Each earlier finding accounts for one of today's: first one with the same line of code in the same
/// place, then one whose line was edited, then one that was moved.
fn drop_known(findings: &mut Vec<CodeFinding>, mut earlier: Vec<CodeFinding>) {
    for (by_place, by_code) in [(true, true), (true, false), (false, true)] {
        let key = |finding: &CodeFinding| {
            let place = by_place.then(|| (finding.file.clone(), finding.sink.clone()));
            let code = finding.path.last().filter(|_| by_code).map(|step| step.code.clone());
            (finding.kind.clone(), finding.tool.clone(), place, code)
        };
        let mut known: HashMap<_, Vec<CodeFinding>> = HashMap::default();
        for finding in earlier {
            known.entry(key(&finding)).or_default().push(finding);
        }
        findings.retain(|finding| {
            let Some(candidates) = known.get_mut(&key(finding)) else { return true };
            let covers = |old: &CodeFinding| {
                finding.arguments.iter().all(|name| old.arguments.contains(name))
            };
            candidates.iter().position(covers).map(|index| candidates.swap_remove(index)).is_none()
        });
        earlier = known.into_values().flatten().collect();
        earlier.sort_by(|one, other| one.id.cmp(&other.id));
    }
}
