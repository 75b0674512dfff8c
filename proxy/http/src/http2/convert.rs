//! Between the proxy's heads and those of the `http` crate, which `h2` speaks.

use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, Version,
    header::{CONTENT_LENGTH, COOKIE, TE},
    request,
    uri::{PathAndQuery, Scheme},
};

use crate::{
    error::RequestError,
    message::{Body, Headers, RequestHead, escape_controls, escape_target},
    multiplex::{Cookies, complete_head},
};

pub fn from_map(map: &HeaderMap) -> Headers {
    /// A guess costs less than a pass over the map.
    const USUAL_FIELD_BYTES: usize = 64;
    let mut headers = Headers::with_capacity(map.len(), map.len() * USUAL_FIELD_BYTES);
    let mut cookies = Cookies::default();
    for (name, value) in map {
        if name == COOKIE {
            cookies.add(value.as_bytes().into());
        } else {
            headers.append(name, value.as_bytes().trim_ascii());
        }
    }
    cookies.append_to(&mut headers);
    headers
}

pub fn to_map(headers: &Headers, length: Option<u64>) -> HeaderMap {
    let mut map = HeaderMap::try_with_capacity(headers.count() + 1).unwrap_or_default();
    for (name, value) in headers.end_to_end() {
        let value = value.trim_ascii();
        let value = HeaderValue::from_bytes(value)
            .or_else(|_| HeaderValue::from_bytes(&escape_controls(value)));
        if let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name), value) {
            // It takes far more fields to fill a map than a head may have.
            let _ = map.try_append(name, value);
        }
    }
    if let Some(length) = length {
        map.insert(CONTENT_LENGTH, length.into());
    }
    map
}

pub fn from_request(parts: request::Parts) -> Result<RequestHead, RequestError> {
    let target = parts.uri.path_and_query().map_or("", |it| it.as_str());
    let mut head = RequestHead {
        version: Version::HTTP_2,
        ..RequestHead::new(parts.method, target.to_owned(), from_map(&parts.headers))
    };
    let authority = parts.uri.authority().map(|it| it.as_str().as_bytes());
    let protocol = parts.extensions.get::<h2::ext::Protocol>();
    complete_head(&mut head, authority, protocol.map(AsRef::as_ref))?;
    Ok(head)
}

pub fn to_request(head: &RequestHead, body: &Body, scheme: Scheme) -> Option<http::Request<()>> {
    let target =
        PathAndQuery::try_from(&head.target).or_else(|_| escape_target(&head.target).try_into());
    let uri = Uri::builder()
        .scheme(scheme)
        .authority(head.authority())
        .path_and_query(target.ok()?);
    let mut request = http::Request::new(());
    *request.uri_mut() = uri.build().ok()?;
    *request.method_mut() = head.method.clone();
    *request.version_mut() = Version::HTTP_2;
    *request.headers_mut() = to_map(&head.headers, body.stated_length());
    if head.accepts_trailers() {
        request
            .headers_mut()
            .insert(TE, HeaderValue::from_static("trailers"));
    }
    Some(request)
}

pub fn to_response(
    status: StatusCode,
    headers: &Headers,
    length: Option<u64>,
) -> http::Response<()> {
    let mut response = http::Response::new(());
    *response.status_mut() = status;
    *response.headers_mut() = to_map(headers, length);
    response
}
