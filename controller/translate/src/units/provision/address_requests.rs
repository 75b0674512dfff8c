//! Gives each entry of `spec.addresses` one of the addresses that a Gateway has.

use std::net::IpAddr;

use crate::{
    input::{AddressRequest, AddressValue, CLUSTER, Routability, SENTINEL},
    plan::status::Address,
    vocabulary::{ObjectKey, Problem},
};

/// The addresses that a Gateway has.
#[derive(Default)]
pub struct Available {
    /// Those that it reports if it asks for none.
    pub usual: Vec<String>,
    pub cluster_ips: Vec<String>,
    /// Its Service, once that exists.
    pub service: Option<ObjectKey>,
}

impl Available {
    /// Returns the addresses for the status, and the requests that none satisfies.
    pub fn assign<'a>(
        &self,
        requests: &'a [AddressRequest],
    ) -> (Vec<Address>, Vec<&'a AddressRequest>) {
        if requests.is_empty() {
            let all = self
                .usual
                .iter()
                .map(|value| self.address(value, &Routability::Default));
            return (all.collect(), Vec::new());
        }
        // The narrowest choose first.
        let mut requests = Vec::from_iter(requests);
        requests.sort_by_key(|it| (it.named().is_none(), it.may_be_external()));
        let (mut assigned, mut unsatisfied) = (Vec::<Address>::new(), Vec::new());
        for request in requests {
            let is_free = |value: &String| assigned.iter().all(|it| it.value != *value);
            match self.suited_to(request).into_iter().find(is_free) {
                Some(value) => assigned.push(self.address(&value, &request.routability)),
                None => unsatisfied.push(request),
            }
        }
        (assigned, unsatisfied)
    }

    fn suited_to(&self, request: &AddressRequest) -> Vec<String> {
        let mut all = match request.routability {
            Routability::Default | Routability::Sentinel => self.usual.clone(),
            Routability::Cluster => self.cluster_ips.clone(),
            Routability::Unknown(_) => return Vec::new(),
        };
        // Unless it is named, the Service's name does not stand in for a load balancer's.
        if request.named().is_some() || all.iter().any(|it| self.cluster_ips.contains(it)) {
            all.extend(self.service_names());
        }
        all.retain(|value| match (&request.value, value.parse::<IpAddr>()) {
            (AddressValue::Ip(asked), Ok(ip)) => asked.is_none_or(|asked| asked == ip),
            (AddressValue::Hostname(asked), Err(_)) => {
                asked.as_ref().is_none_or(|asked| asked == value)
            }
            _ => false,
        });
        all
    }

    fn service_names(&self) -> Vec<String> {
        let Some(service) = &self.service else {
            return Vec::new();
        };
        let short = format!("{}.{}.svc", service.name, service.namespace);
        vec![short.clone(), short + ".cluster.local"]
    }

    fn address(&self, value: &str, asked: &Routability) -> Address {
        let value = value.to_owned();
        let is_internal =
            self.cluster_ips.contains(&value) || self.service_names().contains(&value);
        let routability = match asked {
            Routability::Sentinel => SENTINEL,
            _ if is_internal => CLUSTER,
            _ => "",
        };
        Address {
            value,
            routability: Some(routability),
        }
    }
}

/// Returns why a Gateway lacks some or all of its addresses.
pub fn shortfall(assigned: &[Address], unsatisfied: &[&AddressRequest]) -> Option<Problem> {
    let causes: Vec<String> = unsatisfied.iter().map(|it| cause(it)).collect();
    match (assigned, causes.join("; ")) {
        ([], causes) if causes.is_empty() => {
            Some(Problem::new("NotAssigned", "it has no address yet"))
        }
        ([], causes) => Some(Problem::new("NotAssigned", causes)),
        (_, causes) if causes.is_empty() => None,
        (_, causes) => Some(Problem::new("PartiallyAssigned", causes)),
    }
}

fn cause(request: &AddressRequest) -> String {
    let cause = match (&request.routability, &request.value) {
        (Routability::Unknown(other), _) => {
            format!("routability {other:?} is not supported; use Cluster, or leave it out")
        }
        (Routability::Cluster, AddressValue::Ip(Some(ip))) => format!(
            "the Service does not have the cluster IP {ip}, which must be free and in the Service \
             range when the Service is made"
        ),
        (_, AddressValue::Hostname(_)) => "the Gateway has no such hostname; it can be its load \
            balancer's, its Service's, or one in service.publishAddresses"
            .to_owned(),
        (_, AddressValue::Ip(_)) => "the Gateway has no such address".to_owned(),
    };
    format!("spec.addresses[{}]: {cause}", request.index)
}
