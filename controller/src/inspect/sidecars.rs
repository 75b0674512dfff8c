//! Reads the apps' own pods and workloads that ask for a sidecar, and finds those that get none.

use anyhow::bail;
use kube::api::ListParams;
use portico_manifests::{Origin, Workload};
use portico_translate::{
    Kind, Translator,
    input::{Object, text},
    sidecar::{SIDECAR_LABEL, requested_gateway},
};
use serde_json::Value;

use super::{
    inventory::{Inventory, SidecarFault, Sidecars},
    pages::{PAGE, all_pages},
};
use crate::cluster::api::{Api, Error};

const NOT_INJECTED: &str = "it has the label and no proxy; the webhook was off, or did not see it";

/// Reads the namespaces of the Gateways in view that have a Sidecar pool.
pub async fn read(api: &Api, inventory: &Inventory) -> anyhow::Result<Sidecars> {
    let translator = &inventory.translator;
    let mut gateways = inventory.gateways();
    gateways.retain(|gateway| translator.injector(gateway).is_ok());
    gateways.dedup_by_key(|gateway| &gateway.namespace);
    let all = ListParams::default().limit(PAGE);
    let labelled = all
        .clone()
        .labels(SIDECAR_LABEL)
        .fields("status.phase!=Succeeded,status.phase!=Failed");

    let mut sidecars = Sidecars::default();
    for gateway in gateways {
        let namespace = &gateway.namespace;
        for json in list(api, Kind::Pod, namespace, &labelled).await? {
            let pod = Object::decode(Kind::Pod, &json);
            match requested_gateway(&json) {
                Some(name) if pod.generated.is_none() && !pod.deleting => {
                    sidecars.faults.push(SidecarFault {
                        gateway: pod.id.key.sibling(name),
                        subject: pod.id,
                        reason: "SidecarMissing",
                        message: NOT_INJECTED.to_owned(),
                    })
                }
                _ => sidecars.pods.push(pod),
            }
        }
        for &kind in Kind::ALL.iter().filter(|kind| kind.is_workload()) {
            let workloads = list(api, kind, namespace, &all).await?;
            sidecars.faults.extend(
                workloads
                    .iter()
                    .filter_map(|json| refusal(translator, kind, json)),
            );
        }
    }
    Ok(sidecars)
}

/// Returns why the webhook would refuse a workload's next pod. Such a pod never exists to be noted.
fn refusal(translator: &Translator, kind: Kind, json: &Value) -> Option<SidecarFault> {
    let workload = Workload::of(json, &Origin::default()).ok()??;
    let injector = translator.injector(&workload.gateway).ok()?;
    let cause = injector.inject(json.pointer(workload.pod)?).err()?;
    Some(SidecarFault {
        subject: kind.of(&workload.gateway.sibling(text(&json["metadata"]["name"]))),
        gateway: workload.gateway,
        reason: "SidecarRefused",
        message: format!("its new pods are refused: {cause}"),
    })
}

async fn list(
    api: &Api,
    kind: Kind,
    namespace: &str,
    parameters: &ListParams,
) -> anyhow::Result<Vec<Value>> {
    let objects = kube::Api::namespaced_with(api.client.clone(), namespace, &api.resource(kind));
    let plural = kind.plural();
    match all_pages(objects, parameters.clone()).await {
        Ok(found) => Ok(found),
        Err(Error::Rejected(_)) => {
            eprintln!(
                "warning: you may not list the {plural} of {namespace}, so none of its sidecars there counts"
            );
            Ok(Vec::new())
        }
        Err(error) => bail!("cannot list the {plural} of {namespace}: {error}"),
    }
}
