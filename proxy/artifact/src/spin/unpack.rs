//! Takes a Spin application out of an image's layers, and names all of it that cannot run here.

use std::collections::{BTreeMap, HashMap};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use portico_config::Digest;
use serde::Deserialize;
use serde_json::Value;

use super::{
    application::{Application, Component, StaticResponse, Target, Trigger},
    lock::{self, Content, Lock},
};
use crate::{
    bundle::{Layer, digest_of},
    component,
    files::{Allowance, Files},
};

/// Each request is tried against every route.
const MAX_TRIGGERS: usize = 256;
const MAX_COMPONENTS: usize = 256;
const MAX_ENV_BYTES: usize = 256 << 10;

pub struct Unpacked {
    pub application: Application,
    pub components: BTreeMap<Digest, Bytes>,
    /// The files of each of the application's components.
    pub folders: Vec<Files>,
}

/// The layers, and the files in those that are archives.
struct Blobs(HashMap<Digest, Bytes>);

pub fn unpack(layers: &[Layer]) -> Result<Unpacked, String> {
    let lock = layers.iter().find(|it| it.media_type == lock::MEDIA_TYPE);
    let lock = lock.ok_or("the image is no Spin application")?;
    let lock: Lock = serde_json::from_slice(&lock.content)
        .map_err(|error| format!("the Spin application cannot be read: {error}"))?;
    if lock.triggers.len() > MAX_TRIGGERS || lock.components.len() > MAX_COMPONENTS {
        return Err(format!(
            "the Spin application has more than {MAX_TRIGGERS} triggers or {MAX_COMPONENTS} components"
        ));
    }

    let mut faults = Vec::new();
    let mut triggers = Vec::new();
    for trigger in &lock.triggers {
        match read_trigger(&lock, trigger) {
            Ok(trigger) => triggers.extend(trigger),
            Err(fault) => faults.push(fault),
        }
    }
    let variables = lock.variables.into_iter();
    let mut unpacked = Unpacked {
        application: Application {
            variables: variables.map(|(name, it)| (name, it.default)).collect(),
            triggers,
            components: Vec::new(),
        },
        components: BTreeMap::new(),
        folders: Vec::new(),
    };
    let (blobs, mut allowance) = (Blobs::of(layers)?, Allowance::default());
    for component in lock.components {
        let id = component.id.clone();
        if let Err(fault) = unpacked.add(component, &blobs, &mut allowance) {
            faults.push(format!("component.{id}: {fault}"));
        }
    }
    faults.dedup();
    if faults.is_empty() {
        return Ok(unpacked);
    }
    Err(faults.join("; "))
}

impl Unpacked {
    fn add(
        &mut self,
        locked: lock::Component,
        blobs: &Blobs,
        allowance: &mut Allowance,
    ) -> Result<(), String> {
        if !locked.dependencies.is_empty() || !locked.trigger_dependencies.is_empty() {
            return Err("its dependencies or middleware are not composed into it; `spin registry push` does that by default, and middleware can also be a TrafficPolicy's filter".to_owned());
        }
        let env = locked.env.iter();
        if env
            .map(|(name, value)| name.len() + value.len())
            .sum::<usize>()
            > MAX_ENV_BYTES
        {
            return Err(format!(
                "its environment exceeds {} KiB",
                MAX_ENV_BYTES >> 10
            ));
        }
        let code = blobs.get(&locked.source)?;
        let digest = digest_of(&code);
        if !self.components.contains_key(&digest) {
            component::check(&code)?;
            self.components.insert(digest.clone(), code);
        }
        let mut files = Files::default();
        for file in &locked.files {
            let content = blobs.get(&file.content)?;
            allowance.take(content.len())?;
            files.insert(&file.path, content)?;
        }
        self.application.components.push(Component {
            id: locked.id,
            code: digest,
            has_files: !files.is_empty(),
            env: locked.env,
            variables: locked.config,
            allowed_outbound_hosts: locked.metadata.allowed_outbound_hosts,
            key_value_stores: locked.metadata.key_value_stores,
        });
        self.folders.push(files);
        Ok(())
    }
}

/// Reads a trigger. A private one, which only the application's own components call, gives none.
fn read_trigger(lock: &Lock, trigger: &lock::Trigger) -> Result<Option<Trigger>, String> {
    let (kind, config) = (&trigger.trigger_type, &trigger.trigger_config);
    if kind != "http" {
        return Err(format!("trigger.{kind}: Portico has only the trigger http"));
    }
    if config["executor"]["type"] == "wagi" {
        return Err("trigger.http: Portico has no executor wagi".to_owned());
    }
    if config["route"]["private"] == true {
        return Ok(None);
    }
    let route = config["route"].as_str();
    let route = route.ok_or("trigger.http: route must be a path or { private = true }")?;
    let target =
        read_target(lock, config).map_err(|fault| format!("the route {route}: {fault}"))?;
    let base = lock.metadata["triggers"]["http"]["base"].as_str();
    let base = base.or(lock.metadata["trigger"]["base"].as_str());
    let base = base.unwrap_or_default().trim_end_matches('/');
    Ok(Some(Trigger {
        route: route.to_owned(),
        based_route: format!("{base}/{}", route.trim_start_matches('/')),
        target,
    }))
}

fn read_target(lock: &Lock, config: &Value) -> Result<Target, String> {
    if let Some(id) = config["component"].as_str() {
        let index = lock.components.iter().position(|it| it.id == id);
        return Ok(Target::Component(
            index.ok_or_else(|| format!("there is no component {id:?}"))?,
        ));
    }
    let response = StaticResponse::deserialize(&config["static_response"])
        .map_err(|_| "it needs a component or a static_response")?;
    let is_header = |(name, value): (&String, &String)| {
        HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok()
    };
    let has_status = response
        .status_code
        .is_none_or(|code| (200..600).contains(&code));
    if !has_status || !response.headers.iter().all(is_header) {
        return Err("its static_response has an invalid status or header".to_owned());
    }
    Ok(Target::Static(response))
}

impl Blobs {
    fn of(layers: &[Layer]) -> Result<Self, String> {
        let (mut blobs, mut allowance) = (HashMap::new(), Allowance::default());
        let mut add = |content: &Bytes| blobs.insert(digest_of(content), content.clone());
        for layer in layers {
            add(&layer.content);
            if layer.media_type == lock::ARCHIVE_MEDIA_TYPE {
                for (_, content) in Files::of_archive(layer, &mut allowance)?.iter() {
                    add(content);
                }
            }
        }
        Ok(Self(blobs))
    }

    fn get(&self, content: &Content) -> Result<Bytes, &'static str> {
        let found = match &content.inline {
            Some(text) => BASE64_STANDARD_NO_PAD
                .decode(text.trim_end_matches('='))
                .ok()
                .map(Bytes::from),
            None => content
                .digest
                .as_ref()
                .and_then(|digest| self.0.get(digest).cloned()),
        };
        found.ok_or("the image lacks its code or one of its files")
    }
}
