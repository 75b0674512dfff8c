//! A sorted set that is never empty, and that usually has one member.

use std::{borrow::Borrow, collections::BTreeSet};

/// A tree of one member would take ten times the memory.
pub enum SmallSet<T> {
    One(T),
    #[expect(clippy::box_collection, reason = "it keeps the usual variant small")]
    Many(Box<BTreeSet<T>>),
}

impl<T: Clone + Ord> SmallSet<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let (one, many) = match self {
            Self::One(only) => (Some(only), None),
            Self::Many(members) => (None, Some(members.iter())),
        };
        one.into_iter().chain(many.into_iter().flatten())
    }

    /// Returns whether the member is new.
    pub fn insert(&mut self, member: T) -> bool {
        match self {
            Self::One(only) if *only == member => false,
            Self::One(first) => {
                *self = Self::Many(Box::new([first.clone(), member].into()));
                true
            }
            Self::Many(members) => members.insert(member),
        }
    }

    /// If there are none, the caller must drop the set.
    pub fn has_others_after_removing<Q: Ord>(&mut self, member: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        match self {
            Self::One(only) => (*only).borrow() != member,
            Self::Many(members) => {
                members.remove(member);
                !members.is_empty()
            }
        }
    }
}
