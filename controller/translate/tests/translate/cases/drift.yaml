what others add is no reason to write:
  - {apply: true, expect: {writes: []}}
  - objects:
      Service web-portico:
        metadata: {annotations: {cloud.example.com/id: lb-1}}
        spec:
          loadBalancerClass: example.com/injected
          ports: [{name: tcp-80, port: 80, targetPort: 80, protocol: TCP, nodePort: 31000}]
      Deployment web-portico: {spec: {replicas: 7}}
    expect: {writes: [], repairs: []}

an edited field of ours is applied again:
  - apply: true
  - objects:
      Service web-portico: {spec: {selector: {extra: label}}}
      Deployment web-portico: {spec: {template: {spec: {enableServiceLinks: true}}}}
    expect: {writes: [Service web-portico, Deployment web-portico]}

a field that is no longer wanted is applied away:
  - {class: {service: {annotations: {a: b}}}, apply: true}
  - class: {service: null}
    expect: {writes: [Service web-portico, ConfigMap portico-system/parameters-...]}

a renumbered port is put back:
  - apply: true
  - objects: {Service web-portico: {spec: {ports: [{name: tcp-80, port: 81, protocol: TCP}]}}}
    expect: {repairs: [{Service web-portico: {spec: {ports: [{name: tcp-80, port: 80}]}}}]}

handing the count to an autoscaler does not reset it:
  - {class: {workload: {replicas: 5}}, apply: true}
  - objects:
      Deployment web-portico:
        metadata:
          resourceVersion: "7"
          managedFields: [{manager: portico, operation: Apply, fieldsV1: {"f:spec": {"f:replicas": {}}}}]
    overlay: {workload: {autoscaling: {maxReplicas: 9}}}
    expect: {Deployment web-portico: {metadata: {resourceVersion: "7"}, spec: {replicas: 5}}}
