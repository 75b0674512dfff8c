a removed pool goes once every pod that replaces it is ready:
  - {class: {pools: [{name: old}]}, apply: true, pods: {old: {of: Deployment web-portico-old, state: Ready}}}
  - {class: {pools: [{name: new, replicas: 2}]}, expect: {retirement: []}}
  - apply: true
    pods: {a: {of: Deployment web-portico-new, state: Ready}, b: {of: Deployment web-portico-new, state: Starting}}
    expect: {retirement: []}
  - pods: {b: {of: Deployment web-portico-new, state: Ready}}
    expect: {retirement: [delete Deployment web-portico-old]}

a pool named default is not taken for the unnamed one that it replaces:
  - {apply: true, pods: {old: {of: Deployment web-portico, state: Ready}}}
  - {class: {pools: [{name: default, replicas: 1}]}, apply: true, expect: {retirement: []}}
  - pods: {new: {of: Deployment web-portico-default, state: Ready}}
    expect: {retirement: [delete Deployment web-portico]}

a DaemonSet that fits no node replaces nothing:
  - {apply: true, pods: {old: {of: Deployment web-portico, state: Ready}}}
  - {class: {workload: {kind: DaemonSet}}, apply: true}
  - objects: {DaemonSet web-portico: {status: {observedGeneration: 1, desiredNumberScheduled: 0}}}
    expect: {retirement: []}
  - objects: {DaemonSet web-portico: {status: {desiredNumberScheduled: 1}}}
    pods: {new: {of: DaemonSet web-portico, state: Ready}}
    expect: {retirement: [delete Deployment web-portico]}

an autoscaled replacement must reach its minimum:
  - {apply: true, pods: {old: {of: Deployment web-portico, state: Ready}}}
  - {class: {pools: [{name: new, autoscaling: {minReplicas: 2, maxReplicas: 4}}]}, apply: true}
  - objects: {Deployment web-portico-new: {spec: {replicas: 1}}}
    pods: {a: {of: Deployment web-portico-new, state: Ready}}
    expect: {retirement: []}
  - pods: {b: {of: Deployment web-portico-new, state: Ready}}
    expect: {retirement: [delete Deployment web-portico]}

a pool that serves nothing goes at once:
  - {apply: true, pods: {old: {of: Deployment web-portico, state: Starting}}}
  - {class: {pools: [{name: new}]}, apply: true, expect: {retirement: [delete Deployment web-portico]}}

host ports are handed over one node at a time:
  - class: {workload: {hostNetwork: true, replicas: 2}}
    apply: true
    pods:
      old-1: {of: Deployment web-portico, node: one, state: Ready}
      old-2: {of: Deployment web-portico, node: two, state: Ready}
  - class: {workload: {kind: StatefulSet}}
    apply: true
    pods:
      new-1: {of: StatefulSet web-portico, state: WaitingForPorts}
      new-2: {of: StatefulSet web-portico, state: WaitingForPorts}
    expect:
      retirement:
        - Deployment web-portico: &scaled {metadata: {annotations: {gateway.portico.dev/retiring: "0"}}, spec: {replicas: 1}}
  - objects: {Deployment web-portico: *scaled, Pod old-1: null}
    expect: {retirement: []}
  - {pods: {new-1: {of: StatefulSet web-portico, node: one, state: Starting}}, expect: {retirement: []}}
  - pods: {new-1: {of: StatefulSet web-portico, node: one, state: Ready}}
    expect: {retirement: [delete Deployment web-portico]}

a DaemonSet that is wanted again during its handover is restored:
  - class: {workload: {hostNetwork: true, kind: DaemonSet}}
    apply: true
    pods:
      old-1: {of: DaemonSet web-portico, node: one, state: Ready}
      old-2: {of: DaemonSet web-portico, node: two, state: Ready}
  - class: {workload: {kind: Deployment}}
    apply: true
    pods: {new: {of: Deployment web-portico, state: WaitingForPorts}}
    expect:
      retirement:
        - DaemonSet web-portico: &gated
            spec: {updateStrategy: {type: OnDelete}, template: {spec: {schedulingGates: [{name: gateway.portico.dev/retiring}]}}}
  - objects: {DaemonSet web-portico: *gated}
    class: {workload: {kind: DaemonSet}}
    expect:
      repairs: [{DaemonSet web-portico: {spec: {updateStrategy: {type: RollingUpdate}}}}]
      retirement: [delete Deployment web-portico]

an autoscaler and a budget go when they are unset:
  - {class: {workload: {autoscaling: {maxReplicas: 2}, disruptionBudget: {minAvailable: 1}}}, apply: true}
  - class: {workload: null}
    expect: {retirement: [delete HorizontalPodAutoscaler web-portico, delete PodDisruptionBudget web-portico]}

an object with our labels and another owner is never pruned:
  - {class: {pools: [{name: old}]}, apply: true}
  - objects: {Deployment web-portico-old: {metadata: {ownerReferences: [{uid: stranger}]}}}
    class: {pools: [{name: new}]}
    apply: true
    expect: {retirement: []}

a Gateway that is being deleted gets nothing back, and its record goes with it:
  - apply: true
  - objects: {Gateway web: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}, Service web-portico: null}
    expect: {writes: []}
  - objects: {Gateway web: null}
    expect: {retirement: [delete ConfigMap portico-system/parameters-...]}

a missing class takes nothing away, and another controller's class everything:
  - apply: true
  - {objects: {GatewayClass portico: null}, expect: {retirement: []}}
  - objects: {GatewayClass portico: {spec: {controllerName: example.com/other}}}
    expect:
      Gateway web: null
      retirement:
        - delete Service web-portico
        - delete ServiceAccount web-portico
        - delete ConfigMap web-portico
        - delete ConfigMap portico-system/parameters-...
        - delete Deployment web-portico
