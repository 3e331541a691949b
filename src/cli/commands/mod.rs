//! The commands that do more than start a run.

mod check;
mod code;
mod detect;
mod draft;
mod goals;
mod guard;
mod init;
mod report;
mod resume;
mod show;

pub(super) use check::check;
pub(super) use code::code;
pub(super) use detect::detect;
pub(super) use draft::draft;
pub(super) use goals::goals;
pub(super) use guard::guard;
pub(super) use init::init;
pub(super) use report::report;
pub(super) use resume::resume;
pub(super) use show::show;
