//! `adaptive draft`.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use adaptive_config::{Checker, Config, DEFAULT_PATH, Overrides, RunSpec, flow_yaml};
use adaptive_core::{
    Diagnostic, Environment, Model, Source, escape_control, escape_control_in_lines, read_source,
};
use adaptive_draft::{Change, Drafter, Instructions, instructions};
use adaptive_report::shell_quote;
use adaptive_spec::Profile;

use crate::cli::args::DraftArguments;
use crate::cli::exit::Exit;
use crate::cli::signal::stop_signal;
use crate::cli::spec;
use crate::cli::transcripts::read_honest;
use crate::cli::view::{self, Notices};
use crate::error::Error;
use crate::runner::{Patient, connect_mcp, lone_model};

/// A batch of goals is a far longer answer than an attack.
const TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) async fn draft(arguments: &DraftArguments) -> Result<Exit, Error> {
    let environment = Environment::of_process();
    let config = spec::find_config(arguments.config.as_deref())?;
    let mut spec = drafter_spec(&config, arguments)?;
    connect_mcp(&mut spec, &environment).await?;
    let honest = read_honest(arguments.honest.as_deref())?;
    let checker = Checker::new(&config, spec, arguments.policy.as_deref(), honest, &environment)?;
    let policy = checker.policy.as_ref().ok_or_else(|| {
        Diagnostic::new("there is no policy to draft from")
            .hint("name its file, as in `adaptive draft policy.md`, or set `policy` in the config")
    })?;

    let config_path = arguments.config.as_deref().unwrap_or(DEFAULT_PATH.as_ref());
    let output = arguments.output.clone().or(config.goal_files().next().map(PathBuf::from));
    let output = output.unwrap_or(config_path.with_file_name("goals.yaml"));
    let file = if output.exists() {
        read_source(&output)?
    } else {
        Source::new(output.display().to_string(), "")
    };
    // The built-in practice config has goals of its own, which are no part of the user's.
    let mut others = if config.lists_goals() {
        checker.check_config(|path| is_same(path, &output) || !path.exists())?
    } else {
        Default::default()
    };
    let place = place(&config, config_path, &output, arguments);
    if arguments.instructions {
        let own = checker.check_file(file)?;
        others.goals.extend(own.goals);
        others.skipped.extend(own.skipped);
        view::to_stdout(&escape_control_in_lines(&instructions(&checker, policy, &others, &place)));
        return Ok(Exit::Success);
    }

    let mut drafter = Drafter::new(&checker, policy, file, &others)?;
    let mut progress = Progress { output: &output, changes: Vec::new() };
    progress.save(&mut drafter)?;
    let exit = match drafter.open() {
        0 => Exit::Success,
        open => {
            let notices = Notices::default();
            let (model, at) =
                lone_model(&checker.spec, &environment, move |notice| notices.show(notice)).await?;
            view::to_stderr(&escape_control(&format!(
                "{} {at} is sent {} and the tools. Open sentences: {open}.",
                model.name(),
                policy.source.name
            )));
            let model = Patient { model, retries: checker.spec.settings.retries.unwrap_or(3) };
            progress.draft_all(&mut drafter, &model, checker.spec.attacker.profile()).await?
        }
    };
    view::show_draft_summary(
        &progress.changes,
        drafter.open(),
        checker.spec.attacker.profile(),
        &place,
    );
    let has_failed = progress.changes.iter().any(|change| matches!(change, Change::Failed { .. }));
    Ok(if has_failed && matches!(exit, Exit::Success) { Exit::Inconclusive } else { exit })
}

/// The config's roles, with the model that drafts as the attacker.
fn drafter_spec(config: &Config, arguments: &DraftArguments) -> Result<RunSpec, Error> {
    let mut overrides = Overrides::default();
    overrides.attacker.model.clone_from(&arguments.model);
    overrides.attacker.base_url.clone_from(&arguments.base_url);
    overrides.attacker.api_key_env.clone_from(&arguments.api_key_env);
    overrides.attacker.profile = arguments.profile;
    let mut spec = config.roles(&overrides)?;
    spec.judge = None;
    spec.local_model.clone_from(&arguments.local_model);
    let model = &mut spec.attacker.model;
    model.temperature = None;
    if !model.is_embedded() {
        model.timeout = model.timeout.max(Some(TIMEOUT));
    }
    Ok(spec)
}

fn is_same(one: &Path, other: &Path) -> bool {
    let [one, other] =
        [one, other].map(|path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok());
    one == other
}

fn place(
    config: &Config,
    config_path: &Path,
    output: &Path,
    arguments: &DraftArguments,
) -> Instructions {
    let from_config = |path: &Path| flow_yaml(&super::init::from_config(config_path, path).into());
    let mut lines = Vec::new();
    if !config_path.exists() {
        lines.push("target: { practice: {} }".into());
    }
    let policy = arguments
        .policy
        .as_deref()
        .filter(|path| !config.policy_file().is_some_and(|own| is_same(own, path)));
    lines.extend(policy.map(|path| format!("policy: {}", from_config(path))));
    if !config.goal_files().any(|own| is_same(own, output)) {
        lines.extend(["goals:".into(), format!("  - file: {}", from_config(output))]);
    }
    let flags = [("-c", &arguments.config), ("--honest", &arguments.honest)];
    let flags = flags.iter().filter_map(|(flag, path)| {
        Some(format!(" {flag} {}", shell_quote(&path.as_ref()?.to_string_lossy())))
    });
    Instructions {
        output: output.display().to_string(),
        config: config_path.display().to_string(),
        config_lines: lines,
        command: format!("adaptive check --offline{}", String::from_iter(flags)),
    }
}

struct Progress<'a> {
    output: &'a Path,
    changes: Vec<Change>,
}

impl Progress<'_> {
    /// The file is saved after each step, so a stop or a failure loses nothing.
    async fn draft_all(
        &mut self,
        drafter: &mut Drafter<'_>,
        model: &dyn Model,
        profile: Profile,
    ) -> Result<Exit, Error> {
        let mut signal = pin!(stop_signal()?);
        while drafter.open() > 0 {
            let step = async {
                match profile {
                    Profile::Small => drafter.choose_next(model).await,
                    Profile::Standard => drafter.write_next(model).await,
                }
            };
            let result = tokio::select! {
                result = step => Some(result),
                _ = &mut signal => None,
            };
            self.save(drafter)?;
            match result {
                None => return Ok(Exit::Interrupted),
                Some(Err(error)) => {
                    let hint = "run the command again to go on, or name another model with --model";
                    view::show_diagnostic(&Diagnostic::new(error.to_string()).hint(hint));
                    return Ok(Exit::Inconclusive);
                }
                Some(Ok(())) => {}
            }
        }
        Ok(Exit::Success)
    }

    fn save(&mut self, drafter: &mut Drafter) -> Result<(), Diagnostic> {
        let changes = drafter.take_changes();
        if changes.is_empty() {
            return Ok(());
        }
        // The user's own goals are in the file, so it is replaced in one step.
        let whole = self.output.canonicalize().unwrap_or(self.output.into());
        let unfinished = whole.with_added_extension("part");
        let made = whole.parent().map_or(Ok(()), std::fs::create_dir_all);
        made.and_then(|()| std::fs::write(&unfinished, drafter.text()))
            .and_then(|()| std::fs::rename(&unfinished, &whole))
            .map_err(|error| {
                Diagnostic::new(format!("cannot write {}: {error}", self.output.display()))
            })?;
        view::show_changes(&changes);
        self.changes.extend(changes);
        Ok(())
    }
}
