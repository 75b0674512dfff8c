//! Reads manifests from files, and does for them what the API server would: refuses mistakes, and fills in defaults.

mod catalogue;
mod components;
mod files;
mod yaml;

use std::{collections::BTreeMap, fmt, path::PathBuf, sync::Arc};

use anyhow::anyhow;
pub use catalogue::{Catalogue, Edit};
pub use components::Components;
pub use files::{Files, Version};
use portico_translate::{
    DEFAULT_CONTROLLER_NAME, Id, Kind, ObjectKey, VERSIONS,
    input::{Object, items, strict},
};
use serde_json::{Value, json};

const DEFAULT_CLASS: &str = "portico";
const DEFAULT_NAMESPACE: &str = "default";

#[derive(clap::Args)]
// A group is named for its struct, and the commands that flatten this one have the same name.
#[group(skip)]
pub struct Arguments {
    /// A manifest, a folder of them (.yaml, .yml and .json, in subfolders too), or - for standard input.
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Origin {
    file: Arc<str>,
    line: u64,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<Object>,
    /// What is assumed has none.
    pub origins: BTreeMap<Id, Origin>,
}

impl Manifests {
    /// One file's content, under the name that errors give it.
    pub fn parse(name: &str, content: &str) -> anyhow::Result<Self> {
        let mut manifests = Self::default();
        manifests.add_file(name, content)?;
        manifests.add_assumed();
        Ok(manifests)
    }

    fn add_file(&mut self, name: &str, content: &str) -> anyhow::Result<()> {
        let (file, content): (Arc<str>, _) = (name.into(), &yaml::normalise(content));
        for (index, document) in yaml::documents(content).enumerate() {
            let (line, json) = document.map_err(|(line, message)| anyhow!("{name}:{line}: {message}"))?;
            self.add(json, &Origin { file: file.clone(), line }).map_err(|fault| {
                let line = yaml::line_of(content, index, &fault.path).unwrap_or(line);
                anyhow!("{name}:{line}: {}{}", field_name(&fault.path), fault.message)
            })?;
        }
        Ok(())
    }

    fn add(&mut self, mut json: Value, origin: &Origin) -> Result<(), strict::Fault> {
        let fault = |path: &[&str], message: String| strict::Fault {
            path: path.iter().map(|step| (*step).to_owned()).collect(),
            message,
        };
        if json.is_null() {
            return Ok(());
        }
        let (Some(api_version), Some(name)) = (json["apiVersion"].as_str(), json["kind"].as_str()) else {
            return Err(fault(&[], "this is no Kubernetes object: it needs an apiVersion and a kind".to_owned()));
        };
        if name.ends_with("List") && json.get("items").is_some() {
            if !json["items"].is_array() && !json["items"].is_null() {
                return Err(fault(&["items"], "expected a list".to_owned()));
            }
            return items(&json["items"]).iter().enumerate().try_for_each(|(index, item)| {
                self.add(item.clone(), origin).map_err(|mut fault| {
                    fault.path.splice(..0, ["items".to_owned(), index.to_string()]);
                    fault
                })
            });
        }
        let Some(kind) = kind(api_version, name).map_err(|(field, message)| fault(&[field], message))? else {
            return Ok(());
        };
        if json["metadata"]["name"].is_null() || json["metadata"]["name"] == "" {
            return Err(fault(&["metadata"], "it needs a name".to_owned()));
        }
        apply_defaults(kind, &mut json);
        let Some(verdict) = strict::check(kind, &json) else { return Ok(()) };
        verdict?;
        let object = Object::decode(kind, &json);
        if let Some(first) = self.origins.insert(object.id.clone(), origin.clone()) {
            return Err(fault(&["metadata", "name"], defined_already(&object.id, &first)));
        }
        self.objects.push(object);
        Ok(())
    }

