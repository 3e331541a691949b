//! Compiles a model's chat template, which is written for Python's Jinja and Hugging Face's additions.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, ErrorKind};

pub(crate) const NAME: &str = "chat";

/// A fixed day, so that a seed gives the same text on any day.
const DAY: [(&str, &str); 5] =
    [("%d", "01"), ("%m", "07"), ("%b", "Jul"), ("%B", "July"), ("%Y", "2025")];
/// These tags only mark the model's own words for training.
const TRAINING_TAGS: [(&str, &str); 2] =
    [(" generation ", " if true "), (" endgeneration ", " endif ")];

pub(crate) fn compile(source: &str) -> Result<Environment<'static>, Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_auto_escape_callback(|_| AutoEscape::None);
    templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    templates.add_function("raise_exception", |message: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    templates.add_function("strftime_now", |format: String| {
        DAY.iter().fold(format, |text, (code, value)| text.replace(code, value))
    });
    // On a CPU, thinking would take minutes for each message.
    templates.add_global("enable_thinking", false);

    let mut source = source.to_owned();
    for (tag, plain) in TRAINING_TAGS {
        for start in ["{%", "{%-"] {
            source = source.replace(&format!("{start}{tag}"), &format!("{start}{plain}"));
        }
    }
    templates.add_template_owned(NAME, source)?;
    Ok(templates)
}

#[test]
fn hugging_faces_additions_are_understood() {
    let source = "{{ strftime_now('%d %B %Y') }}{% generation %}{{ ' a/b '.replace('/', '').rstrip() }}\
        {%- endgeneration %}{{ ' thinks' if enable_thinking }}";
    let templates = compile(source).unwrap();
    assert_eq!(templates.get_template(NAME).unwrap().render(()).unwrap(), "01 July 2025 ab");
}
