//! The flags of every command.

mod code;
mod command;
mod compare;
mod guard;
mod parameters;
mod programs;
mod run;
mod scan;
mod stored;
mod tools;
mod values;

pub(super) use code::{CodeArguments, CodeFormat};
pub(super) use command::{Cli, Command};
pub(super) use compare::CompareArguments;
pub(super) use guard::{GuardCommand, ProxyArguments};
pub(super) use programs::named_programs;
pub(super) use run::{
    CheckArguments, LimitArguments, OutputArguments, PlanArguments, ViewArguments,
};
pub(super) use scan::ScanArguments;
pub(super) use stored::{Format, ReplayArguments, ReportArguments, ResumeArguments, ShowArguments};
pub(super) use tools::{
    DetectArguments, DraftArguments, GoalsArguments, InitArguments, TargetKind,
};