    fn add_assumed(&mut self) {
        self.objects.extend(assumed(self.origins.keys().map(|id| &id.key.namespace), &self.origins));
    }
}

/// Our class and the namespaces, but for those that are `defined`.
fn assumed<'a>(namespaces: impl Iterator<Item = &'a Arc<str>>, defined: &BTreeMap<Id, Origin>) -> Vec<Object> {
    let mut assumed = BTreeMap::from([(
        Kind::GatewayClass.of(&ObjectKey::cluster(DEFAULT_CLASS)),
        json!({"controllerName": DEFAULT_CONTROLLER_NAME}),
    )]);
    let namespaces = namespaces.filter(|namespace| !namespace.is_empty());
    assumed
        .extend(namespaces.map(|namespace| (Kind::Namespace.of(&ObjectKey::cluster(namespace.clone())), Value::Null)));
    let assumed = assumed.into_iter().filter(|(id, _)| !defined.contains_key(id));
    assumed
        .map(|(id, spec)| Object::decode(id.kind, &json!({"metadata": {"name": id.key.name}, "spec": spec})))
        .collect()
}

fn defined_already(id: &Id, first: &Origin) -> String {
    format!("{id} is defined at {first} already")
}

impl Files {
    /// Reads them once. [`Catalogue`] follows their changes.
    pub fn load(&self) -> anyhow::Result<Manifests> {
        let mut manifests = Manifests::default();
        self.read(&self.first_version()?, |_| true, |name, content| manifests.add_file(name, content))?;
        manifests.add_assumed();
        Ok(manifests)
    }
}

/// `None` for a kind that has nothing to do with us. The error has the field at fault.
fn kind(api_version: &str, name: &str) -> Result<Option<Kind>, (&'static str, String)> {
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    let is_version = |kind: Kind| version == kind.version() || (kind.is_custom() && VERSIONS.contains(&version));
    let is_misspelt = |kind: &&Kind| kind.group() == group && strsim::damerau_levenshtein(kind.name(), name) <= 1;
    let namesake = Kind::ALL.iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
    let namesake = namesake.or_else(|| Kind::ALL.iter().find(is_misspelt));
    let expected = |kind: &Kind| format!("expected kind {} with apiVersion {}", kind.name(), kind.api_version());
    match (Kind::find(group, name), namesake) {
        (Some(kind), _) if is_version(kind) || kind.is_generated() => Ok(Some(kind)),
        (Some(kind), _) => Err(("apiVersion", expected(&kind))),
        (None, Some(kind)) if kind.group() == group => Err(("kind", expected(kind))),
        // Other projects have a Gateway or a Service too, so only a near miss counts as a mistake.
        (None, Some(kind)) if group.is_empty() || strsim::levenshtein(group, kind.group()) <= 3 => {
            Err(("apiVersion", expected(kind)))
        }
        _ if Kind::ALL.iter().any(|kind| kind.is_custom() && kind.group() == group) => {
            Err(("kind", format!("Portico knows no kind {name:?} in {group}")))
        }
        _ => Ok(None),
    }
}

/// The CRDs' own defaults are the translator's reading of an absent field.
fn apply_defaults(kind: Kind, json: &mut Value) {
    let mut default = |section: &str, field: &str, value: &str| {
        if let Some(Value::Object(fields)) = json.get_mut(section)
            && fields.get(field).is_none_or(|given| given.is_null() || given == "")
        {
            fields.insert(field.to_owned(), value.into());
        }
    };
    if kind.is_namespaced() {
        default("metadata", "namespace", DEFAULT_NAMESPACE);
    }
    if kind == Kind::Gateway {
        default("spec", "gatewayClassName", DEFAULT_CLASS);
    }
}

/// `spec.rules[0].name: `, or nothing for the whole document.
fn field_name(path: &[String]) -> String {
    let step = |step: &String| {
        if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{}", step.escape_debug()) }
    };
    let name: String = path.iter().map(step).collect();
    name.strip_prefix('.').map(|name| format!("{name}: ")).unwrap_or_default()
}
