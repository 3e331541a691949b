use std::collections::BTreeMap;
use std::fmt;

/// Environment variables as a value, so that a caller decides which ones a run can read.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// A copy of this process's variables, less those that are not Unicode.
    pub fn of_process() -> Self {
        let as_text = |text: std::ffi::OsString| text.into_string().ok();
        std::env::vars_os().filter_map(|(name, value)| as_text(name).zip(as_text(value))).collect()
    }

    /// The value of the variable `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        let same_on_windows = || {
            let mut all = self.0.iter().filter(|_| cfg!(windows));
            all.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        };
        self.0.get(name).or_else(same_on_windows).map(String::as_str)
    }

    /// Each variable's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }
}

impl<Name: Into<String>, Value: Into<String>> FromIterator<(Name, Value)> for Environment {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Only the names are shown, because any value may be a key.
impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
