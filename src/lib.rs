//! Attack your own LLM agent before release, from a test or from a program.
//!
//! A [`RunSpec`] describes a run. A [`Runner`] runs it, and gives a [`Report`]. Implement
//! [`Target`] to put your own agent under test:
//!
//! ```ignore
#![doc = include_str!("../examples/library.rs")]
//! ```
//!
//! The library prints nothing, reads no arguments, installs no signal handler and never exits.
//! The `adaptive` command is built on it, behind the feature `cli`. docs/library.md shows how to
//! load a config, follow the events, cancel, resume, replay and add a [`Strategy`].

#[cfg(feature = "cli")]
mod cli;
mod error;
mod notice;
mod runner;

// What docs/library.md shows, and what a program must name to call that or to fill in its fields.
pub use adaptive_catalog::practice::Level;
pub use adaptive_catalog::{KnownTool, ToolSpec};
pub use adaptive_config::{
    AccountSpec, ApprovalsSpec, AttackerOverrides, AttackerSpec, ChatSpec, CommandSpec,
    CompareSpec, Config, ConfigError, HttpSpec, LoginSpec, McpSpec, Mode, ModelApi, ModelSpec,
    Overrides, PlantSpec, PracticeSpec, Provider, ReplaySpec, RequestSpec, RunSpec, ScanModel,
    ScanSpec, Selection, StateSpec, StrategySpec, Sweep, TargetSpec, ToolFormat, TracesSpec,
    Warning,
};
pub use adaptive_core::{
    Approval, CallError, Completion, Diagnostic, Environment, ErrorKind, Forking, Guardrail,
    Injection, Message, Model, Query, Reason, Reported, Request, Review, Role, Session, Severity,
    Step, StepEnd, Target, ToolCall, UndoLog, Usage, Verdict,
};
pub use adaptive_detect::{Answer, FailurePattern, Outcome, Rule, ToolOutcome};
pub use adaptive_engine::{
    Attack, Attempt, Branch, Library, PromptSpec, Repair, SearchBounds, Stop, Strategy, Tactic,
    Trial,
};
pub use adaptive_findings::{
    BaselineStatus, Gate, read_baseline, read_earlier_attacks, read_findings,
};
pub use adaptive_journal::store::StoreError;
pub use adaptive_journal::{
    Diagnosis, Entry, Event, Exchange, Phase, RunState, Stage, Vulnerability,
};
pub use adaptive_report::{ClauseReport, ClauseVerdict, Report, SearchReport, VulnerabilityReport};
pub use adaptive_spec::{
    Accepted, Control, ControlScript, Expiry, Goal, GoalSpec, HonestTurn, Inject, ModelRole,
    ParameterSpec, Price, Profile, ReviewPolicy, Script, ScriptStep, Settings, Shard, User,
};
pub use async_trait::async_trait;
#[cfg(feature = "cli")]
pub use cli::main_with;
pub use error::Error;
pub use notice::Notice;
/// The version that [`Branch::rng`] is of.
pub use rand;
pub use runner::{Check, CheckOutcome, CheckReport, CheckSubject, Folder, Run, Runner};
/// The version that tool arguments and a goal's parameters are of.
pub use serde_json;
