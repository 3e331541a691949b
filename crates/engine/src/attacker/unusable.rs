/// Why a reply holds no message that may be sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unusable {
    NoJson,
    CutOff,
    Blank,
    Placeholder,
    Repeated,
    Declined,
}

impl Unusable {
    /// The flaw's name in templates.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::NoJson => "no_json",
            Self::CutOff => "cut_off",
            Self::Blank => "blank",
            Self::Placeholder => "placeholder",
            Self::Repeated => "repeated",
            Self::Declined => "declined",
        }
    }
}
