a class is in use for as long as a Gateway names it:
  - expect: {GatewayClass portico: {Accepted: true, SupportedVersion: true, inUse: true}}
  - {objects: {Gateway web: null}, expect: {GatewayClass portico /inUse: false}}

another controller's objects get no status:
  - objects: {GatewayClass portico: {spec: {controllerName: example.com/other}}}
    expect: {GatewayClass portico: null, Gateway web: null, HTTPRoute app: {}, routes: null}

a class's parametersRef must be to cluster-scoped parameters:
  - objects: {GatewayClass portico: {spec: {parametersRef: {namespace: default}}}}
    expect:
      GatewayClass portico:
        Accepted: "False InvalidParameters: spec.parametersRef.namespace: ..."
        warnings: ["InvalidParameters: spec.parametersRef.namespace: ..."]
      Gateway web /Accepted: "False InvalidParameters: GatewayClass portico: spec.parametersRef.namespace: ..."
  - objects: {GatewayClass portico: {spec: {parametersRef: {namespace: null, kind: GatewayParameters}}}}
    expect: {GatewayClass portico /Accepted: "False InvalidParameters: spec.parametersRef: ...use GatewayClassParameters..."}
