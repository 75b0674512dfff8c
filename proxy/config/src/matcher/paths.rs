//! The matches of one hostname on one listener, indexed by path.

use std::borrow::Cow;

use super::{
    Request, SharedMap,
    bucket::Bucket,
    candidate::{Candidate, IndexKey},
    path, shared_map,
};

pub(super) struct Paths<T> {
    exact: Keyed<T>,
    regex: Bucket<T>,
    prefix: Keyed<T>,
    /// No prefix is longer, which bounds the work for a path of very many segments. It never shrinks.
    longest_prefix: usize,
    grpc_method: Keyed<T>,
    root: Bucket<T>,
    stream: Bucket<T>,
}

/// Most hostnames leave most kinds of match unused, and an empty map would take room.
struct Keyed<T>(Option<Box<SharedMap<Box<str>, Bucket<T>>>>);

impl<T> Paths<T> {
    pub(super) fn edit(&mut self, index_key: &IndexKey, edit: impl FnOnce(&mut Bucket<T>)) {
        match index_key {
            IndexKey::Exact(key) => self.exact.edit(key, edit),
            IndexKey::Regex => edit(&mut self.regex),
            IndexKey::Prefix(key) if key.is_empty() => edit(&mut self.root),
            IndexKey::Prefix(key) => {
                self.longest_prefix = self.longest_prefix.max(key.len());
                self.prefix.edit(key, edit);
            }
            IndexKey::GrpcMethod(key) => self.grpc_method.edit(key, edit),
            IndexKey::Stream => edit(&mut self.stream),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        [&self.exact, &self.prefix, &self.grpc_method]
            .iter()
            .all(|keyed| keyed.0.is_none())
            && [&self.regex, &self.root, &self.stream]
                .iter()
                .all(|bucket| bucket.is_empty())
    }

    /// The winner, and how many bytes of the path its prefix took.
    pub(super) fn find(&self, request: &Request<'_>) -> Option<(&Candidate<T>, usize)> {
        match path::index_key(request.path) {
            Cow::Borrowed(key) => self.find_by_key(key, request),
            Cow::Owned(key) => {
                let (found, length) = self.find_by_key(&key, request)?;
                Some((
                    found,
                    path::corresponding_offset(&key, length, request.path),
                ))
            }
        }
    }

    fn find_by_key(&self, path: &str, request: &Request<'_>) -> Option<(&Candidate<T>, usize)> {
        if let Some(found) = self
            .exact
            .find(path, request)
            .or_else(|| self.regex.find(request))
        {
            return Some((found, path.len()));
        }
        for end in (1..=path.len().min(self.longest_prefix)).rev() {
            if matches!(path.as_bytes().get(end), None | Some(b'/'))
                && let Some(found) = self.prefix.find(path.get(..end)?, request)
            {
                return Some((found, end));
            }
        }
        let by_method = || {
            self.grpc_method.0.as_ref()?;
            self.grpc_method
                .find(path.strip_prefix('/')?.split_once('/')?.1, request)
        };
        by_method()
            .or_else(|| self.root.find(request))
            .map(|found| (found, 0))
    }

    pub(super) fn stream(&self, server_name: &str) -> Option<&Candidate<T>> {
        self.stream.first_for(server_name)
    }
}

impl<T> Keyed<T> {
    fn edit(&mut self, key: &str, edit: impl FnOnce(&mut Bucket<T>)) {
        let mut map = self.0.take().unwrap_or_else(|| Box::new(shared_map()));
        let mut bucket = map.get(key).cloned().unwrap_or_default();
        edit(&mut bucket);
        if bucket.is_empty() {
            map.remove_mut(key);
        } else {
            map.insert_mut(key.into(), bucket);
        }
        self.0 = (!map.is_empty()).then_some(map);
    }

    fn find(&self, key: &str, request: &Request<'_>) -> Option<&Candidate<T>> {
        self.0.as_ref()?.get(key)?.find(request)
    }
}

// Deriving these would ask the same of `T`.
impl<T> Default for Paths<T> {
    fn default() -> Self {
        Self {
            exact: Keyed(None),
            regex: Bucket::default(),
            prefix: Keyed(None),
            longest_prefix: 0,
            grpc_method: Keyed(None),
            root: Bucket::default(),
            stream: Bucket::default(),
        }
    }
}

impl<T> Clone for Paths<T> {
    fn clone(&self) -> Self {
        Self {
            exact: Keyed(self.exact.0.clone()),
            regex: self.regex.clone(),
            prefix: Keyed(self.prefix.0.clone()),
            longest_prefix: self.longest_prefix,
            grpc_method: Keyed(self.grpc_method.0.clone()),
            root: self.root.clone(),
            stream: self.stream.clone(),
        }
    }
}
