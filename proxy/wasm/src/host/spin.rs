//! Routes a request within a Spin application, and tells the component what Spin would.

use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use portico_artifact::spin::{Application, RouteMatch, StaticResponse, Target, Trigger};
use portico_server::AppBody;

const PARAMETER_PREFIX: &str = "spin-path-match-";
/// Spin answers these paths itself, whatever the routes are.
const WELL_KNOWN_PREFIX: &str = "/.well-known/spin/";

/// Where a request goes.
pub enum Destination {
    /// With the component's index.
    Component(usize),
    Answer(Response<AppBody>),
}

/// Finds the component that another has named, or else that of the request's route.
pub fn route(
    application: &Application,
    named: Option<&str>,
    request: &mut Request<AppBody>,
) -> Destination {
    let uri = request.uri().clone();
    if let (None, Some(name)) = (named, uri.path().strip_prefix(WELL_KNOWN_PREFIX)) {
        return Destination::Answer(match name {
            "health" => response(StatusCode::OK, "OK".into()),
            _ => response(StatusCode::NOT_FOUND, Bytes::new()),
        });
    }
    let index = named.and_then(|id| application.components.iter().position(|it| it.id == id));
    // A component that is called by its name gets every path.
    let direct = index.map(|index| Trigger {
        route: "/...".to_owned(),
        based_route: "/...".to_owned(),
        target: Target::Component(index),
    });
    let found = match named {
        Some(_) => direct
            .as_ref()
            .and_then(|trigger| RouteMatch::of(trigger, uri.path())),
        None => application.route(uri.path()),
    };
    match found.as_ref().map(|found| (found, &found.trigger.target)) {
        Some((found, Target::Component(index))) => {
            describe_route(request, found);
            Destination::Component(*index)
        }
        Some((_, Target::Static(response))) => Destination::Answer(static_response(response)),
        None => Destination::Answer(response(StatusCode::NOT_FOUND, Bytes::new())),
    }
}

/// Sets the headers that Spin does, in place of any that the client sent.
fn describe_route(request: &mut Request<AppBody>, found: &RouteMatch) {
    let (full_url, client) = (request.uri().to_string(), peer_address(request));
    let Trigger {
        route, based_route, ..
    } = found.trigger;
    let headers = request.headers_mut();
    let is_parameter = |name: &&HeaderName| name.as_str().starts_with(PARAMETER_PREFIX);
    for name in Vec::from_iter(headers.keys().filter(is_parameter).cloned()) {
        headers.remove(name);
    }
    let mut set = |name: &str, value: &str| {
        if let Ok(name) = HeaderName::try_from(name) {
            headers.insert(
                name,
                HeaderValue::try_from(value).unwrap_or(HeaderValue::from_static("")),
            );
        }
    };
    set("spin-full-url", &full_url);
    set("spin-path-info", found.path_info);
    set("spin-matched-route", based_route);
    set("spin-raw-component-route", route);
    set(
        "spin-component-route",
        route.strip_suffix("/...").unwrap_or(route),
    );
    set("spin-base-path", "/");
    set("spin-client-addr", &client.to_string());
    for (name, value) in &found.parameters {
        set(
            &format!("{PARAMETER_PREFIX}{}", name.replace('_', "-")),
            value,
        );
    }
}

/// Returns the address that the proxy has added to `X-Forwarded-For`. Its port is not known here.
fn peer_address(request: &Request<AppBody>) -> SocketAddr {
    let forwarded = request
        .headers()
        .get_all("x-forwarded-for")
        .iter()
        .next_back();
    let last = forwarded.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
    SocketAddr::new(last.unwrap_or(IpAddr::from([0; 4])), 0)
}

fn static_response(spec: &StaticResponse) -> Response<AppBody> {
    let status = spec.status_code.and_then(|code| code.try_into().ok());
    let mut response = response(
        status.unwrap_or_default(),
        spec.body.clone().unwrap_or_default().into(),
    );
    for (name, value) in &spec.headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.try_into()) {
            response.headers_mut().append(name, value);
        }
    }
    response
}

fn response(status: StatusCode, body: Bytes) -> Response<AppBody> {
    let mut response = Response::new(
        Full::new(body)
            .map_err(|never| match never {})
            .boxed_unsync(),
    );
    *response.status_mut() = status;
    response
}
