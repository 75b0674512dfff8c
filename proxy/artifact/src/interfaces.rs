//! The interfaces that Portico offers a component, and the handlers that it can call.

/// The release candidate of WASI 0.3 that Spin's SDK 6 is built on. Its types are those of 0.3.0.
const WASI_3_CANDIDATE: &str = "0.3.0-rc-2026-03-15";

/// The packages of WASI that are offered at every version 0.2.x and 0.3.x.
const WASI_PACKAGES: [&str; 7] = [
    "wasi:cli",
    "wasi:clocks",
    "wasi:filesystem",
    "wasi:http",
    "wasi:io",
    "wasi:random",
    "wasi:sockets",
];

/// The interfaces in those packages that are not.
const WASI_EXCEPTIONS: [&str; 3] = [
    "wasi:cli/run",
    "wasi:clocks/timezone",
    "wasi:http/incoming-handler",
];

/// The interfaces that are offered at just these versions.
const OTHERS: [&str; 15] = [
    "fermyon:spin/key-value@2.0.0",
    "fermyon:spin/variables@2.0.0",
    "spin:key-value/key-value@3.0.0",
    "spin:variables/variables@3.0.0",
    "wasi:config/store@0.2.0-draft",
    "wasi:config/store@0.2.0-draft-2024-09-27",
    "wasi:config/store@0.2.0-rc.1",
    "wasi:keyvalue/atomics@0.2.0-draft",
    "wasi:keyvalue/atomics@0.2.0-draft2",
    "wasi:keyvalue/batch@0.2.0-draft",
    "wasi:keyvalue/batch@0.2.0-draft2",
    "wasi:keyvalue/store@0.2.0-draft",
    "wasi:keyvalue/store@0.2.0-draft2",
    "wasi:logging/logging",
    "wasi:logging/logging@0.1.0-draft",
];

/// Returns whether a component may import the interface of this name.
pub fn is_offered(name: &str) -> bool {
    let is_wasi = |(interface, _): (&str, u8)| {
        let package = interface.split('/').next().unwrap_or_default();
        WASI_PACKAGES.contains(&package) && !WASI_EXCEPTIONS.contains(&interface)
    };
    OTHERS.contains(&name) || split_version(name).is_some_and(is_wasi)
}

/// Returns whether some version of the interface of this name is offered.
pub fn is_offered_at_any_version(name: &str) -> bool {
    fn interface_of(name: &str) -> &str {
        name.split('@').next().unwrap_or_default()
    }
    let interface = interface_of(name);
    is_offered(&format!("{interface}@0.3.0")) || OTHERS.map(interface_of).contains(&interface)
}

/// Returns whether an export of this name takes HTTP requests.
pub fn is_handler(name: &str) -> bool {
    matches!(
        split_version(name),
        Some(("wasi:http/incoming-handler", 2) | ("wasi:http/handler", 3))
    )
}

/// Returns the name that an interface of a release candidate has in the release.
pub fn released_name(name: &str) -> Option<String> {
    let (interface, version) = name.split_once('@')?;
    (interface.starts_with("wasi:") && version == WASI_3_CANDIDATE)
        .then(|| format!("{interface}@0.3.0"))
}

/// Returns an interface with its minor version, if that is of WASI 0.2 or 0.3.
fn split_version(name: &str) -> Option<(&str, u8)> {
    let (interface, version) = name.split_once('@')?;
    let is_of = |minor| {
        let patch = version.strip_prefix(minor);
        patch.is_some_and(|patch: &str| patch.parse::<u32>().is_ok())
    };
    if is_of("0.2.") {
        Some((interface, 2))
    } else {
        (is_of("0.3.") || version == WASI_3_CANDIDATE).then_some((interface, 3))
    }
}
