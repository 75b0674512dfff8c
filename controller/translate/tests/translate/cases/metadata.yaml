infrastructure keys win over the class's, reach every object and enter no selector:
  - class:
      service: {labels: {team: class, tier: class}}
      workload:
        autoscaling: {maxReplicas: 2}
        disruptionBudget: {maxUnavailable: 1}
        podTemplate: {metadata: {labels: {team: class}}}
    gateway: {infrastructure: {labels: {team: shop, app.kubernetes.io/component: edge}}}
    expect:
      Gateway web /warnings: []
      ServiceAccount web-portico /metadata/labels: &labels {team: shop, app.kubernetes.io/component: edge}
      ConfigMap web-portico /metadata/labels: *labels
      HorizontalPodAutoscaler web-portico /metadata/labels: *labels
      PodDisruptionBudget web-portico /metadata/labels: *labels
      Service web-portico:
        metadata: {labels: {team: shop, tier: class}}
        spec: {selector: &neither {team: null, app.kubernetes.io/component: null}}
      Deployment web-portico:
        metadata: {labels: *labels}
        spec: {selector: {matchLabels: *neither}, template: {metadata: {labels: *labels}}}

a key of ours is dropped with a warning:
  - class: {workload: {podTemplate: {metadata: {labels: {gateway.portico.dev/role: other}}}}}
    gateway: {infrastructure: {labels: {gateway.networking.k8s.io/gateway-name: other}}}
    expect:
      Deployment web-portico /spec/template/metadata/labels:
        {gateway.portico.dev/role: gateway, gateway.networking.k8s.io/gateway-name: web}
      Gateway web /warnings:
        - 'ReservedKey: ...podTemplate.metadata.labels: "gateway.portico.dev/role"...'
        - 'ReservedKey: spec.infrastructure.labels: "gateway.networking.k8s.io/gateway-name"...'

an edit patches running pods, and enters the template with its next change:
  - gateway: {infrastructure: {labels: {team: old, gone: soon}}}
    apply: true
    pods: {a: {of: Deployment web-portico, state: Ready}}
    expect: {podPatches: []}
  - gateway: {infrastructure: {labels: {team: new, gone: null}}}
    expect:
      Deployment web-portico /spec/template/metadata/labels: {team: old, gone: soon}
      podPatches: [{Pod a: {metadata: {labels: {$only: true, team: new, gone: null}}}}]
  - overlay: {workload: {threads: 2}}
    expect: {Deployment web-portico /spec/template/metadata/labels: {team: new, gone: null}}

a removed key goes back to the pod template's value:
  - class: {workload: {podTemplate: {metadata: {labels: {team: class}}}}}
    gateway: {infrastructure: {labels: {team: shop}}}
    apply: true
    pods: {a: {of: Deployment web-portico, state: Ready}}
  - gateway: {infrastructure: {labels: null}}
    expect: {podPatches: [{Pod a: {metadata: {labels: {team: class}}}}]}

a pod that refuses the patch is rolled:
  - {apply: true, pods: {a: {of: Deployment web-portico, state: Ready}}}
  - gateway: {infrastructure: {labels: {team: shop}}}
    podRefusedPatch: true
    expect: {Deployment web-portico /spec/template/metadata/labels: {team: shop}}
