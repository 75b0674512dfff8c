an invalid overlay leaves the data plane alone, while routes and endpoints go on changing:
  - {overlay: {service: {type: ClusterIP}}, apply: true}
  - overlay: {workload: {hostNetwork: true}}
    route: {hostnames: [new.test]}
    objects: {EndpointSlice app-1: {endpoints: [{addresses: [10.1.0.2]}]}}
    expect:
      Gateway web /Accepted: "False InvalidParameters: ..."
      writes: []
      retirement: []
      routes: {HTTPRoute/default/app: {attachments: [{hostnames: [new.test]}]}}
      backends: {"default/app:80": {endpoints: [{host: 10.1.0.2}]}}

a valid class change applies over the last good overlay:
  - {overlay: {service: {type: ClusterIP}}, apply: true}
  - objects: {GatewayParameters web: null}
    class: {workload: {replicas: 4}}
    expect:
      Gateway web /Accepted: "False InvalidParameters: spec.infrastructure.parametersRef: GatewayParameters default/web does not exist"
      Service web-portico /spec/type: ClusterIP
      Deployment web-portico /spec/replicas: 4

a new listener is served with the last good parameters:
  - {class: {service: {type: ClusterIP}}, apply: true}
  - objects: {GatewayClassParameters portico: null}
    gateway: {listeners: [{name: http, protocol: HTTP, port: 80}, {name: alt, protocol: HTTP, port: 81}]}
    expect: {Service web-portico /spec: {type: ClusterIP, ports: [{port: 80}, {port: 81}]}, writes: [Service web-portico]}

a Gateway on its last good parameters stays programmed:
  - {overlay: {service: {publishAddresses: [192.0.2.1]}}, apply: true, pods: {a: {of: Deployment web-portico, state: Ready}}}
  - overlay: {workload: {threads: 0}}
    expect: {Gateway web: {Accepted: "False InvalidParameters: ...threads...", Programmed: true, addresses: [192.0.2.1]}}

a new Gateway of the same name inherits nothing:
  - apply: true
  - objects: {Gateway web: {metadata: {uid: another}}, GatewayParameters web: null}
    expect: {objects: [], Gateway web /Programmed: "False Invalid: ..."}

parameters that the API server rejects have the last good ones to fall back on:
  - {apply: true, expect: {fallbacks: 0}}
  - overlay: {service: {loadBalancerClass: example.com/lb}}
    rejection: "spec.loadBalancerClass: may not change once set"
    expect:
      fallbacks: 1
      Gateway web:
        Programmed: "False Invalid: spec.loadBalancerClass: may not change once set"
        warnings: ["Invalid: spec.loadBalancerClass..."]

a parametersRef to another kind is refused:
  - gateway: {infrastructure: {parametersRef: {group: "", kind: ConfigMap}}}
    expect:
      Gateway web /Accepted: "False InvalidParameters: spec.infrastructure.parametersRef: ...use GatewayParameters in gateway.portico.dev"
      objects: []
