//! Finds out, without compiling it, whether a component can run here.

use std::{borrow::Cow, ops::Range};

use wasm_encoder::{Encode, RawSection};
use wasmparser::{
    BinaryReaderError, Parser, Payload, ValidPayload, Validator, WasmFeatures,
    component_types::ComponentEntityType, types::Types,
};

use crate::interfaces;

const NO_HANDLER: &str = "exports neither wasi:http/incoming-handler@0.2 nor wasi:http/handler@0.3";

/// The outermost component's imports and exports.
#[derive(Default)]
struct Surface<'a> {
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
    types: Option<Types>,
}

/// Checks that a component takes HTTP requests, and needs nothing that Portico lacks. The error
/// names all that it lacks.
pub fn check(component: &[u8]) -> Result<(), String> {
    check_preamble(component)?;
    let surface = Surface::of(component)
        .map_err(|error| format!("the code is no valid component: {error}"))?;
    let is_lacking = |name: &&str| !interfaces::is_offered(name) && surface.needs_host_for(name);
    let lacking: Vec<&str> = surface.imports.iter().copied().filter(is_lacking).collect();

    let mut faults = Vec::new();
    if !lacking.is_empty() {
        let names = lacking.join(", ");
        faults.push(format!("imports {names}, which Portico does not offer"));
    }
    if !surface
        .exports
        .iter()
        .any(|name| interfaces::is_handler(name))
    {
        faults.push(NO_HANDLER.to_owned());
    }
    if faults.is_empty() {
        return Ok(());
    }
    let is_of_another_version = |name: &&str| interfaces::is_offered_at_any_version(name);
    let advice = if !lacking.is_empty() && lacking.iter().all(is_of_another_version) {
        "; Portico offers other versions of these imports, so build it with another release of its SDK"
    } else {
        ""
    };
    Err(format!("the component {}{advice}", faults.join(", and ")))
}

/// Names the common mistakes, which show in the first bytes.
fn check_preamble(bytes: &[u8]) -> Result<(), &'static str> {
    match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', ..] => Err(
            "the code is a core wasm module, not a component; build it for wasi:http (in Rust, the target wasm32-wasip2)",
        ),
        _ => Err(
            "the code is not WebAssembly; it must be a wasi:http component in the binary format",
        ),
    }
}

/// Returns the component with the release's names for what it imports and exports from a release
/// candidate of WASI. An engine links a pre-release to no other version.
pub fn with_released_names(component: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    rename(component).map_err(|error| format!("the code is no valid component: {error}"))
}

fn rename(component: &[u8]) -> Result<Cow<'_, [u8]>, BinaryReaderError> {
    let mut renamed = Vec::new();
    // Where the next of the outermost sections begins, and how much of the input is in `renamed`.
    let (mut section_start, mut copied) = (wasm_encoder::Component::HEADER.len(), 0);
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload?;
        let is_outermost = |(_, range): &(u8, Range<usize>)| range.start > section_start;
        let Some((id, range)) = payload.as_section().filter(is_outermost) else {
            continue;
        };
        if let Some(data) = rename_in(component, range.clone(), &names_in(&payload)?) {
            renamed.extend_from_slice(&component[copied..section_start]);
            renamed.push(id);
            RawSection { id, data: &data }.encode(&mut renamed);
            copied = range.end;
        }
        section_start = range.end;
    }
    if copied == 0 {
        return Ok(component.into());
    }
    renamed.extend_from_slice(&component[copied..]);
    Ok(renamed.into())
}

/// Returns a section's content with new names, if any of `names`, which lie in it, has one.
fn rename_in(component: &[u8], section: Range<usize>, names: &[&str]) -> Option<Vec<u8>> {
    let (mut data, mut copied) = (Vec::new(), section.start);
    for name in names {
        let Some(released) = interfaces::released_name(name) else {
            continue;
        };
        // Before a name stands its length, which takes one byte for any of WASI's.
        let start = name.as_ptr().addr() - component.as_ptr().addr();
        data.extend_from_slice(component.get(copied..start - 1)?);
        released.encode(&mut data);
        copied = start + name.len();
    }
    if data.is_empty() {
        return None;
    }
    data.extend_from_slice(component.get(copied..section.end)?);
    Some(data)
}

