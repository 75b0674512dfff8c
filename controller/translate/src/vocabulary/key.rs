//! The namespace and name of an object.

use std::{fmt, ops::Deref, sync::Arc};

/// An object's namespace and name. It is one pointer, since dozens of tables have a copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey(Arc<NamespacedName>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamespacedName {
    /// Empty for a cluster-scoped object.
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl ObjectKey {
    pub fn new(namespace: impl Into<Arc<str>>, name: impl Into<Arc<str>>) -> Self {
        Self(Arc::new(NamespacedName {
            namespace: namespace.into(),
            name: name.into(),
        }))
    }

    /// Returns the key of a cluster-scoped object.
    pub fn cluster(name: impl Into<Arc<str>>) -> Self {
        Self::new("", name)
    }

    /// Returns the key of `name` in this object's namespace.
    pub fn sibling(&self, name: impl Into<Arc<str>>) -> Self {
        Self::new(self.namespace.clone(), name)
    }

    /// Returns what a reference written in this object points at, by default in the same namespace.
    pub fn referent(&self, namespace: Option<&str>, name: &str) -> Self {
        match namespace {
            Some(namespace) => Self::new(namespace, name),
            None => self.sibling(name),
        }
    }
}

impl Deref for ObjectKey {
    type Target = NamespacedName;

    fn deref(&self) -> &NamespacedName {
        &self.0
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}/{}", self.namespace, self.name)
        }
    }
}
