//! Portico's custom resources. Doc comments here become the CRDs' descriptions.
//!
//! Parameters have no defaults in their schema, because a field that is unset inherits from the layer below.

mod parameters;
mod proxy;
mod scalar;
mod service;
mod workload;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub use parameters::*;
pub use proxy::*;
pub use scalar::*;
pub use service::*;
pub use workload::*;

pub const GROUP: &str = "gateway.portico.dev";

pub fn definitions() -> Vec<CustomResourceDefinition> {
    vec![GatewayClassParameters::crd(), GatewayParameters::crd()]
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    fn undescribed(schema: &Value, path: &str, found: &mut Vec<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            if field["description"].as_str().is_none_or(str::is_empty) {
                found.push(path.clone());
            }
            undescribed(field, &path, found);
            undescribed(&field["items"], &path, found);
        }
    }

    #[test]
    fn every_field_has_a_description() {
        for crd in super::definitions() {
            let crd = serde_json::to_value(crd).unwrap();
            let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            assert!(schema["properties"]["spec"]["properties"].is_object());
            let mut found = Vec::new();
            undescribed(schema, "", &mut found);
            assert_eq!(found, Vec::<String>::new());
        }
    }
}
