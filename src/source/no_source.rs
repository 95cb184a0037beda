//! The reasons for showing no source, and the way out of each.

use serde::{Deserialize, Serialize};

/// Why no source can be shown. It prints as the cause; [`NoSource::remedy`] says what to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum NoSource {
    #[error("The trace does not say where this call was made.")]
    NotRecorded,
    #[error("{binary} has no debug information for this call.")]
    NoDebugInfo { binary: String },
    #[error("{binary} is no longer there.")]
    BinaryMissing { binary: String },
    #[error("{binary} has been rebuilt since the run.")]
    BinaryRebuilt { binary: String },
    #[error("The source file {file} was not found.")]
    SourceMoved { file: String },
    #[error("{path} cannot be read: {cause}.")]
    Unreadable { path: String, cause: String },
}

impl NoSource {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::NotRecorded => "Record the run again with VT_PCTRACE=5.",
            Self::NoDebugInfo { .. } => {
                "Compile with -g, link without -s, and record again. If it was stripped, put the unstripped \
                 binary or its debug file beside the trace."
            }
            Self::BinaryMissing { .. } => {
                "Put a copy of it beside the trace, or run `traceanalyzer pack --sources` where the trace was \
                 recorded."
            }
            Self::BinaryRebuilt { .. } => {
                "Its lines would be wrong. Put the build that ran beside the trace, or record again."
            }
            Self::SourceMoved { .. } => "Locate the file, or put it beside the trace.",
            Self::Unreadable { .. } => "Check the file and its permissions, or put a copy beside the trace.",
        }
    }
}
