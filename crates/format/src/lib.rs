//! The record format of traceanalyzer's own traces.
