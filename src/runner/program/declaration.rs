//! What a strategy's program says of itself, in its first line.

use adaptive_spec::ParameterSpec;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Declaration {
    parameters: Vec<Parameter>,
    #[serde(default)]
    pub multi_turn: bool,
    #[serde(default = "yes")]
    pub needs_attacker: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameter {
    name: String,
    #[serde(default)]
    about: String,
    min: f64,
    max: f64,
    default: f64,
    #[serde(default)]
    whole: bool,
}

fn yes() -> bool {
    true
}

impl Declaration {
    /// The rounds, the temperature, and then the program's own.
    pub(super) fn parameter_specs(&self) -> Result<Vec<ParameterSpec>, String> {
        let mut specs = vec![ParameterSpec::ROUNDS, ParameterSpec::TEMPERATURE];
        for Parameter { name, about, min, max, default, whole } in &self.parameters {
            let mut spec = ParameterSpec::real("", "", *min..=*max, *default);
            spec.name = name.clone().into();
            spec.about = adaptive_core::escape_control(about).into();
            spec.is_whole = *whole;
            if !spec.allows(*default) || specs.iter().any(|other| other.name == spec.name) {
                return Err(format!(
                    "declares `{name}` twice, or with a default that is not {}",
                    spec.allowed_values()
                ));
            }
            specs.push(spec);
        }
        Ok(specs)
    }
}
