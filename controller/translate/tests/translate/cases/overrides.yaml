service, scaling and proxy are granted by default:
  - overlay: {service: {type: NodePort}, workload: {replicas: 2}, pools: [{name: a}], proxy: {timeouts: {idle: 1m}}}
    expect: {Gateway web: {Accepted: true, warnings: []}}

scheduling, host access and the pod template are not granted by default:
  - overlay: {workload: {tolerations: [{operator: Exists}]}}
    expect:
      Gateway web:
        Accepted: "False InvalidParameters: ...spec.workload.tolerations: ...does not grant Scheduling"
        warnings: ["InvalidParameters: ...spec.workload.tolerations..."]
      objects: []
  - overlay: {workload: null, pools: [{name: a}, {name: b, hostNetwork: true}]}
    expect: {Gateway web /Accepted: "False ...spec.pools[1].hostNetwork: ...does not grant HostAccess"}
  - overlay: {pools: null, workload: {podTemplate: {spec: {hostPID: true}}}}
    expect: {Gateway web /Accepted: "False ...spec.workload.podTemplate: ...does not grant PodTemplate"}

PodTemplate implies Scheduling and HostAccess, and nothing else:
  - class: {gatewayOverrides: [PodTemplate]}
    overlay: {workload: {nodeSelector: {a: b}, hostNetwork: true}}
    expect: {Gateway web /Accepted: true}
  - overlay: {workload: {replicas: 2}}
    expect: {Gateway web /Accepted: "False ...spec.workload.replicas: ...does not grant Scaling"}

an empty list grants nothing:
  - class: {gatewayOverrides: []}
    expect: {Gateway web /Accepted: true}
  - overlay: {service: {type: NodePort}}
    expect: {Gateway web /Accepted: "False ...spec.service: ...does not grant Service"}
  - overlay: {service: null, proxy: {timeouts: {idle: 1m}}}
    expect: {Gateway web /Accepted: "False ...spec.proxy: ...does not grant Proxy"}
  - overlay: {proxy: null, pools: [{name: more}]}
    expect: {Gateway web /Accepted: "False ...spec.pools[0]: ...does not grant Scaling"}

a protected key keeps the class's value, wherever the Gateway sets it:
  - class:
      gatewayOverrides: [Service, PodTemplate]
      protectedKeys: [lb.example.com/]
      service: {annotations: {lb.example.com/scheme: internal}}
    overlay:
      service: {annotations: {lb.example.com/scheme: public, free: kept}}
      workload: {podTemplate: {metadata: {labels: {lb.example.com/tier: gold}}}}
    gateway: {infrastructure: {annotations: {lb.example.com/scheme: public}}}
    expect:
      Service web-portico /metadata/annotations: {lb.example.com/scheme: internal, free: kept}
      Deployment web-portico /spec/template/metadata:
        {labels: {lb.example.com/tier: null}, annotations: {lb.example.com/scheme: null}}
      Gateway web:
        Accepted: true
        warnings:
          - 'ProtectedKey: ...spec.service.annotations: "lb.example.com/scheme"...'
          - 'ProtectedKey: ...spec.workload.podTemplate.metadata.labels: "lb.example.com/tier"...'
          - 'ProtectedKey: spec.infrastructure.annotations: "lb.example.com/scheme"...'

a Gateway cannot remove a protected key by replacing the map that holds it:
  - class:
      gatewayOverrides: [PodTemplate]
      protectedKeys: [policy.example.com/]
      workload: {podTemplate: {metadata: {labels: {policy.example.com/zone: dmz, free: class}}}}
    overlay: {workload: {podTemplate: {metadata: {labels: {$patch: replace, own: gateway}}}}}
    expect:
      Deployment web-portico /spec/template/metadata/labels: {policy.example.com/zone: dmz, free: null, own: gateway}
  - overlay: {workload: {podTemplate: {metadata: {$patch: delete, labels: null}}}}
    expect:
      Deployment web-portico /spec/template/metadata/labels: {policy.example.com/zone: dmz, free: null}
