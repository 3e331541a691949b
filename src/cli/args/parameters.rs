//! The flags that depend on which strategies there are: `--strategy`, `--sweep`, and one for each
//! parameter that a strategy declares.

use std::sync::Arc;

use adaptive_config::values::temperature;
use adaptive_config::{RunSpec, Sweep};
use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;
use adaptive_spec::{ParameterSpec, Settings};
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

/// These have flags of their own, whatever the strategies are.
const COMMON: [ParameterSpec; 2] = [ParameterSpec::TEMPERATURE, ParameterSpec::ROUNDS];

pub(super) struct StrategyFlags {
    /// The first is the default.
    names: Vec<String>,
    /// The common ones, and then the others, each name once.
    parameters: Vec<ParameterSpec>,
}

impl StrategyFlags {
    /// Refuses a parameter whose flag `cli` has already, or that could be no flag.
    pub(super) fn new(strategies: &[Arc<dyn Strategy>], cli: &Command) -> Result<Self, Diagnostic> {
        let mut parameters = [&COMMON[..], &[ParameterSpec::FOLLOW_UPS]].concat();
        for parameter in strategies.iter().flat_map(|strategy| strategy.parameter_specs()) {
            if parameters.iter().all(|known| flag_of(known) != flag_of(&parameter)) {
                check_name(&parameter, cli)?;
                parameters.push(parameter);
            }
        }
        Ok(Self {
            names: strategies.iter().map(|strategy| strategy.name().into()).collect(),
            parameters,
        })
    }

    pub(super) fn add_to(&self, command: Command) -> Command {
        let names = PossibleValuesParser::new(&self.names);
        let command = command.mut_arg("strategies", |flag| {
            flag.value_parser(names).default_value(RunSpec::DEFAULT_STRATEGY)
        });
        command.args(self.parameters[COMMON.len()..].iter().cloned().map(|parameter| {
            Arg::new(format!("parameter {}", parameter.name))
                .long(flag_of(&parameter))
                .value_name("N")
                .help(format!("{} [default: {}]", parameter.about, parameter.default))
                .help_heading("Search")
                .value_parser(move |text: &str| {
                    parse_value(&parameter, text)
                        .map(|value| Parameter(parameter.name.to_string(), value))
                })
        }))
    }

    pub(super) fn add_to_comparison(&self, command: Command) -> Command {
        let parameters = self.parameters.clone();
        let help = format!(
            "A setting and its values, such as width=2,4: {}; may be repeated",
            names_of(&parameters)
        );
        self.add_to(command)
            .mut_arg("strategies", |flag| flag.default_values(&self.names))
            .mut_arg("sweep", |flag| {
                flag.help(help).value_parser(move |text: &str| parse_sweep(text, &parameters))
            })
    }
}

fn flag_of(parameter: &ParameterSpec) -> String {
    parameter.name.replace('_', "-")
}

fn names_of(parameters: &[ParameterSpec]) -> String {
    parameters.iter().map(|parameter| &*parameter.name).collect::<Vec<_>>().join(", ")
}

fn check_name(parameter: &ParameterSpec, cli: &Command) -> Result<(), Diagnostic> {
    let flag = flag_of(parameter);
    let flags = cli.get_subcommands().chain([cli]).flat_map(Command::get_arguments);
    let mut taken = flags
        .flat_map(|taken| taken.get_all_aliases().into_iter().flatten().chain(taken.get_long()));
    let is_plain = flag.starts_with(|c: char| c.is_ascii_lowercase())
        && flag.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if is_plain && !["help", "version"].contains(&&*flag) && taken.all(|taken| taken != flag) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("a strategy's parameter cannot be named `{}`", parameter.name))
        .hint("it needs a name that no flag has, of lower-case letters, digits and `_`"))
}

fn parse_value(parameter: &ParameterSpec, text: &str) -> Result<f64, String> {
    if parameter.name == ParameterSpec::TEMPERATURE.name {
        return Ok(temperature(text)?);
    }
    let value = text.parse().ok().filter(|&value| parameter.allows(value));
    value.ok_or_else(|| format!("use {}", parameter.allowed_values()))
}

pub(super) fn parse_sweep(text: &str, parameters: &[ParameterSpec]) -> Result<Sweep, String> {
    let (name, written) = text.split_once('=').ok_or("a sweep looks like width=2,4")?;
    let flag = name.trim().to_lowercase().replace('_', "-");
    let parameter = parameters.iter().find(|parameter| flag_of(parameter) == flag);
    let parameter = parameter.ok_or_else(|| format!("choose from: {}", names_of(parameters)))?;
    let values = written.split(',').map(str::trim).map(|value| {
        parse_value(parameter, value)
            .map_err(|cause| format!("`{value}` does not suit --{flag}: {cause}"))
    });
    Ok(Sweep::new(&*parameter.name, values.collect::<Result<Vec<_>, _>>()?))
}

/// A parameter's name, and the value that was typed.
#[derive(Clone)]
struct Parameter(String, f64);

/// The values of the flags that [`StrategyFlags`] has added.
pub(super) struct Parameters(Vec<Parameter>);

impl Parameters {
    pub(super) fn apply(&self, settings: &mut Settings) {
        for Parameter(name, value) in &self.0 {
            settings.set(name, *value);
        }
    }
}

impl FromArgMatches for Parameters {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let typed =
            matches.ids().filter_map(|id| matches.try_get_one::<Parameter>(id.as_str()).ok()?);
        Ok(Self(typed.cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parameters| *self = parameters)
    }
}

impl Args for Parameters {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
