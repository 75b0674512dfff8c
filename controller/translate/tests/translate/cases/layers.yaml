with no parameters there is a plain LoadBalancer and one Deployment:
  - gateway: {infrastructure: null}
    objects: {GatewayClass portico: {spec: {parametersRef: null}}}
    expect:
      objects:
        - ConfigMap web-portico
        - ServiceAccount web-portico
        - Service web-portico
        - Deployment web-portico
        - ConfigMap portico-system/parameters-...
      Service web-portico /spec: {$only: true, type: LoadBalancer, selector: {gateway.portico.dev/role: gateway}, ports: [{port: 80}]}
      Deployment web-portico /spec: {replicas: null}

every service field reaches the Service:
  - class:
      service:
        labels: {team: edge}
        annotations: {example.com/scheme: internal}
        loadBalancerClass: example.com/lb
        loadBalancerSourceRanges: [192.0.2.0/24]
        externalTrafficPolicy: Local
        ipFamilyPolicy: PreferDualStack
        ipFamilies: [IPv6, IPv4]
    expect:
      Service web-portico:
        metadata: {labels: {team: edge}, annotations: {example.com/scheme: internal}}
        spec:
          selector: {team: null}
          loadBalancerClass: example.com/lb
          loadBalancerSourceRanges: [192.0.2.0/24]
          externalTrafficPolicy: Local
          ipFamilyPolicy: PreferDualStack
          ipFamilies: [IPv6, IPv4]
      Deployment web-portico /metadata/labels: {team: null}

maps merge by key and lists replace:
  - class: {service: {annotations: {a: class, b: class}, loadBalancerSourceRanges: [10.0.0.0/8]}}
    overlay: {service: {annotations: {b: gateway}, loadBalancerSourceRanges: [192.0.2.0/24]}}
    expect:
      Service web-portico:
        metadata: {annotations: {a: class, b: gateway}}
        spec: {loadBalancerSourceRanges: [192.0.2.0/24]}

a pool is class workload, then class pool, then Gateway workload, then Gateway pool:
  - class:
      gatewayOverrides: [Scheduling]
      workload: {nodeSelector: {a: first, b: first, c: first, d: first}}
      pools: [{name: main, nodeSelector: {b: second, c: second, d: second}}]
    overlay:
      workload: {nodeSelector: {c: third, d: third}}
      pools: [{name: main, nodeSelector: {d: fourth}}]
    expect:
      Deployment web-portico-main /spec/template/spec/nodeSelector: {a: first, b: second, c: third, d: fourth}

replicas clears inherited autoscaling:
  - class: {workload: {autoscaling: {maxReplicas: 10}}}
    overlay: {workload: {replicas: 3}}
    expect: {Deployment web-portico /spec/replicas: 3, HorizontalPodAutoscaler web-portico: null}

autoscaling clears inherited replicas:
  - class: {workload: {replicas: 3}}
    overlay: {workload: {autoscaling: {maxReplicas: 10}}}
    expect:
      Deployment web-portico /spec: {replicas: null}
      HorizontalPodAutoscaler web-portico /spec:
        {minReplicas: 1, maxReplicas: 10, metrics: [{resource: {target: {averageUtilization: 80}}}]}

one kind of disruption budget clears the other:
  - class: {workload: {disruptionBudget: {minAvailable: 2}}}
    overlay: {workload: {disruptionBudget: {maxUnavailable: 25%}}}
    expect: {PodDisruptionBudget web-portico /spec: {minAvailable: null, maxUnavailable: 25%}}

hostPorts clears inherited hostNetwork:
  - class: {gatewayOverrides: [HostAccess], workload: {hostNetwork: true}}
    overlay: {workload: {hostPorts: [{port: 80, hostPort: 8080}]}}
    expect:
      Deployment web-portico /spec/template/spec: {hostNetwork: null}
      Deployment web-portico /spec/template/spec/containers/0/ports/0: {containerPort: 80, hostPort: 8080}

hostNetwork clears inherited hostPorts:
  - class: {gatewayOverrides: [HostAccess], workload: {hostPorts: [{port: 80, hostPort: 8080}]}}
    overlay: {workload: {hostNetwork: true}}
    expect: {Deployment web-portico /spec/template/spec/containers/0/ports/0: {containerPort: 80, hostPort: 80}}

inherited fields that the type cannot use are dropped:
  - class:
      service:
        loadBalancerClass: example.com/lb
        loadBalancerSourceRanges: [10.0.0.0/8]
        externalTrafficPolicy: Local
        nodePorts: [{port: 80, nodePort: 30080}]
    overlay: {service: {type: NodePort}}
    expect:
      Service web-portico /spec:
        {loadBalancerClass: null, loadBalancerSourceRanges: null, externalTrafficPolicy: Local, ports: [{nodePort: 30080}]}
  - overlay: {service: {type: ClusterIP}}
    expect:
      Gateway web: {Accepted: true}
      Service web-portico /spec: {type: ClusterIP, externalTrafficPolicy: null, ports: [{nodePort: null}]}

a Gateway's own field that the inherited type cannot use is refused:
  - class: {service: {type: NodePort}}
    overlay: {service: {loadBalancerSourceRanges: [10.0.0.0/8]}}
    expect:
      Gateway web /Accepted: "False InvalidParameters: GatewayParameters default/web: spec.service.loadBalancerSourceRanges: ..."

a class's field that its own type cannot use is refused:
  - class: {service: {type: NodePort, loadBalancerSourceRanges: [10.0.0.0/8]}}
    expect:
      GatewayClass portico /Accepted: "False InvalidParameters: ...spec.service.loadBalancerSourceRanges: ..."

two valid layers that add up to an invalid whole are refused:
  - class: {workload: {autoscaling: {maxReplicas: 4}}}
    overlay: {workload: {autoscaling: {minReplicas: 5}}}
    expect:
      GatewayClass portico /Accepted: true
      Gateway web /Accepted: "False InvalidParameters: ...spec.workload.autoscaling.minReplicas: 5 is not from 1 to maxReplicas, 4"

proxy settings are layered, and touch no pod:
  - apply: true
  - class: {proxy: {limits: {maxHeaderSize: 128Ki}, timeouts: {idle: 1m, connect: 2s}}}
    overlay: {proxy: {timeouts: {idle: 90s}}}
    expect:
      settings: {max_header_bytes: 131072, max_connections: 50000, idle_timeout_ms: 90000, connect_timeout_ms: 2000}
      writes: [ConfigMap portico-system/parameters-...]

a change of service touches no pod:
  - apply: true
  - overlay: {service: {type: NodePort, labels: {a: b}, annotations: {c: d}}}
    expect: {writes: [Service web-portico, ConfigMap portico-system/parameters-...]}
