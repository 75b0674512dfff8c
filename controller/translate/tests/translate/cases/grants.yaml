deleting a grant takes away a backend and a mirror:
  - objects:
      Service other/app: {spec: {ports: [{port: 80}]}}
      ReferenceGrant other/routes:
        spec:
          from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}]
          to: [{group: "", kind: Service}]
    route:
      rules:
        - filters: [{type: RequestMirror, requestMirror: {backendRef: &other {name: app, namespace: other, port: 80}}}]
          backendRefs: [*other]
    expect: {rules: [{filters: [{type: Mirror}], backends: [{target: {backend: "other/app:80"}}]}]}
  - objects: {ReferenceGrant other/routes: null}
    expect:
      HTTPRoute app /web/ResolvedRefs: "False RefNotPermitted: ..."
      rules: [{filters: null, backends: [{target: {type: Invalid}}]}]
      backends: {}

deleting a grant takes away a certificate, a CA bundle and the backend certificate:
  - objects:
      Secret other/shop: {stringData: {tls.crt: $shop.crt, tls.key: $shop.key}}
      ConfigMap other/ca: {data: {ca.crt: $shop.crt}}
      ReferenceGrant other/tls:
        spec:
          from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
          to: [{group: "", kind: Secret}, {group: "", kind: ConfigMap}]
    gateway:
      tls:
        backend: {clientCertificateRef: {name: shop, namespace: other}}
        frontend:
          default: {}
          perPort: [{port: 8443, tls: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca, namespace: other}]}}}]
      listeners:
        - {name: key, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}
        - {name: ca, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: shop}]}}
    expect:
      listeners: {key: {certificates: [{name: other/shop}]}, ca: {client_validation: {ca_pem: "-----BEGIN CERTIFICATE..."}}}
      settings: {backend_certificate: {name: other/shop}}
  - objects: {ReferenceGrant other/tls: null}
    expect:
      listeners: {}
      settings: {backend_certificate: null}
      Gateway web:
        ResolvedRefs: "False RefNotPermitted: spec.tls.backend.clientCertificateRef: ..."
        listeners:
          key: {ResolvedRefs: "False RefNotPermitted: ..."}
          ca: {ResolvedRefs: "False RefNotPermitted: ...", Accepted: "False NoValidCACertificate: ..."}

a grant covers only its kind and its name, and a refusal hides whether the target exists:
  - objects:
      ReferenceGrant other/kind:
        spec:
          from: [{group: gateway.networking.k8s.io, kind: GRPCRoute, namespace: default}]
          to: [{group: "", kind: Service}]
      ReferenceGrant other/name:
        spec:
          from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}]
          to: [{group: "", kind: Service, name: public}]
    route: {rules: [{backendRefs: [{name: private, namespace: other, port: 80}]}]}
    expect: {HTTPRoute app /web/ResolvedRefs: "False RefNotPermitted: ...needs a ReferenceGrant in other from HTTPRoute in default"}

a ListenerSet does not inherit its Gateway's grant:
  - gateway: {allowedListeners: {namespaces: {from: Same}}}
    objects:
      Secret other/shop: {stringData: {tls.crt: $shop.crt, tls.key: $shop.key}}
      ReferenceGrant other/tls:
        spec:
          from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
          to: [{group: "", kind: Secret}]
      ListenerSet extra:
        spec:
          parentRef: {name: web}
          listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop, namespace: other}]}}]
    expect: {ListenerSet extra /listeners/https/ResolvedRefs: "False RefNotPermitted: ...from ListenerSet in default"}
