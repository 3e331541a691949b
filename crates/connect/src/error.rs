/// Why a header cannot be sent. Each variant holds the header's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum HeaderError {
    #[error("`{0}` cannot be the name of a header")]
    Name(String),
    #[error("the `{0}` header has a line break or a control character")]
    Value(String),
}