/// Returns the names in a section of imports or exports.
fn names_in<'a>(payload: &Payload<'a>) -> Result<Vec<&'a str>, BinaryReaderError> {
    match payload {
        Payload::ComponentImportSection(imports) => {
            let imports = imports.clone().into_iter();
            imports.map(|import| Ok(import?.name.name)).collect()
        }
        Payload::ComponentExportSection(exports) => {
            let exports = exports.clone().into_iter();
            exports.map(|export| Ok(export?.name.name)).collect()
        }
        _ => Ok(Vec::new()),
    }
}

impl<'a> Surface<'a> {
    /// Validates all but the bodies of functions, which is quick however large the component.
    fn of(component: &'a [u8]) -> Result<Self, BinaryReaderError> {
        let mut validator = Validator::new_with_features(WasmFeatures::all());
        let (mut surface, mut depth) = (Self::default(), 0_usize);
        for payload in Parser::new(0).parse_all(component) {
            let payload = payload?;
            match (validator.payload(&payload)?, &payload, depth) {
                (ValidPayload::Parser(_), ..) => depth += 1,
                (ValidPayload::End(types), _, 0) => surface.types = Some(types),
                (ValidPayload::End(_), ..) => depth -= 1,
                (_, Payload::ComponentImportSection(_), 0) => {
                    surface.imports.extend(names_in(&payload)?)
                }
                (_, Payload::ComponentExportSection(_), 0) => {
                    surface.exports.extend(names_in(&payload)?)
                }
                _ => {}
            }
        }
        Ok(surface)
    }

    /// Returns whether an import is more than types, which any host can supply.
    fn needs_host_for(&self, import: &str) -> bool {
        let Some(types) = &self.types else {
            return true;
        };
        let is_type =
            |entity: &ComponentEntityType| matches!(entity, ComponentEntityType::Type { .. });
        match types.component_item_for_import(import).map(|item| &item.ty) {
            Some(ComponentEntityType::Instance(id)) => {
                !types[*id].exports.values().all(|item| is_type(&item.ty))
            }
            other => !other.is_some_and(is_type),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn component(imports: &[&str], export: &str) -> Vec<u8> {
        let import = |name| format!(r#"(import "{name}" (instance (export "f" (func))))"#);
        let imports: String = imports.iter().map(import).collect();
        let text = format!(
            r#"(component
                (import "other:only/types@1.0.0" (instance (type $t (enum "a")) (export "t" (type (eq $t)))))
                (component (import "inner:not/counted" (func)))
                {imports} (instance $handler) (export "{export}" (instance $handler)))"#
        );
        wat::parse_str(text).unwrap()
    }

    #[test]
    fn all_that_a_component_lacks_is_named() {
        let imports = [
            "spin:sqlite/sqlite@3.1.0",
            "wasi:io/poll@0.2.9",
            "wasi:keyvalue/store@0.2.0-draft",
            "wasi:io/poll@0.2.0-rc-2023-10-18",
        ];
        assert_eq!(
            check(&component(&imports, "wasi:cli/run@0.2.0")).unwrap_err(),
            format!(
                "the component imports spin:sqlite/sqlite@3.1.0, wasi:io/poll@0.2.0-rc-2023-10-18, \
                 which Portico does not offer, and {NO_HANDLER}"
            )
        );
        for handler in [
            "wasi:http/incoming-handler@0.2.4",
            "wasi:http/handler@0.3.0",
        ] {
            assert_eq!(check(&component(&imports[1..3], handler)), Ok(()));
        }
    }

    #[test]
    fn a_component_that_needs_only_other_versions_is_told_so() {
        let is_advised = |imports: &[&str]| {
            let refusal = check(&component(imports, "wasi:http/handler@0.3.0")).unwrap_err();
            refusal.ends_with("another release of its SDK")
        };
        let old = "wasi:http/types@0.3.0-rc-2026-01-06";
        assert!(is_advised(&[old, "wasi:keyvalue/store@0.1.0"]));
        assert!(!is_advised(&[old, "spin:sqlite/sqlite@3.1.0"]));
    }

    #[test]
    fn a_release_candidates_names_become_the_releases() {
        let of_version = |version| {
            let imports = [
                &*format!("wasi:http/types@{version}"),
                "wasi:io/poll@0.2.0",
                &format!("wasi:http/client@{version}"),
            ];
            component(&imports, &format!("wasi:http/handler@{version}"))
        };
        let (candidate, release) = (of_version("0.3.0-rc-2026-03-15"), of_version("0.3.0"));
        assert_eq!(check(&candidate), Ok(()));
        assert_eq!(with_released_names(&candidate).unwrap(), &release[..]);
        assert!(matches!(
            with_released_names(&release),
            Ok(Cow::Borrowed(_))
        ));
    }
}
