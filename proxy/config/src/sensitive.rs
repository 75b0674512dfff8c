//! Keys, passwords and tokens, kept out of logs.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Text that `Debug` never shows.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sensitive(pub String);

impl fmt::Debug for Sensitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<redacted>")
    }
}
